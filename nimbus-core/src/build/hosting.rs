//! Which handlers a gate can tell to be in no program.

use super::package::{Package, Target};
use super::workspace::Workspace;
use crate::catalog::rules::unhosted_endpoint;
use crate::catalog::{Catalog, ConsumerEntry, Report, Violation};

/// For `nb`, which sees every program of the workspace. Unless that is the whole system, a library
/// from outside it may run in another repository.
pub fn unhosted_endpoints(
    report: &mut Report,
    workspace: &Workspace,
    catalog: &Catalog,
    is_whole_system: bool,
) {
    report.add(unhosted_endpoint::find(catalog, |handler| {
        is_whole_system || workspace.member(&handler.location.package).is_some()
    }));
}

/// For the test in one program, which sees no other: the handlers that no other could link.
pub(super) fn of_test(workspace: &Workspace, catalog: &Catalog) -> Vec<Violation> {
    let Some(program) = catalog.programs.first() else {
        return Vec::new();
    };
    let is_this = |package: &Package, binary: &Target| {
        package.name == program.location.package && binary.name == program.name
    };
    let (mut here, mut elsewhere) = (Vec::new(), Vec::new());
    for package in &workspace.members {
        for binary in package.targets.iter().filter(|each| each.is_binary()) {
            let reach = match is_this(package, binary) {
                true => &mut here,
                false if workspace.excludes(&package.name) => continue,
                false => &mut elsewhere,
            };
            reach.push(package.name.as_str());
            reach.extend(workspace.members_below(package));
        }
    }
    let is_stub = |handler: &ConsumerEntry| {
        let mut modules = handler.function.rsplit("::").skip(1);
        modules.any(|name| matches!(name, "test" | "tests"))
    };
    unhosted_endpoint::find(catalog, |handler| {
        let package = handler.location.package.as_str();
        here.contains(&package) && !elsewhere.contains(&package) && !is_stub(handler)
    })
}
