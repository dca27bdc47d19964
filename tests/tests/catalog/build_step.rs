//! `cargo build` on workspaces with a build step.

use nimbus_tests::fixture::{CONTRACTS, CORE, Fixture, checkout, dependencies, handler};

use crate::SCRATCH;

const BUILD: &str = "build --package platform";

/// The shop with a platform crate that links it.
fn shop(name: &str) -> Fixture {
    let fixture = Fixture::shop(SCRATCH, name);
    link(&fixture, &[], &[]);
    fixture
}

/// Makes the platform crate list and name more services.
fn link(fixture: &Fixture, listed: &[&str], named: &[&str]) {
    let shop = ["contracts", "billing"];
    let tables = dependencies("dependencies", &[])
        + &dependencies("build-dependencies", &[&shop, listed].concat());
    let imports = shop
        .iter()
        .chain(named)
        .map(|name| format!("use {name} as _;\n"));
    let script = imports.collect::<String>() + "fn main() { nimbus_core::build::check(); }";
    fixture.package("platform", &tables);
    fixture.write("crates/platform/build.rs", &script);
    fixture.write("crates/platform/src/main.rs", "fn main() {}");
}

#[test]
fn a_valid_system_builds_until_a_sibling_crate_adds_a_consumer() {
    let fixture = shop("siblings");
    fixture.cargo(BUILD).exits(0).omits("warning: platform");

    fixture.service("risk", "lib.rs", &handler("score"));
    link(&fixture, &["risk"], &["risk"]);
    let failed = fixture.cargo(BUILD).exits(101).stderr;
    let said = failed
        .lines()
        .filter_map(|line| line.strip_prefix("error: platform@0.0.0-siblings: "));
    let said = said.collect::<Vec<_>>().join("\n");
    assert!(
        said.contains("crates/billing/src/lib.rs:1: handler `billing::charge`"),
        "{failed}"
    );
    assert!(
        said.contains("crates/risk/src/lib.rs:1: handler `risk::score`"),
        "{failed}"
    );
    assert!(
        crate::docs::PAGE.contains(&said),
        "docs/rules.md lacks:\n{said}"
    );
    fixture.cargo(BUILD).exits(101).says("multiple-consumers");
}

#[test]
fn a_command_with_no_consumer_fails() {
    let fixture = shop("none");
    let refund = "#[command] pub struct RefundPayment;";
    fixture.write(
        "crates/contracts/src/lib.rs",
        &format!("{CONTRACTS}{refund}"),
    );
    fixture
        .cargo(BUILD)
        .exits(101)
        .says("command `RefundPayment` has no consumer")
        .says("crates/contracts/src/lib.rs:12");
}

#[test]
fn a_second_consumer_through_a_base_fails() {
    let fixture = shop("base");
    fixture.service(
        "audit",
        "lib.rs",
        "#[nimbus_core::consumes(contracts::Audited)] async fn log() {}",
    );
    link(&fixture, &["audit"], &["audit"]);
    fixture
        .cargo(BUILD)
        .exits(101)
        .says("`audit::log` in endpoint `audit` consumes it through its base `Audited`");
}

#[test]
fn a_service_that_is_listed_but_never_named_fails() {
    let fixture = shop("unnamed");
    fixture.service("risk-check", "lib.rs", &handler("score"));
    link(&fixture, &["risk-check"], &[]);
    fixture
        .cargo(BUILD)
        .exits(101)
        .says("cannot see `risk-check`")
        .says("add `use risk_check as _;` to build.rs");
}

#[test]
fn a_forgotten_member_fails_even_after_a_green_build() {
    let fixture = shop("forgotten");
    fixture.cargo(BUILD).exits(0);
    fixture.service("risk", "lib.rs", &handler("score"));
    let forgotten = "cannot see `risk`, which is not a build-dependency of `platform`";
    fixture.cargo(BUILD).exits(101).says(forgotten);

    // Only the member's own manifest changes from here on.
    let manifest = dependencies("dependencies", &["contracts"]);
    fixture.package(
        "risk",
        &format!("{manifest}[package.metadata.nimbus]\nexclude = true"),
    );
    fixture.cargo(BUILD).exits(0);
    fixture.package("risk", &manifest);
    fixture.cargo(BUILD).exits(101).says(forgotten);
}

#[test]
fn a_member_counts_if_it_reaches_nimbus_through_another_but_not_for_its_tests_alone() {
    let fixture = shop("indirect");
    fixture.package("tools", &format!("[dev-dependencies]\n{CORE}"));
    fixture.write("crates/tools/src/lib.rs", "");
    fixture.cargo(BUILD).exits(0);
    fixture.package("tools", "[dependencies]\ncontracts.path = '../contracts'");
    fixture.cargo(BUILD).exits(101).says("cannot see `tools`");
}

#[test]
fn a_service_from_outside_the_workspace_must_be_named_too() {
    let fixture = shop("outside");
    let core = checkout().join("nimbus-core");
    let manifest = format!(
        "[package]\nname = 'vendor'\nedition = '2024'\n[dependencies]\n\
         nimbus-core = {{ path = '{}', default-features = false }}\n[workspace]",
        core.display()
    );
    fixture.write("../outside-vendor/Cargo.toml", &manifest);
    fixture.write(
        "../outside-vendor/src/lib.rs",
        "#[nimbus_core::command] pub struct Pack;",
    );
    let listed = dependencies("build-dependencies", &["contracts", "billing"]);
    fixture.package(
        "platform",
        &format!("{listed}bought = {{ package = 'vendor', path = '../../../outside-vendor' }}"),
    );
    fixture
        .cargo(BUILD)
        .exits(101)
        .says("cannot see `vendor`")
        .says("`use bought as _;`");
}

#[test]
fn a_binary_only_service_fails_unless_it_is_left_to_nb() {
    let fixture = shop("binary");
    fixture.service("risk", "main.rs", &(handler("score") + "fn main() {}"));
    link(&fixture, &["risk"], &[]);
    fixture
        .cargo(BUILD)
        .exits(101)
        .says("cannot see `risk`, which has no library")
        .says("move its handlers to a library");
    fixture.configure("[workspace.metadata.nimbus]\nleave-to-nb = ['risk']");
    fixture.cargo(BUILD).exits(0);
}

#[test]
fn advice_is_a_warning_unless_denied_and_wrong_settings_fail() {
    let fixture = shop("advice");
    fixture.write(
        "crates/contracts/src/lib.rs",
        &format!("{CONTRACTS}#[event] pub struct OrderPaid;"),
    );
    fixture
        .cargo(BUILD)
        .exits(0)
        .says("warning: platform@0.0.0-advice: advice[unconsumed-event]");
    for (setting, text) in [
        ("deny = ['unconsumed-event']", "error[unconsumed-event]"),
        ("deny = ['no-consumer']", "`no-consumer` is not advice"),
        (
            "exclude = ['biling']",
            "`biling` is not the name of a member",
        ),
        ("excludes = []", "unknown field `excludes`"),
    ] {
        fixture.configure(&format!("[workspace.metadata.nimbus]\n{setting}"));
        fixture.cargo(BUILD).exits(101).says(text);
    }
}

#[test]
fn a_second_copy_of_nimbus_core_is_refused() {
    let fixture = shop("copy");
    let ours = std::fs::read_to_string(checkout().join("nimbus-core/Cargo.toml")).unwrap();
    let links = ours.lines().find(|line| line.starts_with("links")).unwrap();
    let manifest = format!("[package]\nname = 'nimbus-core'\nversion = '9.0.0'\n{links}");
    fixture.write("copy/Cargo.toml", &manifest);
    fixture.write("copy/build.rs", "fn main() {}");
    fixture.write("copy/src/lib.rs", "");
    fixture.package("billing", "[dependencies]\nnimbus-core.path = '../../copy'");
    fixture
        .cargo(BUILD)
        .exits(101)
        .says("links to the native library `nimbus-core`");
}

#[test]
fn a_release_build_with_lto_is_checked_and_keeps_its_registrations() {
    let fixture = shop("lto");
    let services = ["contracts", "billing"];
    fixture.package(
        "platform",
        &(dependencies("dependencies", &services) + &dependencies("build-dependencies", &services)),
    );
    let main = "use billing as _;
        fn main() { print!(\"{}\", nimbus_core::catalog::Catalog::collect().consumers[0].function); }";
    fixture.write("crates/platform/src/main.rs", main);
    assert_eq!(
        fixture
            .cargo("run --release --package platform")
            .exits(0)
            .stdout,
        "billing::charge"
    );

    fixture.service("risk", "lib.rs", &handler("score"));
    link(&fixture, &["risk"], &["risk"]);
    fixture
        .cargo(&format!("{BUILD} --release"))
        .exits(101)
        .says("has 2 consumers");
}
