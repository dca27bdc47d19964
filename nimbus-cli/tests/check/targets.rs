//! `nb check` sees each target as it is really built.

use nimbus_tests::fixture::{CONTRACTS, CORE, Fixture, dependencies, handler};

use crate::{MAIN, SCRATCH, nb};

const ONE: &str = "no errors (checked 1 command, 1 event and 1 handler)";
const TWO: &str = "command `ChargePayment` has 2 consumers";

#[test]
fn two_binaries_that_each_hold_a_consumer_are_two() {
    let fixture = Fixture::shop(SCRATCH, "nb-binaries");
    fixture.write("crates/billing/src/lib.rs", "");
    fixture.write("crates/billing/src/main.rs", &(handler("charge") + MAIN));
    nb(&fixture, "check")
        .exits(0)
        .says("Compiling billing")
        .says(ONE);
    nb(&fixture, "check")
        .exits(0)
        .omits("Compiling billing")
        .says(ONE);

    fixture.service("risk", "main.rs", &(handler("score") + MAIN));
    fixture.cargo("build").exits(0);
    nb(&fixture, "check")
        .exits(1)
        .says("crates/billing/src/main.rs:1: handler `billing::charge`")
        .says("crates/risk/src/main.rs:1: handler `risk::score`");

    fixture.configure("[workspace.metadata.nimbus]\nleave-to-nb = ['risk']");
    nb(&fixture, "check").exits(1).says(TWO);
    fixture.configure("[workspace.metadata.nimbus]\nexclude = ['risk']");
    nb(&fixture, "check").exits(0).says(ONE);

    fixture.write(
        "crates/billing/src/main.rs",
        &format!("use contracts as _; {MAIN}"),
    );
    nb(&fixture, "check").exits(1).says("error[no-consumer]");
    nb(&fixture, "check --partial").exits(0);
}

#[test]
fn a_handler_that_several_targets_hold_is_one() {
    let fixture = Fixture::shop(SCRATCH, "nb-shared");
    // The library alone would put its handler in an endpoint named after the package.
    let main = format!("use billing as _; #[nimbus_core::endpoint] struct Payments; {MAIN}");
    fixture.write("crates/billing/src/main.rs", &main);
    nb(&fixture, "check").exits(0).says(ONE);
    nb(&fixture, "list").exits(0).says("payments");

    fixture.write("crates/billing/src/lib.rs", "");
    fixture.write("crates/billing/src/shared.rs", &handler("charge"));
    fixture.write("crates/billing/src/main.rs", &format!("mod shared; {MAIN}"));
    fixture.write(
        "crates/billing/src/bin/replica.rs",
        &format!("#[path = \"../shared.rs\"] mod shared; {MAIN}"),
    );
    nb(&fixture, "check --allow unclear-hosting")
        .exits(0)
        .says(ONE);
}

#[test]
fn what_only_tests_have_does_not_count_and_what_they_lack_does() {
    let fixture = Fixture::shop(SCRATCH, "nb-tests");
    fixture.package(
        "stub",
        &(dependencies("dependencies", &["contracts"])
            + "[package.metadata.nimbus]\nexclude = true"),
    );
    fixture.write("crates/stub/src/lib.rs", &handler("pretend"));
    fixture.package(
        "risk",
        &(dependencies("dependencies", &["contracts"])
            + "[dev-dependencies]\nstub.path = '../stub'"),
    );
    let source = |condition| {
        format!(
            "#[cfg(test)] use stub as _; #[cfg({condition})] {} {MAIN}",
            handler("score")
        )
    };
    fixture.write("crates/risk/src/main.rs", &source("test"));
    fixture.write("crates/risk/tests/broken.rs", "this does not compile");
    fixture.write("crates/risk/examples/demo.rs", &(handler("demo") + MAIN));
    nb(&fixture, "check").exits(0).says(ONE);

    fixture.write("crates/risk/src/main.rs", &source("not(test)"));
    nb(&fixture, "check").exits(1).says(TWO);
}

#[test]
fn a_handler_behind_a_feature_counts_when_something_turns_it_on() {
    let fixture = Fixture::shop(SCRATCH, "nb-features");
    let risk = dependencies("dependencies", &["contracts"]) + "[features]\nscoring = []\n";
    fixture.package("risk", &risk);
    fixture.write(
        "crates/risk/src/lib.rs",
        &format!("#[cfg(feature = \"scoring\")] {}", handler("score")),
    );
    nb(&fixture, "check").exits(0).says(ONE);
    nb(&fixture, "check --features risk/scoring")
        .exits(1)
        .says(TWO);

    let binary = "[[bin]]\nname = 'scorer'\npath = 'scorer.rs'\nrequired-features = ['scoring']";
    fixture.package("risk", &format!("{risk}{binary}"));
    fixture.write("crates/risk/scorer.rs", &format!("use risk as _; {MAIN}"));
    nb(&fixture, "check").exits(1).says(TWO);

    // This one does not even depend on nimbus-core itself.
    fixture.package("risk", &risk);
    fixture.package(
        "server",
        "[dependencies]\nrisk = { path = '../risk', features = ['scoring'] }",
    );
    fixture.write(
        "crates/server/src/main.rs",
        &format!("use risk as _; {MAIN}"),
    );
    nb(&fixture, "check").exits(1).says(TWO);
}

#[test]
fn a_handler_made_through_a_facade_or_in_a_c_library_counts() {
    let fixture = Fixture::shop(SCRATCH, "nb-facade");
    fixture.write(
        "crates/contracts/src/lib.rs",
        &format!("{CONTRACTS}pub use nimbus_core as bus;"),
    );
    fixture.package(
        "plugin",
        "[lib]\ncrate-type = ['cdylib']\n[dependencies]\ncontracts.path = '../contracts'",
    );
    let source = "#[contracts::bus::consumes(contracts::ChargePayment, crate = ::contracts::bus)] async fn plug() {}";
    fixture.write("crates/plugin/src/lib.rs", source);
    nb(&fixture, "check")
        .exits(1)
        .says(TWO)
        .says("`plugin::plug`");
}

#[test]
fn a_library_that_its_program_never_names_is_an_error() {
    let fixture = Fixture::shop(SCRATCH, "nb-unnamed");
    fixture.package(
        "server",
        &dependencies("dependencies", &["contracts", "billing"]),
    );
    fixture.write(
        "crates/server/src/main.rs",
        &format!("use contracts as _; {MAIN}"),
    );
    nb(&fixture, "check")
        .exits(1)
        .says("`billing` has handlers, but no program links it")
        .says("`use billing as _;`");
    fixture.write(
        "crates/server/src/main.rs",
        &format!("use billing as _; {MAIN}"),
    );
    nb(&fixture, "check").exits(0).says(ONE);
}

#[test]
fn handlers_that_their_own_program_or_every_program_lacks_get_advice() {
    const DENY: &str = "check --deny unhosted-handlers";
    let fixture = Fixture::shop(SCRATCH, "nb-unhosted");
    nb(&fixture, DENY).exits(0);
    fixture.package("server", &dependencies("dependencies", &["contracts"]));
    fixture.write(
        "crates/server/src/main.rs",
        &format!("use contracts as _; {MAIN}"),
    );
    nb(&fixture, "check")
        .exits(0)
        .says("`billing` has handlers, but no program of this workspace links them");

    fixture.package("server", &dependencies("dependencies", &["billing"]));
    fixture.write(
        "crates/server/src/main.rs",
        &format!("use billing as _; {MAIN}"),
    );
    fixture.write(
        "crates/billing/src/main.rs",
        &format!("use contracts as _; {MAIN}"),
    );
    nb(&fixture, DENY)
        .exits(1)
        .says("`billing` has handlers, but its own program does not link them")
        .says("add `use billing as _;` to its main.rs");
    fixture.write(
        "crates/billing/src/main.rs",
        &format!("use billing as _; {MAIN}"),
    );
    nb(&fixture, DENY).exits(0);
}

#[test]
fn a_build_step_does_not_stop_nb_and_nb_does_not_disarm_it() {
    let fixture = Fixture::shop(SCRATCH, "nb-build-step");
    fixture.service("risk", "lib.rs", &handler("score"));
    let services = dependencies("build-dependencies", &["billing", "risk"]);
    fixture.package("platform", &format!("[dependencies]\n{CORE}\n{services}"));
    let script = "use {billing as _, risk as _}; fn main() { nimbus_core::build::check() }";
    fixture.write("crates/platform/build.rs", script);
    fixture.write("crates/platform/src/main.rs", MAIN);
    nb(&fixture, "check").exits(1).says(TWO);
    fixture.cargo("build").exits(101).says(TWO);
}

#[test]
fn a_release_build_with_lto_is_seen() {
    let fixture = Fixture::shop(SCRATCH, "nb-lto");
    fixture.configure("opt-level = 0");
    fixture.service(
        "risk",
        "main.rs",
        &format!("#[cfg(not(debug_assertions))] {}{MAIN}", handler("score")),
    );
    nb(&fixture, "check").exits(0).says(ONE);
    nb(&fixture, "check --release").exits(1).says(TWO);
}

#[test]
fn a_target_that_cannot_be_seen_is_an_error_with_the_line_to_add() {
    let fixture = Fixture::shop(SCRATCH, "nb-unseen");
    let source = "unsafe extern \"C\" { safe fn given_by_the_host(); }
        #[used] static HOOK: extern \"C\" fn() = given_by_the_host;";
    fixture.service("plugin", "lib.rs", source);
    nb(&fixture, "check")
        .exits(2)
        .says("cannot see the library `plugin`")
        .says("[package.metadata.nimbus]\nexclude = true");
}
