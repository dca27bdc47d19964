//! The gates under other ways of running Cargo.

use std::fs;

use nimbus_tests::fixture::{Fixture, dependencies, handler};

use crate::{MAIN, SCRATCH, nb};

/// The shop, with a program that has the build step and the test.
fn gated(name: &str) -> Fixture {
    let fixture = Fixture::shop(SCRATCH, name);
    let members = ["contracts", "billing"];
    let tables = ["dependencies", "build-dependencies"].map(|table| dependencies(table, &members));
    fixture.package("platform", &tables.concat());
    let imports = "use {billing as _, contracts as _};";
    let script = format!("{imports} fn main() {{ nimbus_core::build::check() }}");
    fixture.write("crates/platform/build.rs", &script);
    let main = format!("{imports} nimbus_core::catalog_test!(); {MAIN}");
    fixture.write("crates/platform/src/main.rs", &main);
    fixture
}

fn add_a_second_consumer(fixture: &Fixture) {
    fixture.write(
        "crates/platform/src/bin/risk.rs",
        &(handler("score") + MAIN),
    );
}

#[test]
#[ignore = "needs a build of the dependencies with Cargo's unstable options"]
fn the_lock_file_may_be_elsewhere_and_the_metadata_beside_each_library() {
    let mut fixture = gated("cargo-unstable");
    // The options change every library, so the other fixtures' builds are left alone.
    fixture.variables = vec![
        ("RUSTC_BOOTSTRAP", "1".to_owned()),
        ("CARGO_TARGET_DIR", format!("{SCRATCH}/unstable")),
    ];
    let config = "[unstable]\nlockfile-path = true\nno-embed-metadata = true\nembed-metadata = false\n\
                  [resolver]\nlockfile-path = 'locks/Cargo.lock'";
    fixture.write(".cargo/config.toml", config);
    let usual = fixture.root.join("Cargo.lock");
    fixture.write("locks/Cargo.lock", &fs::read_to_string(&usual).unwrap());
    fs::remove_file(&usual).unwrap();

    fixture.cargo("build -v").exits(0).says("embed-metadata=no");
    nb(&fixture, "check").exits(0).says("1 handler");
    add_a_second_consumer(&fixture);
    nb(&fixture, "check").exits(1).says("multiple-consumers");
    assert!(!usual.exists());
}

#[test]
#[ignore = "needs cargo-nextest"]
fn the_catalog_test_runs_under_nextest() {
    let fixture = gated("cargo-nextest");
    let run = || fixture.cargo("nextest run --package platform");
    run().exits(0).says("PASS").says("nimbus_catalog");
    fixture.configure("[workspace.metadata.nimbus]\nleave-to-nb = ['risk']");
    fixture.service("risk", "lib.rs", &handler("score"));
    let members = ["contracts", "billing"];
    let tables = dependencies("dependencies", &["contracts", "billing", "risk"])
        + &dependencies("build-dependencies", &members);
    fixture.package("platform", &tables);
    let main = format!("use {{billing as _, risk as _}}; nimbus_core::catalog_test!(); {MAIN}");
    fixture.write("crates/platform/src/main.rs", &main);
    run().exits(100).says("error[multiple-consumers]");
}

#[test]
fn one_line_lets_a_helper_pass_while_it_declares_nothing() {
    const LINE: &str = "metadata.nimbus.declares-nothing = true";
    let fixture = gated("cargo-helper");
    fixture.service("helper", "lib.rs", "");
    let build = || fixture.cargo("build --package platform");
    let advice = "under [package] in crates/helper/Cargo.toml:";
    build().exits(101).says(advice).says(LINE);

    let tables = format!("{LINE}\n{}", dependencies("dependencies", &["contracts"]));
    fixture.package("helper", &tables);
    build().exits(0);
    nb(&fixture, "check").exits(0);
    fixture.write(
        "crates/helper/src/lib.rs",
        "#[nimbus_core::event] pub struct Helped;",
    );
    let untrue = "`helper` says `declares-nothing`, but has";
    nb(&fixture, "check").exits(1).says(untrue);
}
