//! Today's code beside the last release, which is built from this repository's history.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use nimbus_benchmarks::measure::{Target, figures_from, medians, report};
use nimbus_tests::postgres::Cluster;

const RELEASE: &str = "52ff959";
const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub async fn compare() {
    let work = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/beside");
    let released = work.join(RELEASE);
    fs::create_dir_all(&released).expect("a folder");
    let unpack = format!("git -C \"$0\" archive {RELEASE} | tar -x");
    run(Command::new("sh")
        .args(["-c", &unpack, CHECKOUT])
        .current_dir(&released));
    drain(&work, &released).await;
    cold_build(&work, &released).await;
}

async fn drain(work: &Path, released: &Path) {
    let main = include_str!("bin/drain.rs");
    let project = project(&work.join("drain"), released, &["core", "resolver"], main);
    let target = concat!(env!("CARGO_MANIFEST_DIR"), "/target");
    run(cargo(&project).args(["build", "--release", "--target-dir", target]));
    let cluster = Cluster::new("");
    let side = |binary| figures_from::<1>(binary, &[&cluster.create_database()])[0];
    let [ours, theirs] = medians(5, async || ["drain", "program"].map(side)).await;
    let measure = "Draining one key from PostgreSQL, beside the release";
    report(measure, "messages/s", ours, theirs, Target::AtLeast(10.0));
}

async fn cold_build(work: &Path, released: &Path) {
    let readme = include_str!("../../README.md");
    let (_, rest) = readme
        .split_once("```rust,standalone_crate\n")
        .expect("a program");
    let (main, _) = rest.split_once("```").expect("its end");
    let side = |checkout| {
        let project = project(&work.join("readme"), checkout, &["core"], main);
        run(cargo(&project).arg("fetch"));
        run(cargo(&project).arg("clean"));
        let began = Instant::now();
        run(cargo(&project).arg("build"));
        began.elapsed().as_secs_f64()
    };
    let [ours, theirs] = medians(3, async || [Path::new(CHECKOUT), released].map(side)).await;
    let measure = "A cold build of the README's program, beside it";
    report(measure, "s", ours, theirs, Target::AtMost(1.1));
}

/// A package named `program`, on some crates of a checkout and with that checkout's lock.
fn project(folder: &Path, checkout: &Path, crates: &[&str], main: &str) -> PathBuf {
    let mut manifest = "[package]\nname = 'program'\nedition = '2024'\n[workspace]\n[dependencies]
        tokio = { version = '1', features = ['macros', 'rt-multi-thread'] }\n"
        .to_owned();
    for name in crates {
        let path = checkout.join(format!("nimbus-{name}"));
        manifest += &format!("nimbus-{name} = {{ path = {path:?} }}\n");
    }
    fs::create_dir_all(folder.join("src")).expect("a folder");
    fs::write(folder.join("Cargo.toml"), manifest).expect("a manifest");
    fs::write(folder.join("src/main.rs"), main).expect("a program");
    fs::copy(checkout.join("Cargo.lock"), folder.join("Cargo.lock")).expect("a lock");
    folder.to_owned()
}

fn cargo(project: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    cargo
        .arg("--quiet")
        .current_dir(project)
        .env_remove("CARGO_TARGET_DIR");
    cargo
}

fn run(command: &mut Command) {
    assert!(
        command.status().expect("a program").success(),
        "{command:?}"
    );
}
