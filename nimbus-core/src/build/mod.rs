//! The gates that run under Cargo: the build step, and the test that
//! [`catalog_test!`](crate::catalog_test) writes.

pub(crate) mod contract_lock;
pub(crate) mod coverage;
pub(crate) mod error;
pub(crate) mod hosting;
mod lockfile;
pub(crate) mod package;
pub(crate) mod settings;
pub(crate) mod test;
pub(crate) mod workspace;

use std::{env, path::Path};

use self::error::WorkspaceError;
use self::workspace::{NB_WRAPPER, Workspace};
use crate::{
    catalog::{Catalog, Report, Severity},
    registry,
};

/// Fails `cargo build` if the services' libraries, taken together, break a rule.
///
/// Call it from the `build.rs` of one crate, which lists `nimbus-core`, the contracts and every
/// service under `[build-dependencies]`, and names each of them:
///
/// ```no_run
/// # mod billing {} mod contracts {} mod ordering {}
/// use billing as _;
/// use contracts as _;
/// use ordering as _;
///
/// fn main() {
///     nimbus_core::build::check();
/// }
/// ```
///
/// Errors fail the build, and advice becomes warnings. A workspace member that uses Nimbus and is
/// not linked here is an error too, so that none can be forgotten. The workspace's `Cargo.toml`
/// lists the exceptions:
///
/// ```toml
/// [workspace.metadata.nimbus]
/// exclude = ["load-tests"]    # not a part of the system
/// leave-to-nb = ["gateway"]   # a part of it, but only `nb check` can see it
/// deny = ["vague-name"]       # advice that is to be an error
/// ```
///
/// No build script can see a handler in a `main.rs`, or one behind a feature that its
/// `[build-dependencies]` leave off. `nb check` sees those.
pub fn check() {
    println!("cargo::rerun-if-env-changed={NB_WRAPPER}");
    let nb = env::var_os(NB_WRAPPER);
    if nb.is_some() && nb == env::var_os("RUSTC_WORKSPACE_WRAPPER") {
        // `nb` runs the same rules on more code, and cannot if its build stops here.
        return;
    }
    let (Some(manifest), Ok(package)) = (
        env::var_os("CARGO_MANIFEST_PATH"),
        env::var("CARGO_PKG_NAME"),
    ) else {
        panic!("`nimbus_core::build::check()` must be called from a build.rs that Cargo runs");
    };
    match examine(Path::new(&manifest), &package) {
        Ok(report) => {
            for violation in report.violations() {
                match violation.severity {
                    Severity::Error => tell_cargo("error", violation),
                    Severity::Advice => tell_cargo("warning", violation),
                }
            }
        }
        Err(error) => tell_cargo("error", format_args!("cannot check the catalog: {error}")),
    }
}

fn examine(manifest: &Path, package: &str) -> Result<Report, WorkspaceError> {
    let workspace = Workspace::load(Some(manifest))?;
    // A new member changes the lock file, even where a pattern in `members` takes it in.
    let manifests = workspace.members.iter().map(|each| &each.manifest_path);
    for file in manifests.chain([&workspace.manifest(), &workspace.lockfile()]) {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    let mut report = Catalog::collect().validate();
    let seen = registry::packages();
    report.add(coverage::of_build_step(&workspace, package, &seen)?);
    workspace.settings.apply(&mut report);
    Ok(report)
}

/// Cargo takes one line at a time.
fn tell_cargo(level: &str, text: impl std::fmt::Display) {
    for line in text.to_string().lines() {
        println!("cargo::{level}={line}");
    }
}
