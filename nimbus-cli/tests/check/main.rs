//! `nb check`, `export`, `list`, `graph` and `explain`, run as a user runs them.

mod bad_input;
mod cargo_settings;
mod hosts;
mod repositories;
mod targets;
mod views;

use std::process::Command;

use nimbus_core::catalog::Catalog;
use nimbus_tests::fixture::{Fixture, Run};
use tempfile::TempDir;

const NB: &str = env!("CARGO_BIN_EXE_nb");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const PAGE: &str = include_str!("../../../docs/nb.md");

/// A `main` that fails the test's expectations if anyone runs it.
const MAIN: &str = "fn main() { std::process::abort() }\n";

fn nb(fixture: &Fixture, arguments: &str) -> Run {
    fixture.run(NB, arguments)
}

/// A folder outside any workspace.
struct Folder(TempDir);

impl Folder {
    /// With the catalog as `c.json`.
    fn with(catalog: &Catalog) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("c.json", catalog.to_json());
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(NB);
        command.args(arguments.split(' ')).current_dir(&self.0);
        command
    }

    fn nb(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

#[track_caller]
fn assert_documented(text: &str) {
    assert!(PAGE.contains(text), "docs/nb.md lacks:\n{text}");
}
