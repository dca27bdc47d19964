//! Whether a gate saw all that it should have. A crate that is not linked registers nothing, so a
//! second consumer in it would otherwise pass in silence.

use std::collections::BTreeSet;

use super::error::WorkspaceError;
use super::package::{Dependency, DependencyKind, Package};
use super::workspace::{CORE, Workspace};
use crate::catalog::{
    Catalog, Report, Violation,
    rules::{unhosted_handlers, unseen_crate::RULE},
};
use crate::evolution::View;

/// The packages of the system that the build script of `platform` has not linked.
pub(super) fn of_build_step(
    workspace: &Workspace,
    platform: &str,
    seen: &BTreeSet<&str>,
) -> Result<Vec<Violation>, WorkspaceError> {
    let platform = own_package(workspace, platform)?;
    let mut found = Vec::new();
    for name in workspace.system()? {
        if name == platform.name
            || seen.contains(name.as_str())
            || workspace.settings.leave_to_nb.contains(&name)
        {
            continue;
        }
        let listed_as = |kind| {
            let mut listed = platform.dependencies.iter();
            listed.find(|each| each.name == name && each.kind == kind)
        };
        let listed = listed_as(Some(DependencyKind::Build));
        let member = workspace.member(&name);
        if member.is_none() && listed.or(listed_as(None)).is_none() {
            continue;
        }
        let import = format!("`use {} as _;`", crate_name(workspace, &name, listed));
        let manifest = workspace.location_of(platform).file;
        let (problem, fix) = match member {
            Some(member) if member.library().is_none() => (
                "has no library, and a build script can link nothing else".to_owned(),
                format!(
                    "move its handlers to a library (src/lib.rs), list that under \
                     [build-dependencies] in {manifest}, and add {import} to build.rs\n{}",
                    leave_to_nb(
                        "if it has no handlers, or they must stay where they are",
                        &name
                    )
                ),
            ),
            Some(member) if workspace.members_below(member).contains(&*platform.name) => (
                format!(
                    "depends on `{}`, whose build script so cannot link it",
                    platform.name
                ),
                format!(
                    "move the build step to a crate that nothing depends on\n{}",
                    leave_to_nb("if it has no handlers", &name)
                ),
            ),
            _ if listed.is_some() => (
                "is a build-dependency, but nothing in it was linked".to_owned(),
                format!(
                    "add {import} to build.rs: Rust links only the crates that are named\n{}",
                    declares_nothing(workspace, &name)
                ),
            ),
            _ => (
                format!("is not a build-dependency of `{}`", platform.name),
                format!(
                    "list it under [build-dependencies] in {manifest}, and add {import} to build.rs\n{}",
                    declares_nothing(workspace, &name)
                ),
            ),
        };
        let fix = format!(
            "{fix}\nif it is not a part of this system, put `exclude = [\"{name}\"]` under [workspace.metadata.nimbus]"
        );
        let message = format!("the build step cannot see `{name}`, which {problem}");
        found.push(unseen(workspace, &name, message).fix(fix));
    }
    Ok(found)
}

/// The members that a test could have linked, and has not.
pub(super) fn of_test(
    workspace: &Workspace,
    package: &str,
    is_integration_test: bool,
    seen: &BTreeSet<&str>,
) -> Result<Vec<Violation>, WorkspaceError> {
    let package = own_package(workspace, package)?;
    let mut listed: Vec<_> = (package.dependencies.iter())
        .filter(|each| each.kind != Some(DependencyKind::Build))
        .filter(|each| each.is_unconditional() && each.name != package.name)
        .map(|each| (&each.name, Some(each)))
        .collect();
    if is_integration_test {
        listed.push((&package.name, None));
    }
    listed.dedup_by_key(|(name, _)| *name);
    let is_missing = |name: &str| {
        let may_declare = |member: &Package| {
            member.library().is_some() && member.normal_dependencies().any(|each| each.name == CORE)
        };
        workspace.member(name).is_some_and(may_declare)
            && !seen.contains(name)
            && !workspace.excludes(name)
            && !workspace.settings.leave_to_nb.contains(name)
    };
    let missing = listed.into_iter().filter(|(name, _)| is_missing(name));
    let violations = missing.map(|(name, dependency)| {
        let message = format!("this test cannot see `{name}`, because nothing in it was linked");
        unseen(workspace, name, message).fix(format!(
            "add `use {} as _;` beside `catalog_test!`: Rust links only the crates that are named\n{}",
            crate_name(workspace, name, dependency),
            declares_nothing(workspace, name)
        ))
    });
    Ok(violations.collect())
}

/// Reports a library whose handlers are in no program, although `binary` depends on it.
#[doc(hidden)]
pub fn unlinked_library(
    report: &mut Report,
    workspace: &Workspace,
    library: &Package,
    binary: &Package,
) {
    let name = &library.name;
    let listed = binary.normal_dependencies().find(|each| each.name == *name);
    let message = format!("`{name}` has handlers, but no program links it");
    let violation = RULE
        .violation(name, message)
        .site(format!("package `{name}`"), &workspace.location_of(library))
        .site(
            format!("the program in `{}` could link it, but never names it", binary.name),
            &workspace.location_of(binary),
        )
        .why("its handlers would never run, so the commands that they consume would have no consumer")
        .fix(format!(
            "add `use {} as _;` to that program: Rust links only the crates that are named",
            crate_name(workspace, name, listed)
        ));
    report.add([violation]);
}

/// Advises of a library whose handlers are in no program, or only in other packages' programs.
#[doc(hidden)]
pub fn unhosted_library(
    report: &mut Report,
    workspace: &Workspace,
    library: &Package,
    runs_elsewhere: bool,
) {
    let name = &library.name;
    let import = format!("`use {} as _;`", crate_name(workspace, name, None));
    let (problem, why, fix) = if runs_elsewhere {
        (
            "its own program does not link them",
            "deployed alone, that program would start and handle none of their messages",
            format!("add {import} to its main.rs"),
        )
    } else {
        (
            "no program of this workspace links them",
            "they count as consumers, but would never run",
            format!(
                "list it under [dependencies] of the program that should run them, and add {import} there"
            ),
        )
    };
    let violation = unhosted_handlers::RULE
        .violation(name, format!("`{name}` has handlers, but {problem}"))
        .site(format!("package `{name}`"), &workspace.location_of(library))
        .why(why)
        .fix(format!("{fix}\nif this is meant, put `allow = [\"unhosted-handlers\"]` under [workspace.metadata.nimbus]"));
    report.add([violation]);
}

/// Reports the packages that say `declares-nothing`, and so are hidden from two gates, untruly.
pub fn false_claims(report: &mut Report, workspace: &Workspace, catalog: &Catalog) {
    let declaring = View::packages_of(catalog);
    let untrue = workspace.settings.declare_nothing.intersection(&declaring);
    report.add(untrue.map(|name| {
        let message = format!(
            "`{name}` says `declares-nothing`, but has a message, an endpoint or a handler"
        );
        unseen(workspace, name, message).fix("take that line out of its Cargo.toml")
    }));
}

fn declares_nothing(workspace: &Workspace, name: &str) -> String {
    match workspace.member(name) {
        Some(member) => format!(
            "if it is a helper with no message, endpoint or handler, add this line under [package] in {}:\n    \
             metadata.nimbus.declares-nothing = true",
            workspace.location_of(member).file
        ),
        None => leave_to_nb("if it declares no message, endpoint or handler", name),
    }
}

fn leave_to_nb(condition: &str, name: &str) -> String {
    format!(
        "{condition}, put `leave-to-nb = [\"{name}\"]` under [workspace.metadata.nimbus] in the \
         workspace's Cargo.toml, and run `nb check`"
    )
}

fn unseen(workspace: &Workspace, name: &str, message: String) -> Violation {
    let violation = RULE
        .violation(name, message)
        .why("it uses Nimbus, so a second consumer of a command could be in it unnoticed");
    match workspace.member(name) {
        Some(member) => violation.site(format!("package `{name}`"), &workspace.location_of(member)),
        None => violation,
    }
}

/// What Rust code calls the package's library.
fn crate_name(workspace: &Workspace, package: &str, listed: Option<&Dependency>) -> String {
    let renamed = listed.and_then(|each| each.rename.as_deref());
    let library = workspace.member(package).and_then(Package::library);
    let name = renamed.or(library.map(|each| each.name.as_str()));
    name.unwrap_or(package).replace('-', "_")
}

fn own_package<'a>(workspace: &'a Workspace, name: &str) -> Result<&'a Package, WorkspaceError> {
    let missing = || WorkspaceError::Cargo(format!("`{name}` is not among its members"));
    workspace.member(name).ok_or_else(missing)
}
