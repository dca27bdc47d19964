//! Exports, other repositories, and the lock.

use nimbus_tests::fixture::{CONTRACTS, Fixture, checkout, handler};
use serde_json::Value;

use crate::{MAIN, SCRATCH, assert_documented, nb};

#[test]
fn two_repositories_that_are_each_valid_have_two_consumers_together() {
    let ours = Fixture::shop(SCRATCH, "repo-billing");
    let theirs = Fixture::shop(SCRATCH, "repo-risk");
    std::fs::remove_dir_all(theirs.root.join("crates/billing")).unwrap();
    theirs.service("risk", "main.rs", &(handler("score") + MAIN));
    nb(&ours, "check").exits(0);
    nb(&theirs, "check").exits(0);

    nb(&theirs, "export -o risk.json").exits(0);
    let run = nb(&ours, "check --catalog ../repo-risk/risk.json")
        .exits(1)
        .says("crates/billing/src/lib.rs:1: handler `billing::charge`")
        .says("crates/risk/src/main.rs:1 (from risk.json): handler `risk::score`");
    assert_documented(&run.stdout);

    // A repository's own export adds nothing to it.
    nb(&ours, "export -o billing.json").exits(0);
    nb(&ours, "check --catalog billing.json").exits(0);

    let files = "--no-workspace --catalog billing.json --catalog ../repo-risk/risk.json";
    let json = nb(&ours, &format!("check --format json {files}"))
        .exits(1)
        .stdout;
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!((&json["ok"], &json["errors"]), (&false.into(), &1.into()));
    assert_eq!(json["violations"][0]["rule"], "multiple-consumers");
    assert_eq!(
        json["violations"][0]["sites"][2]["location"]["origin"],
        "risk.json"
    );
}

#[test]
fn an_export_is_the_same_from_any_folder() {
    let export = |name| {
        let fixture = Fixture::shop(SCRATCH, name);
        nb(&fixture, "export --manifest-path crates/billing/Cargo.toml")
            .exits(0)
            .stdout
    };
    let json = export("export-here");
    assert!(json.contains("billing::charge"));
    assert!(!json.contains(checkout().to_str().unwrap()));
    assert_eq!(json, export("export-there"));
}

#[test]
fn the_lock_guards_nb_check_and_the_catalog_test() {
    let fixture = Fixture::shop(SCRATCH, "nb-lock");
    fixture.write(
        "crates/billing/src/lib.rs",
        &(handler("charge") + "nimbus_core::catalog_test!();"),
    );
    let add_field = |field: &str| {
        let command = "pub struct ChargePayment {";
        fixture.write(
            "crates/contracts/src/lib.rs",
            &CONTRACTS.replace(command, &format!("{command}{field},")),
        );
    };
    let test = || fixture.cargo("test --package billing --lib");
    nb(&fixture, "lock").exits(0);
    nb(&fixture, "check").exits(0).omits("advice");

    add_field("pub note: Option<String>");
    nb(&fixture, "check").exits(0).says("advice[outdated-lock]");
    nb(&fixture, "check --deny outdated-lock").exits(1);

    add_field("pub cents: u64");
    nb(&fixture, "check")
        .exits(1)
        .says("error[breaking-change]")
        .says("cents");
    test().exits(101).says("error[breaking-change]");
    nb(&fixture, "lock --accept-breaking").exits(0);
    nb(&fixture, "check").exits(0);
    test().exits(0);

    fixture.write("nimbus.lock", "{");
    nb(&fixture, "check").exits(2).says("nimbus.lock");
    test().exits(101).says("nimbus.lock");
}
