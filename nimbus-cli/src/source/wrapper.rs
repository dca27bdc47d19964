//! `nb` as Cargo's `RUSTC_WORKSPACE_WRAPPER`, as Clippy is.
//!
//! Only here is a target's real compiler command known, with its features, flags and environment
//! and without `cfg(test)` or dev-dependencies. The wrapper runs that command unchanged, and
//! describes the result in a diagnostic: Cargo keeps those, and repeats them when the target is
//! fresh.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, ensure};
use nimbus_core::__tooling::build::NB_WRAPPER;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::output;

/// One compilation of a library or a binary, with all that it takes to link it into a probe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Unit {
    /// The target as a Rust library.
    pub rlib: PathBuf,
    /// What tells this compilation's files from those of another of the same target.
    pub suffix: String,
    /// Its direct dependencies' files.
    pub externs: Vec<PathBuf>,
    /// Where its probe and catalog go. It is emptied with each compilation.
    pub folder: PathBuf,
    /// When it was compiled, so that no other compilation's catalog is taken for its own.
    pub stamp: String,
    pub rustc: PathBuf,
    pub toolchain: Option<String>,
    pub directory: PathBuf,
    /// The options that decide how it is linked, each with its value.
    pub link_options: Vec<(String, String)>,
}

/// Compiles, if Cargo started this process as its wrapper.
pub(crate) fn run_if_asked() -> Option<ExitCode> {
    env::var_os(NB_WRAPPER)?;
    let mut arguments = env::args_os().skip(1);
    // A build script inherits the variable, and may run an ordinary `nb` command.
    let rustc = PathBuf::from(arguments.next()?);
    if !rustc.is_absolute() && !rustc.to_string_lossy().contains("rustc") {
        return None;
    }
    Some(
        wrap(&rustc, &arguments.collect::<Vec<_>>()).unwrap_or_else(|error| {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }),
    )
}

fn wrap(rustc: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let status = Command::new(rustc).args(arguments).status();
    let status = status.with_context(|| format!("cannot run {}", rustc.display()))?;
    if !status.success() {
        let code = status.code().and_then(|code| u8::try_from(code).ok());
        return Ok(code.map_or(ExitCode::FAILURE, ExitCode::from));
    }
    if let Some(unit) = describe(rustc, &Invocation::parse(arguments)?)? {
        let diagnostic = json!({ "level": "note", "message": "", "rendered": "", "nb": unit });
        io::stderr().write_all(format!("{diagnostic}\n").as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(rustc: &Path, invocation: &Invocation) -> Result<Option<Unit>> {
    let (Some(name), Some(out_dir), Some(metadata)) = (
        invocation.values("--crate-name").next(),
        invocation.values("--out-dir").next().map(Path::new),
        invocation.codegen("metadata"),
    ) else {
        return Ok(None);
    };
    let is_type = |wanted: &[&str]| {
        invocation
            .values("--crate-type")
            .any(|each| wanted.contains(&each))
    };
    // Cargo sets `CARGO_BIN_NAME` for a binary target, and not for a build script.
    let is_build_script =
        name.starts_with("build_script_") && env::var_os("CARGO_BIN_NAME").is_none();
    if is_build_script || is_type(&["proc-macro"]) {
        return Ok(None);
    }

    let suffix = invocation.codegen("extra-filename").unwrap_or_default();
    let folder = out_dir.join(format!("nb-{name}-{metadata}{suffix}"));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let file = format!("lib{name}{suffix}.rlib");
    let rlib = if is_type(&["lib", "rlib"]) {
        out_dir.join(file)
    } else {
        compile_as_library(rustc, invocation, &folder)?;
        folder.join(file)
    };
    let externs = invocation
        .values("--extern")
        .filter_map(|each| each.split_once('='));
    let link_options = invocation
        .options
        .iter()
        .filter(|(name, value)| match name.as_str() {
            "-L" | "-Z" | "--target" | "--sysroot" => true,
            "-C" => !matches!(key_of(value), "metadata" | "extra-filename" | "incremental"),
            _ => false,
        });
    Ok(Some(Unit {
        rlib,
        suffix: suffix.to_owned(),
        externs: externs.map(|(_, path)| path.into()).collect(),
        folder,
        stamp: SystemTime::now()
            .duration_since(UNIX_EPOCH)?
            .as_nanos()
            .to_string(),
        rustc: rustc.to_owned(),
        toolchain: env::var("RUSTUP_TOOLCHAIN").ok(),
        directory: env::current_dir()?,
        link_options: link_options.cloned().collect(),
    }))
}

/// In a library, `main` is a function that nobody calls.
fn compile_as_library(rustc: &Path, invocation: &Invocation, folder: &Path) -> Result<()> {
    let mut arguments = invocation.rest.clone();
    for (name, value) in &invocation.options {
        match (name.as_str(), key_of(value)) {
            (
                "--crate-type" | "--emit" | "--out-dir" | "--error-format" | "--json"
                | "--cap-lints",
                _,
            )
            | ("-C", "incremental" | "lto")
            | ("-Z", "embed-metadata") => {}
            _ => arguments.extend([name.clone(), value.clone()]),
        }
    }
    // In a file, because the command may have been too long for the system already.
    let list = folder.join("arguments");
    fs::write(&list, arguments.join("\n"))?;
    let mut from_file = OsString::from("@");
    from_file.push(&list);
    let result = Command::new(rustc)
        .arg(from_file)
        .args(["--crate-type=rlib", "--cap-lints=allow", "--out-dir"])
        .arg(folder)
        .output()?;
    ensure!(
        result.status.success(),
        "nb cannot compile this target as a library, to read its catalog:\n{}",
        String::from_utf8_lossy(&result.stderr)
    );
    Ok(())
}

/// The key of a `-C key=value`.
pub(super) fn key_of(option: &str) -> &str {
    option.split_once('=').map_or(option, |(key, _)| key)
}

/// A compiler command, in which each option that matters here has one spelling.
#[derive(Debug, Default, PartialEq)]
struct Invocation {
    options: Vec<(String, String)>,
    rest: Vec<String>,
}

impl Invocation {
    const OPTIONS: [&str; 13] = [
        "--cap-lints",
        "--codegen",
        "--crate-name",
        "--crate-type",
        "--emit",
        "--error-format",
        "--extern",
        "--json",
        "--out-dir",
        "--sysroot",
        "--target",
        "-L",
        "-Z",
    ];

    fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut words = Vec::new();
        for argument in arguments {
            let argument = argument.to_string_lossy();
            match argument.strip_prefix('@') {
                Some(file) => words.extend(fs::read_to_string(file)?.lines().map(str::to_owned)),
                None => words.push(argument.into_owned()),
            }
        }
        let mut invocation = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (name, attached) = match word.strip_prefix("--") {
                Some(_) => word.split_once('=').unwrap_or((&word, "")),
                None => word.split_at_checked(2).unwrap_or((&word, "")),
            };
            if name != "-C" && !Self::OPTIONS.contains(&name) {
                invocation.rest.push(word);
                continue;
            }
            let value = match attached {
                "" => words.next().unwrap_or_default(),
                _ => attached.to_owned(),
            };
            invocation
                .options
                .push((name.replace("--codegen", "-C"), value));
        }
        Ok(invocation)
    }

    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        let matching = self.options.iter().filter(move |(name, _)| name == option);
        matching.map(|(_, value)| value.as_str())
    }

    fn codegen(&self, key: &str) -> Option<&str> {
        self.values("-C")
            .find_map(|value| value.strip_prefix(key)?.strip_prefix('='))
    }
}

#[cfg(test)]
mod tests {
    use super::Invocation;

    #[test]
    fn every_spelling_of_an_option_is_read_alike() {
        let parse = |line: &str| {
            Invocation::parse(&line.split(' ').map(Into::into).collect::<Vec<_>>()).unwrap()
        };
        let apart = parse("src/main.rs -C panic=abort -C lto --target a -L native=b --cfg c");
        let joined = parse("src/main.rs -Cpanic=abort --codegen=lto --target=a -Lnative=b --cfg c");
        assert_eq!(apart, joined);
        assert_eq!(apart.codegen("panic"), Some("abort"));
        assert_eq!(apart.rest, ["src/main.rs", "--cfg", "c"]);
    }
}
