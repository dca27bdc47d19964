//! From the handler to the program that runs it.

use nimbus_core::catalog::Catalog;
use nimbus_tests::fixture::{Fixture, dependencies};

use crate::{MAIN, SCRATCH, nb};

const CONTRACTS: &str = "use nimbus_core::{command, endpoint};
#[command] pub struct PostInvoice;
#[command] pub struct CloseBooks;
#[command] pub struct CallCustomer;
#[endpoint] pub struct Erp;
#[endpoint] pub struct Crm;
#[endpoint] pub struct Closing;
";

fn handler(function: &str, message: &str, endpoint: &str) -> String {
    format!(
        "#[nimbus_core::consumes(contracts::{message}, endpoint = contracts::{endpoint})] \
         async fn {function}() {{}}\n"
    )
}

/// Two services, each a library and a program.
struct Company(Fixture);

impl Company {
    fn new(name: &str) -> Self {
        let fixture = Fixture::new(SCRATCH, name);
        fixture.package("contracts", &dependencies("dependencies", &[]));
        fixture.write("crates/contracts/src/lib.rs", CONTRACTS);
        let erp = handler("post", "PostInvoice", "Erp") + &handler("close", "CloseBooks", "Erp");
        fixture.service("erp", "lib.rs", &erp);
        fixture.service("crm", "lib.rs", &handler("call", "CallCustomer", "Crm"));
        let company = Self(fixture);
        company.hosts("erp", None);
        company.hosts("crm", None);
        company
    }

    fn hosts(&self, program: &str, list: Option<&str>) {
        let hosts = list.map(|list| format!("nimbus_core::hosts!({list});"));
        let source = format!(
            "#![allow(unused_imports)] use {{contracts::*, {program} as _}};\n{}\n{MAIN}\
             nimbus_core::catalog_test!(partial);",
            hosts.unwrap_or_default()
        );
        self.0
            .write(&format!("crates/{program}/src/main.rs"), &source);
    }
}

#[test]
fn a_service_that_borrows_a_helper_from_another_is_not_its_replica() {
    let company = Company::new("hosts-borrowed");
    let fixture = &company.0;
    nb(fixture, "check").exits(0).omits("advice");
    fixture.package("crm", &dependencies("dependencies", &["contracts", "erp"]));
    let borrowing = format!("use erp as _; {}", handler("call", "CallCustomer", "Crm"));
    fixture.write("crates/crm/src/lib.rs", &borrowing);
    nb(fixture, "check")
        .exits(0)
        .says("advice[unclear-hosting]: 2 programs may run the endpoint `erp`")
        .says("program `crm` links `erp`, and has no `hosts!`");
    nb(fixture, "export").exits(0).omits("programs");

    company.hosts("crm", Some("Crm"));
    nb(fixture, "check")
        .exits(1)
        .says("error[unhosted-endpoint]")
        .says("program `erp` links `erp`, and has no `hosts!`")
        .says("`nimbus_core::hosts!(Erp);`");
    company.hosts("erp", Some("Erp"));
    nb(fixture, "check").exits(0).omits("advice");
    // Its test cannot see the other program, and so takes it that one runs `erp`.
    fixture.cargo("test --bin crm").exits(0).says("1 passed");

    company.hosts("crm", Some("Crm, Erp"));
    nb(fixture, "check")
        .exits(1)
        .says("error[multiple-hosts]: 2 programs host the endpoint `erp`")
        .says("crates/crm/src/main.rs:2: program `crm` hosts `erp`");
    company.hosts("crm", Some("Crm, shared(Erp)"));
    nb(fixture, "check").exits(0).omits("advice");
    nb(fixture, "list")
        .exits(0)
        .says("\n\nPROGRAM  HOSTS\ncrm      crm, erp (shared)\nerp      erp\n");

    let export = nb(fixture, "export").exits(0).stdout;
    let catalog = Catalog::from_json(export.as_bytes()).unwrap();
    let hosts = Vec::from_iter(catalog.hosts_of("erp").map(|each| &each.name));
    assert_eq!(hosts, ["crm", "erp"]);
    // A repository's own export, given back to it, is no second program.
    fixture.write("own.json", &export);
    nb(fixture, "check --catalog own.json").exits(0);
}

#[test]
fn a_handler_that_moves_to_another_program_cannot_keep_its_endpoint() {
    let company = Company::new("hosts-moved");
    let fixture = &company.0;
    let moved_as = |endpoint| {
        let crm =
            handler("call", "CallCustomer", "Crm") + &handler("close", "CloseBooks", endpoint);
        fixture.write("crates/crm/src/lib.rs", &crm);
    };
    fixture.write(
        "crates/erp/src/lib.rs",
        &handler("post", "PostInvoice", "Erp"),
    );
    moved_as("Erp");
    nb(fixture, "check")
        .exits(0)
        .says("advice[unclear-hosting]: the program `erp` lacks 1 of the handlers of `erp`")
        .says("advice[unclear-hosting]: the program `crm` lacks 1 of the handlers of `erp`");

    company.hosts("erp", Some("Erp"));
    company.hosts("crm", Some("Crm"));
    nb(fixture, "check")
        .exits(1)
        .says("error[missing-handlers]: the program `erp` lacks 1")
        .says("handler `crm::close` in endpoint `erp` is not linked into it");
    let test = fixture.cargo("test --bin crm");
    test.exits(101)
        .says("handler `crm::close` in endpoint `erp`");

    moved_as("Crm");
    nb(fixture, "check").exits(0).omits("advice");
}

#[test]
fn a_new_endpoint_in_a_library_needs_a_program() {
    let company = Company::new("hosts-added");
    let fixture = &company.0;
    company.hosts("erp", Some("Erp"));
    company.hosts("crm", Some("Crm"));
    let erp = handler("post", "PostInvoice", "Erp") + &handler("close", "CloseBooks", "Closing");
    fixture.write("crates/erp/src/lib.rs", &erp);
    let error =
        "error[unhosted-endpoint]: no program runs these handlers of the endpoint `closing`";
    nb(fixture, "check").exits(1).says(error);
    nb(fixture, "check --partial").exits(1).says(error);
    fixture.cargo("test --bin erp").exits(101).says(error);

    // Lines add up, and a test's stub needs no program.
    let stub = handler("pretend", "CallCustomer", "Crm");
    let more = format!("Erp); #[cfg(test)] mod tests {{ {stub} }} nimbus_core::hosts!(Closing");
    company.hosts("erp", Some(&more));
    nb(fixture, "check").exits(0);
    fixture.cargo("test --bin erp").exits(0).says("1 passed");

    fixture.write("crates/erp/src/lib.rs", "nimbus_core::hosts!();");
    let build = fixture.cargo("check --package erp");
    build.exits(101).says("`hosts!` goes in a binary's main.rs");
}
