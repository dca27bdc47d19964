//! Runs `nb` in an empty folder.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// An empty folder to run `nb` in.
pub(crate) struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn run(&self, command: &mut Command) -> Run {
        let output = command.current_dir(self.0.path()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub(crate) fn nb(&self, arguments: &str) -> Run {
        self.run(Command::new(env!("CARGO_BIN_EXE_nb")).args(arguments.split(' ')))
    }
}

impl Run {
    /// Asserts the exit code, and a piece of the output.
    #[track_caller]
    pub(crate) fn ends(self, code: i32, text: &str) -> Self {
        let output = if code == 2 {
            &self.stderr
        } else {
            &self.stdout
        };
        assert!(
            self.code == Some(code) && output.contains(text),
            "{:?}\n{}\n{}",
            self.code,
            self.stdout,
            self.stderr
        );
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
