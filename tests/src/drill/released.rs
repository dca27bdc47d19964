//! The worker, built against the crates of the released commit.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::fixture::{Run, checkout};

const RELEASED: &str = "52ff959";

/// Builds it in `scratch`, the test's `CARGO_TARGET_TMPDIR`, and gives the program.
///
/// It is an example of one more member in a mirror of this workspace. So its dependencies get the
/// features that the tests' have, and only the released crates are compiled.
pub fn released_worker(scratch: &str) -> PathBuf {
    let (sources, mirror) = (
        Path::new(scratch).join(RELEASED),
        Path::new(scratch).join("mirror"),
    );
    extract(&sources);
    fs::create_dir_all(mirror.join("released/examples")).unwrap();
    let write = |path: &str, text: &str| {
        // An unchanged file keeps its time, and so its build.
        if fs::read_to_string(mirror.join(path)).ok().as_deref() != Some(text) {
            fs::write(mirror.join(path), text).unwrap();
        }
    };
    let read = |path| fs::read_to_string(checkout().join(path)).unwrap();
    write("Cargo.lock", &read("Cargo.lock"));
    write(
        "Cargo.toml",
        &read("Cargo.toml").replacen("members = [", "members = ['released',", 1),
    );
    write(
        "released/Cargo.toml",
        &MANIFEST.replace("SOURCES", sources.to_str().unwrap()),
    );
    let service = checkout().join("tests/src/bin/rabbit-worker/service.rs");
    write(
        "released/examples/released-worker.rs",
        &MAIN.replace("SERVICE", &format!("{service:?}")),
    );
    for entry in checkout().read_dir().unwrap().map(Result::unwrap) {
        let link = mirror.join(entry.file_name());
        if !link.is_symlink() && !link.exists() && entry.file_name() != "target" {
            symlink(entry.path(), link).unwrap();
        }
    }

    let target = Path::new(scratch).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--workspace",
        "--example",
        "released-worker",
        "--target-dir",
    ]);
    // Some build scripts watch what Cargo sets for a running test, and would be built again.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    Run::of(cargo.arg(target).current_dir(&mirror)).exits(0);
    target.join("debug/examples/released-worker")
}

/// With a version and a `links` name of their own, since one lock file cannot have a package twice.
fn extract(sources: &Path) {
    let manifest = sources.join("Cargo.toml");
    if fs::read_to_string(&manifest).is_ok_and(|text| text.contains("\"0.0.1\"")) {
        return;
    }
    fs::create_dir_all(sources).unwrap();
    let archive = sources.with_extension("tar");
    let mut git = Command::new("git");
    git.args(["archive", RELEASED, "--output"]).arg(&archive);
    let archived = Run::of(git.current_dir(checkout()));
    assert_eq!(
        archived.code,
        Some(0),
        "this test needs a clone whose history has {RELEASED}: {}",
        archived.stderr
    );
    Run::of(
        Command::new("tar")
            .arg("-xf")
            .arg(archive)
            .current_dir(sources),
    )
    .exits(0);
    let replace = |path: &Path, old, new| {
        fs::write(path, fs::read_to_string(path).unwrap().replace(old, new)).unwrap();
    };
    replace(
        &sources.join("nimbus-core/Cargo.toml"),
        "links = \"",
        "links = \"released-",
    );
    replace(&manifest, "0.1.0\"", "0.0.1\"");
}

const MANIFEST: &str = "[package]
name = 'released'
edition = '2024'

[dev-dependencies]
nimbus-core.path = 'SOURCES/nimbus-core'
nimbus-rabbitmq.path = 'SOURCES/nimbus-rabbitmq'
nimbus-resolver = { path = 'SOURCES/nimbus-resolver', features = ['postgres'] }
serde.workspace = true
serde_json.workspace = true
signal-hook = { version = '*', default-features = false }
tokio.workspace = true
";

const MAIN: &str = "#[path = SERVICE]
mod service;

fn main() {
    service::run(async |builder, settings| {
        Ok(builder.transport(nimbus_rabbitmq::RabbitMq::new(&settings.broker)))
    });
}
";
