//! `nb diff`, `nb lock` and `nb asyncapi`, run on exported catalogs.

mod asyncapi;
mod diff_and_lock;

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// An empty folder to run `nb` in.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, command: &mut Command) -> Run {
        let output = command.current_dir(self.0.path()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn nb(&self, arguments: &str) -> Run {
        self.run(Command::new(env!("CARGO_BIN_EXE_nb")).args(arguments.split(' ')))
    }
}

impl Run {
    /// Asserts the exit code, and a piece of the output.
    #[track_caller]
    fn ends(self, code: i32, text: &str) -> Self {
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

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
