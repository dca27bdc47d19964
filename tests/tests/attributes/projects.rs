//! What only a real project shows: its manifest, its package names and its place on the disk.

use std::process::Command;

use nimbus_tests::fixture::{CORE, Fixture, Run, checkout};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// The keys of a dependency on nimbus-core under another name, without the bus.
fn renamed_core() -> String {
    let path = checkout().join("nimbus-core");
    format!(
        "package = 'nimbus-core'\npath = '{}'\ndefault-features = false",
        path.display()
    )
}

const CONTRACTS: &str = "#![deny(warnings)]
#[my_bus::event] pub struct OrderPlaced { pub id: u32 }
#[my_bus::endpoint(external)] pub struct Erp;
#[my_bus::consumes(OrderPlaced)] async fn count() {}";

const MAIL: &str = "#[nimbus_core::endpoint] pub struct Mailer;
#[nimbus_core::event] pub struct ReceiptMailed;
#[nimbus_core::consumes(ReceiptMailed)] async fn archive() {}";

const APP: &str = r#"#![deny(warnings)]
use acme_mail as _;
#[inherited::endpoint] struct One;
#[inherited::endpoint] struct Two;
#[inherited::consumes(acme_contracts::OrderPlaced)] async fn undecided() {}
fn main() {
    let catalog = inherited::catalog::Catalog::collect();
    for each in catalog.messages { println!("{}", each.urn); }
    for each in catalog.endpoints { println!("{} {:?}", each.name, each.rust_type); }
    for each in catalog.consumers {
        println!("{:?} {} {}:{}", each.endpoint, each.function, each.location.file, each.location.line);
    }
}"#;

#[test]
fn names_endpoints_and_locations_follow_the_manifest() {
    let core = renamed_core();
    let elsewhere = Fixture::new(SCRATCH, "attributes-elsewhere");
    // Not inherited: Cargo would take this checkout, which holds the fixtures, for its workspace.
    elsewhere.package("acme-mail", &format!("[dependencies.nimbus-core]\n{core}"));
    elsewhere.write("crates/acme-mail/src/lib.rs", MAIL);

    let shop = Fixture::new(SCRATCH, "attributes-renamed");
    shop.configure(&format!("[workspace.dependencies.inherited]\n{core}"));
    shop.package("acme_contracts", &format!("[dependencies.my-bus]\n{core}"));
    shop.write("crates/acme_contracts/src/lib.rs", CONTRACTS);
    shop.package(
        "app",
        "[dependencies]
        inherited.workspace = true
        acme_contracts.path = '../acme_contracts'
        acme-mail.path = '../../../attributes-elsewhere/crates/acme-mail'",
    );
    shop.write("crates/app/src/main.rs", APP);

    let expected = [
        "urn:message:Acme.Contracts:OrderPlaced",
        "urn:message:Acme.Mail:ReceiptMailed",
        "acme_contracts None",
        r#"erp Some("acme_contracts::Erp")"#,
        r#"mailer Some("acme_mail::Mailer")"#,
        r#"one Some("app::One")"#,
        r#"two Some("app::Two")"#,
        "None app::undecided crates/app/src/main.rs:5",
        r#"Some("acme_contracts") acme_contracts::count crates/acme_contracts/src/lib.rs:4"#,
        r#"Some("mailer") acme_mail::archive acme-mail/src/lib.rs:3"#,
    ];
    let printed = shop.cargo("run").exits(0).stdout;
    assert_eq!(printed.lines().collect::<Vec<_>>(), expected);
    shop.cargo("tree").exits(0).says("inventory").omits("tokio");
}

#[test]
fn a_library_needs_the_consumer_of_a_local_command_except_in_tests() {
    let library = Fixture::new(SCRATCH, "attributes-local");
    library.package("billing", &format!("[dependencies]\n{CORE}"));
    let build = |command: &str, source: &str| {
        library.write("crates/billing/src/lib.rs", source);
        library.cargo(&format!("{command} --lib"))
    };
    build("build", "#[nimbus_core::command] pub struct Pay;").exits(0);

    let local = "#[nimbus_core::command(local)] pub struct Pay;";
    build("build", local)
        .exits(101)
        .says("the command `Pay` has no consumer");
    build("test", local).exits(0);

    let handler = |name: &str| format!("#[nimbus_core::consumes(Pay)] async fn {name}() {{}}");
    let twice = format!("{local} {} {}", handler("pay"), handler("pay_again"));
    build("build", &twice)
        .says("`Pay` has two consumers")
        .says("due to 1 previous error");
    build("test", &twice)
        .exits(101)
        .says("`Pay` has two consumers");
}

#[test]
#[ignore = "needs Clippy, and the package registry for the newest dependencies"]
fn generated_code_is_clean_without_our_lock_file() {
    let project = Fixture::new(SCRATCH, "attributes-strict");
    std::fs::remove_file(project.root.join("Cargo.lock")).unwrap();
    project.package(
        "strict",
        "[dependencies]
        nimbus-core = { workspace = true, features = ['bus'] }
        tokio = { version = '1', features = ['macros', 'rt-multi-thread'] }
        [lints.rust]
        unsafe_code = 'forbid'
        rust_2018_idioms = { level = 'deny', priority = -1 }
        unused_qualifications = 'deny'
        trivial_casts = 'deny'
        [lints.clippy]
        pedantic = { level = 'warn', priority = -1 }",
    );
    let program = include_str!("../../../ui-tests/tests/pass/first_program.rs");
    let library = include_str!("../../../ui-tests/tests/pass/every_option.rs");
    project.write("crates/strict/src/main.rs", program);
    project.write(
        "crates/strict/src/lib.rs",
        &library.replace("fn main() {}", ""),
    );

    // Not `project.cargo`, which is offline.
    let mut clippy = Command::new(env!("CARGO"));
    clippy.args(["clippy", "--all-targets", "--", "-D", "warnings"]);
    clippy.env("CARGO_TARGET_DIR", format!("{SCRATCH}/fixtures"));
    Run::of(clippy.current_dir(&project.root)).exits(0);
}
