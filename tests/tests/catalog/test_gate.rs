//! `cargo test` on workspaces with `catalog_test!`.

use nimbus_tests::fixture::{CORE, Fixture, Run, dependencies, handler};

use crate::SCRATCH;

/// Runs `source` as an integration test of a package that has these dev-dependencies.
fn system_test(fixture: &Fixture, members: &[&str], source: &str) -> Run {
    fixture.package("system", &dependencies("dev-dependencies", members));
    fixture.write("crates/system/tests/catalog.rs", source);
    fixture.cargo("test --package system")
}

#[test]
fn the_test_counts_the_consumers_of_all_that_it_links() {
    let fixture = Fixture::shop(SCRATCH, "test-count");
    fixture.service("risk", "lib.rs", &handler("score"));
    let one = "#![deny(warnings)] use billing as _; nimbus_core::catalog_test!();";
    system_test(&fixture, &["billing"], one)
        .exits(0)
        .says("test nimbus_catalog ... ok");
    system_test(&fixture, &["billing", "risk"], one)
        .exits(101)
        .says("this test cannot see `risk`")
        .says("`use risk as _;`");

    let two = "use {billing as _, risk as _}; nimbus_core::catalog_test!(partial);";
    system_test(&fixture, &["billing", "risk"], two)
        .exits(101)
        .says("crates/billing/src/lib.rs:1: handler `billing::charge`")
        .says("crates/risk/src/lib.rs:1: handler `risk::score`");
}

#[test]
fn only_a_partial_test_accepts_a_command_with_no_consumer() {
    let fixture = Fixture::shop(SCRATCH, "test-partial");
    let test = |option| {
        let source = format!("use contracts as _; nimbus_core::catalog_test!({option});");
        system_test(&fixture, &["contracts"], &source)
    };
    test("").exits(101).says("error[no-consumer]");
    test("partial").exits(0).says("1 passed");
    test("parital")
        .exits(101)
        .says("or `catalog_test!(partial);` for a part of one");
}

#[test]
fn a_test_that_links_nothing_fails() {
    let fixture = Fixture::new(SCRATCH, "test-empty");
    fixture.package("orders", &format!("[dependencies]\n{CORE}"));
    fixture.write(
        "crates/orders/src/lib.rs",
        "#[nimbus_core::event] pub struct OrderPaid;",
    );
    fixture.write(
        "crates/orders/tests/catalog.rs",
        "nimbus_core::catalog_test!(partial);",
    );
    fixture
        .cargo("test --test catalog")
        .exits(101)
        .says("error[empty-catalog]")
        .says("`use orders as _;`");
}
