//! The test gate.

use std::{env, path::PathBuf};

use super::contract_lock::compare_with_lock;
use super::error::WorkspaceError;
use super::workspace::Workspace;
use super::{coverage, hosting};
use crate::{
    catalog::{Catalog, Report},
    evolution::View,
    registry,
};

/// Writes a test, `nimbus_catalog`, that runs every rule on all that its test binary links.
///
/// ```no_run
/// # mod billing {} mod ordering {}
/// use billing as _;
/// use ordering as _;
///
/// nimbus_core::catalog_test!();
/// ```
///
/// In one service of a larger system, where a command may have its consumer elsewhere:
///
/// ```no_run
/// nimbus_core::catalog_test!(partial);
/// ```
///
/// The test also fails if a workspace member that its package depends on uses Nimbus but is not
/// linked, if its program's [`hosts!`](crate::hosts) leaves out handlers that no other program
/// could run, or if a contract breaks what the workspace's `nimbus.lock` records.
/// It reads the same `[workspace.metadata.nimbus]` as [`build::check`](crate::build::check),
/// so it needs Cargo and the source tree when it runs.
#[macro_export]
macro_rules! catalog_test {
    () => {
        $crate::catalog_test!(@partial false);
    };
    (partial $(,)?) => {
        $crate::catalog_test!(@partial true);
    };
    (@partial $partial:literal) => {
        #[::core::prelude::v1::test]
        fn nimbus_catalog() {
            $crate::__private::TestGate {
                partial: $partial,
                package: ::core::env!("CARGO_PKG_NAME"),
                manifest: ::core::env!("CARGO_MANIFEST_PATH"),
                is_integration_test: ::core::option_env!("CARGO_TARGET_TMPDIR").is_some(),
            }
            .run();
        }
    };
    ($($other:tt)*) => {
        ::core::compile_error!(
            "write `catalog_test!();` for a whole system, or `catalog_test!(partial);` for a part of one"
        );
    };
}

/// What `catalog_test!` knows about the test that it wrote.
#[doc(hidden)]
#[derive(Debug)]
pub struct TestGate {
    pub partial: bool,
    pub package: &'static str,
    pub manifest: &'static str,
    /// Such a test links its own package's library only if it names it.
    pub is_integration_test: bool,
}

impl TestGate {
    #[track_caller]
    pub fn run(&self) {
        match self.examine() {
            Ok(report) if report.has_errors() => panic!("\n{report}\n"),
            Ok(report) => println!("{report}"),
            Err(error) => panic!("cannot check the catalog: {error}"),
        }
    }

    fn examine(&self) -> Result<Report, WorkspaceError> {
        let workspace = Workspace::load(Some(&self.manifest()))?;
        let catalog = Catalog::collect();
        let mut report = if self.partial {
            catalog.validate_partial()
        } else {
            catalog.validate()
        };
        report.add(coverage::of_test(
            &workspace,
            self.package,
            self.is_integration_test,
            &registry::packages(),
        )?);
        report.add(hosting::of_test(&workspace, &catalog));
        let packages = View::packages_of(&catalog);
        let view = if self.partial {
            View::Part
        } else {
            View::Packages(&packages)
        };
        compare_with_lock(&mut report, &catalog, &workspace.root, view)?;
        workspace.settings.apply(&mut report);
        Ok(report)
    }

    /// The test runner knows best: the tree may have moved since the test was compiled.
    fn manifest(&self) -> PathBuf {
        match (
            env::var("CARGO_PKG_NAME"),
            env::var_os("CARGO_MANIFEST_DIR"),
        ) {
            (Ok(name), Some(folder)) if name == self.package => {
                PathBuf::from(folder).join("Cargo.toml")
            }
            _ => self.manifest.into(),
        }
    }
}
