//! Small Cargo workspaces, for tests that run the real `cargo` and `nb`.
//!
//! They share one target folder and build offline with the versions of our own lock file, so the
//! dependencies are compiled once.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// A dependency line for `nimbus-core`.
pub const CORE: &str = "nimbus-core.workspace = true";

/// The contracts of [`Fixture::shop`].
pub const CONTRACTS: &str = r#"use nimbus_core::{command, event};

#[event(namespace = "Shop")]
pub struct Audited {
    pub order_id: String,
}

#[command(namespace = "Shop", implements(Audited))]
pub struct ChargePayment {
    pub order_id: String,
}
"#;

/// A consumer of the shop's one command.
pub fn handler(function: &str) -> String {
    format!("#[nimbus_core::consumes(contracts::ChargePayment)]\nasync fn {function}() {{}}\n")
}

/// The root of this repository.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A workspace whose members are the folders of `crates/`.
#[derive(Debug)]
pub struct Fixture {
    name: String,
    pub root: PathBuf,
    target: PathBuf,
    /// More of the environment of what it runs.
    pub variables: Vec<(&'static str, String)>,
}

impl Fixture {
    /// `scratch` is the test's `CARGO_TARGET_TMPDIR`, and `name` is its own among all fixtures.
    pub fn new(scratch: &str, name: &str) -> Self {
        let fixture = Self {
            name: name.to_owned(),
            root: Path::new(scratch).join("workspaces").join(name),
            target: Path::new(scratch).join("fixtures"),
            variables: Vec::new(),
        };
        if fixture.root.exists() {
            fs::remove_dir_all(&fixture.root).unwrap();
        }
        fixture.configure("");
        fs::copy(
            checkout().join("Cargo.lock"),
            fixture.root.join("Cargo.lock"),
        )
        .unwrap();
        fixture
    }

    /// With `contracts`, and `billing`, which consumes its command.
    pub fn shop(scratch: &str, name: &str) -> Self {
        let fixture = Self::new(scratch, name);
        fixture.package("contracts", &format!("[dependencies]\n{CORE}"));
        fixture.write("crates/contracts/src/lib.rs", CONTRACTS);
        fixture.service("billing", "lib.rs", &handler("charge"));
        fixture
    }

    /// Writes the root manifest, with `more` at the end of its last table, `[profile.release]`.
    pub fn configure(&self, more: &str) {
        let core = checkout().join("nimbus-core");
        let manifest = format!(
            "[workspace]\nresolver = '3'\nmembers = ['crates/*']\n\
             dependencies.nimbus-core = {{ path = '{}', default-features = false }}\n\
             [profile.dev]\ndebug = false\n\
             [profile.release]\nlto = true\npanic = 'abort'\npackage.'*'.opt-level = 0\n{more}\n",
            core.display()
        );
        self.write("Cargo.toml", &manifest);
    }

    /// Writes a member's manifest.
    pub fn package(&self, name: &str, tables: &str) {
        // Cargo would take two fixtures' packages of one name and version for the same.
        let version = format!("0.0.0-{}", self.name);
        let manifest = format!(
            "[package]\nname = '{name}'\nversion = '{version}'\nedition = '2024'\n{tables}\n"
        );
        self.write(&format!("crates/{name}/Cargo.toml"), &manifest);
    }

    /// A member that depends on `nimbus-core` and `contracts`, with one source file.
    pub fn service(&self, name: &str, file: &str, source: &str) {
        self.package(name, &dependencies("dependencies", &["contracts"]));
        self.write(&format!("crates/{name}/src/{file}"), source);
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn cargo(&self, arguments: &str) -> Run {
        self.run(env!("CARGO"), arguments)
    }

    /// Runs a program in the workspace, with arguments that hold no spaces.
    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &str) -> Run {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&self.root);
        command.env("CARGO_TARGET_DIR", &self.target);
        command.envs([("CARGO_NET_OFFLINE", "true"), ("CARGO_TERM_COLOR", "never")]);
        command.envs(self.variables.iter().cloned());
        Run::of(&mut command)
    }
}

/// A table of `nimbus-core` and the given members.
pub fn dependencies(table: &str, members: &[&str]) -> String {
    let lines = members
        .iter()
        .map(|name| format!("{name}.path = '../{name}'\n"));
    format!("[{table}]\n{CORE}\n{}", lines.collect::<String>())
}

/// A program that has finished.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "no `{text}` in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "`{text}` in:\n{}", self.all());
        self
    }

    fn all(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }
}
