//! Reading one target's catalog: link it into a program that only writes that down, and run it.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use nimbus_core::catalog::Catalog;

use super::wrapper::{Unit, key_of};
use crate::files;

const SOURCE: &str = r#"
extern crate subject as _;

fn main() -> std::io::Result<()> {
    std::fs::write("catalog.json", nimbus::catalog::Catalog::collect().to_json())
}
"#;

/// What registers in a program that links the unit. It is kept until the unit is compiled again.
pub(super) fn catalog_of(unit: &Unit, cores: &[PathBuf]) -> Result<Catalog> {
    let kept = unit.folder.join(format!("catalog-{}.json", unit.stamp));
    if let Ok(catalog) = files::read_catalog(&kept) {
        return Ok(catalog);
    }
    let mut catalog = Catalog::new();
    for core in cores_of(unit, cores)? {
        fs::create_dir_all(&unit.folder)?;
        let folder = tempfile::tempdir_in(&unit.folder)?;
        let program = link(unit, &core, folder.path())?;
        catalog.merge(run(unit, &program, folder.path())?);
    }
    files::write(&kept, catalog.to_json().as_bytes())?;
    Ok(catalog)
}

/// The builds of `nimbus-core` that the unit may register with. Any other has an empty registry.
fn cores_of(unit: &Unit, cores: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let direct = unit.externs.iter().map(|file| file.with_extension("rlib"));
    let direct: Vec<_> = direct.filter(|file| cores.contains(file)).collect();
    if !direct.is_empty() {
        return Ok(direct);
    }
    // A library names the files of all the crates below it by their suffixes. Where that does not
    // tell, each is tried.
    let library = files::read(&unit.rlib)?;
    let is_named = |core: &&PathBuf| {
        let stem = core.file_stem().unwrap_or_default().to_string_lossy();
        let suffix = stem.rsplit_once('-').map(|(_, suffix)| suffix.as_bytes());
        suffix.is_some_and(|suffix| {
            library
                .windows(suffix.len().max(1))
                .any(|each| each == suffix)
        })
    };
    let named: Vec<_> = cores.iter().filter(is_named).cloned().collect();
    if !named.is_empty() {
        return Ok(named);
    }
    let is_beside = |core: &&PathBuf| core.parent() == unit.folder.parent();
    Ok(cores.iter().filter(is_beside).cloned().collect())
}

fn link(unit: &Unit, core: &Path, folder: &Path) -> Result<PathBuf> {
    let source = folder.join("probe.rs");
    let program = folder
        .join("probe")
        .with_extension(env::consts::EXE_EXTENSION);
    fs::write(&source, SOURCE)?;
    let mut command = Command::new(&unit.rustc);
    command
        .current_dir(&unit.directory)
        .arg(source)
        .arg("-o")
        .arg(&program);
    command.envs(unit.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
    command.args([
        "--edition=2021",
        "--crate-name=nb_probe",
        "--cap-lints=allow",
    ]);
    for (name, file) in [("subject=", &*unit.rlib), ("nimbus=", core)] {
        // Cargo can have a library's metadata left out of its rlib.
        let metadata = Some(file.with_extension("rmeta")).filter(|file| file.exists());
        for file in [file].into_iter().chain(metadata.as_deref()) {
            let mut value = OsString::from(name);
            value.push(file);
            command.arg("--extern").arg(value);
        }
    }
    for (name, value) in &unit.link_options {
        match (name.as_str(), key_of(value)) {
            // Under LTO, Cargo has a library compiled to bitcode alone.
            ("-C", "linker-plugin-lto") => command.arg("-Clto=thin"),
            ("-C", "debuginfo" | "split-debuginfo" | "prefer-dynamic") => &mut command,
            _ => command.arg(name).arg(value),
        };
    }
    let result = command
        .arg("-Cstrip=debuginfo")
        .output()
        .context("cannot run rustc")?;
    ensure!(
        result.status.success(),
        "it cannot be linked into a program:\n{}",
        String::from_utf8_lossy(&result.stderr).trim_end()
    );
    Ok(program)
}

fn run(unit: &Unit, program: &Path, folder: &Path) -> Result<Catalog> {
    let mut command = Command::new(program);
    command.current_dir(folder).stdin(Stdio::null());
    let (variable, value) = library_path(unit)?;
    let result = match command.env(variable, value).output() {
        Ok(result) => result,
        Err(error) => bail!(
            "a program that links it does not start here ({error}); if Cargo is set to build for \
             another platform, set CARGO_BUILD_TARGET=host-tuple"
        ),
    };
    ensure!(
        result.status.success(),
        "a program that links it failed ({}):\n{}",
        result.status,
        String::from_utf8_lossy(&result.stderr).trim_end()
    );
    Ok(Catalog::from_json(&files::read(
        &folder.join("catalog.json"),
    )?)?)
}

/// As `cargo run` does, lets the program find shared libraries that the build made.
fn library_path(unit: &Unit) -> Result<(&'static str, OsString)> {
    let variable = match env::consts::OS {
        "windows" => "PATH",
        "macos" => "DYLD_FALLBACK_LIBRARY_PATH",
        _ => "LD_LIBRARY_PATH",
    };
    let searched = unit.link_options.iter().filter(|(name, _)| name == "-L");
    let ours = searched.map(|(_, value)| value.split_once('=').map_or(&**value, |(_, path)| path));
    let ours = ours.map(|path| unit.directory.join(path));
    let theirs = env::var_os(variable);
    let all = ours.chain(theirs.iter().flat_map(env::split_paths));
    Ok((variable, env::join_paths(all)?))
}
