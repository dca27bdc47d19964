//! The rules on names, endpoints and bases, each beside its near misses.

use nimbus_core::catalog::{Catalog, EndpointEntry, Location, MessageEntry};

use crate::{assert_errors, assert_says, catalog, command, event, handler};

fn in_package(package: &str, line: u32) -> Location {
    Location::new(package, format!("{package}/src/lib.rs"), line)
}

fn on_topic(name: &str, topic: &str) -> MessageEntry {
    let mut message = event(name);
    message.topic = topic.to_owned();
    message
}

#[test]
fn duplicate_urn() {
    let first = event("OrderPaid").at(in_package("a", 1));
    for name in ["OrderPaid", "Orderpaid"] {
        let system = catalog(&[&first, &event(name).at(in_package("b", 2))]);
        assert_errors(&system, &["duplicate-urn"]);
        assert_says(&system, "a/src/lib.rs:1");
        assert_says(&system, "b/src/lib.rs:2");
    }
    assert_errors(
        &catalog(&[&first, &MessageEntry::event("Erp", "OrderPaid")]),
        &[],
    );
}

#[test]
fn duplicate_topic() {
    let paid = on_topic("OrderPaid", "orders");
    assert_errors(
        &catalog(&[&paid, &on_topic("OrderSent", "orders")]),
        &["duplicate-topic"],
    );
    assert_errors(&catalog(&[&paid, &on_topic("OrderSent", "orders-2")]), &[]);
}

#[test]
fn duplicate_endpoint() {
    let system = |a: EndpointEntry, b: EndpointEntry, second_package| {
        catalog(&[&event("OrderPaid")])
            .with_endpoint(a.at(in_package("a", 1)))
            .with_endpoint(b.at(in_package(second_package, 2)))
    };
    let (real, external) = (
        || EndpointEntry::new("billing"),
        || EndpointEntry::external("billing"),
    );
    assert_errors(&system(real(), real(), "b"), &["duplicate-endpoint"]);
    assert_errors(
        &system(external(), external(), "a"),
        &["duplicate-endpoint"],
    );
    assert_errors(&system(external(), external(), "b"), &[]);
    assert_errors(&system(real(), external(), "a"), &[]);
    assert_errors(&system(real(), EndpointEntry::new("billing-2"), "a"), &[]);
}

#[test]
fn ambiguous_endpoint() {
    let charge = command("Charge");
    let mut system = catalog(&[&charge])
        .with_endpoint(EndpointEntry::new("cards").at(in_package("billing", 1)))
        .with_endpoint(EndpointEntry::new("billing").at(in_package("billing", 2)))
        .with_consumer(handler("billing::charge", &charge));
    assert_errors(&system, &[]);
    system.consumers[0].endpoint = None;
    assert_errors(&system, &["ambiguous-endpoint"]);
    assert_says(&system, "billing/src/lib.rs:1: endpoint `cards`");
}

#[test]
fn external_mismatch() {
    let (charge, paid, sent) = (command("Charge"), event("OrderPaid"), event("InvoiceSent"));
    let real = catalog(&[&charge, &paid, &sent])
        .with_consumer(handler("billing::charge", &charge).producing(&paid));
    let declared = |declaration| real.clone().with_endpoint(declaration);
    let billing = || EndpointEntry::external("billing");

    assert_errors(&declared(billing().consuming(&charge)), &[]);
    assert_errors(
        &declared(billing().consuming(&charge).producing(&paid)),
        &[],
    );
    for (declaration, text) in [
        (
            billing(),
            "consumes `Charge`, which the declaration leaves out",
        ),
        (
            billing().consuming(&charge).consuming(&paid),
            "consumes `OrderPaid`, but no handler does",
        ),
        (
            billing().consuming(&charge).producing(&sent),
            "produces `InvoiceSent`, but no handler does",
        ),
    ] {
        let system = declared(declaration);
        assert_errors(&system, &["external-mismatch"]);
        assert_says(&system, text);
    }
}

#[test]
fn event_implements_command() {
    let charge = command("Charge");
    let system = catalog(&[&charge, &event("CardCharged").implementing(&charge)]);
    assert_errors(
        &system.with_consumer(handler("a::b", &charge)),
        &["event-implements-command"],
    );

    let audited = event("Audited");
    let system = catalog(&[&audited, &charge.clone().implementing(&audited)]);
    assert_errors(&system.with_consumer(handler("a::b", &charge)), &[]);
}

#[test]
fn base_cycle() {
    let with_bases = |name, bases: &[&str]| {
        let bases = bases.iter().map(|base| event(base));
        bases.fold(event(name), |message, base| message.implementing(&base))
    };
    let (a, b, c) = (
        with_bases("A", &["B"]),
        with_bases("B", &["C"]),
        with_bases("C", &["A"]),
    );
    let ring = catalog(&[&a, &b, &c, &with_bases("Below", &["A"])]);
    assert_errors(&ring, &["base-cycle"]);
    assert_says(&ring, "]: `A`, `B`, `C` implement each other");
    assert_says(
        &catalog(&[&with_bases("A", &["A"])]),
        "`A` implements itself",
    );

    let diamond = [&with_bases("Top", &["A", "B"]), &a, &b, &event("C")];
    assert_errors(&catalog(&diamond), &[]);
}

#[test]
fn topic_is_endpoint() {
    let beside =
        |topic, endpoint| catalog(&[&on_topic("OrderPaid", topic)]).with_endpoint(endpoint);
    for topic in ["billing", "billing_error", "billing_skipped"] {
        assert_errors(
            &beside(topic, EndpointEntry::new("billing")),
            &["topic-is-endpoint"],
        );
    }
    assert_errors(&beside("billing-paid", EndpointEntry::new("billing")), &[]);
    let erp = EndpointEntry::external("erp");
    assert_errors(&beside("erp", erp.clone()), &["topic-is-endpoint"]);
    assert_errors(&beside("erp", erp.consuming(&event("OrderPaid"))), &[]);
}

#[test]
fn unknown_message() {
    let system =
        catalog(&[&event("OrderPaid")]).with_consumer(handler("a::b", &event("OrderPayed")));
    assert_errors(&system, &["unknown-message"]);
    let fault = |of| MessageEntry::event("MassTransit", &format!("Fault[[Shop:{of}]]"));
    assert_errors(
        &catalog(&[&fault("Child").implementing(&fault("Base"))]),
        &[],
    );
}

#[test]
fn empty_catalog() {
    assert_errors(&Catalog::new(), &["empty-catalog"]);
    assert!(Catalog::new().validate_partial().has_errors());
    assert_errors(&catalog(&[&event("OrderPaid")]), &[]);
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let system = catalog(&[&command("A\u{1b}[2J\u{202e}")]);
    assert_says(&system, r"command `A\u{1b}[2J\u{202e}`");
    assert!(
        !system
            .validate()
            .to_string()
            .contains(['\u{1b}', '\u{202e}'])
    );
}
