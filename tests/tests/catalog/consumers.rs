//! `no-consumer` and `multiple-consumers`.

use nimbus_core::catalog::{ConsumerEntry, EndpointEntry};

use crate::{assert_errors, assert_says, catalog, command, event, handler};

fn draining(mut handler: ConsumerEntry) -> ConsumerEntry {
    handler.draining = true;
    handler
}

#[test]
fn a_command_needs_exactly_one_consumer_and_an_event_any_number() {
    let (charge, paid) = (command("Charge"), event("OrderPaid"));
    let none = catalog(&[&charge, &paid])
        .with_consumer(handler("mail::thank", &paid))
        .with_consumer(handler("stock::pick", &paid));
    assert_errors(&none, &["no-consumer"]);
    assert!(!none.validate_partial().has_errors());

    let one = none.with_consumer(handler("billing::charge", &charge));
    assert_errors(&one, &[]);

    let two = one.with_consumer(handler("billing::again", &charge));
    assert_errors(&two, &["multiple-consumers"]);
    assert!(two.validate_partial().has_errors());
}

#[test]
fn every_consumer_is_named_with_the_base_that_it_comes_through() {
    let root = event("Audited");
    let base = event("Billed").implementing(&root);
    let charge = command("Charge").implementing(&base);
    let system = catalog(&[&root, &base, &charge])
        .with_consumer(handler("billing::charge", &charge))
        .with_consumer(handler("audit::log", &root))
        .with_endpoint(EndpointEntry::external("erp").consuming(&charge));
    assert_errors(&system, &["multiple-consumers"]);
    assert_says(&system, "command `Charge` has 3 consumers");
    assert_says(
        &system,
        "billing/src/lib.rs:7: handler `billing::charge` in endpoint `billing` consumes it\n",
    );
    assert_says(
        &system,
        "`audit::log` in endpoint `audit` consumes it through its base `Audited`",
    );
    assert_says(&system, "external endpoint `erp` consumes it");
}

#[test]
fn one_consumer_of_a_command_and_its_base_is_one() {
    let base = event("Audited");
    let charge = command("Charge").implementing(&base);
    let both = handler("billing::charge", &charge).consuming(&base);
    assert_errors(&catalog(&[&base, &charge]).with_consumer(both), &[]);
    let both = EndpointEntry::external("erp")
        .consuming(&charge)
        .consuming(&base);
    assert_errors(&catalog(&[&base, &charge]).with_endpoint(both), &[]);
}

#[test]
fn a_draining_handler_does_not_count() {
    let charge = command("Charge");
    let moving = catalog(&[&charge]).with_consumer(draining(handler("old::charge", &charge)));
    assert_errors(&moving, &["no-consumer"]);
    assert_says(&moving, "`old::charge` in endpoint `old` is `draining`");
    assert_errors(&moving.with_consumer(handler("new::charge", &charge)), &[]);
}

#[test]
fn a_command_that_implements_a_command_shares_its_consumer() {
    let charge = command("Charge");
    let by_card = command("ChargeCard").implementing(&charge);
    let system = catalog(&[&charge, &by_card]);
    let (general, special) = (handler("a::any", &charge), handler("b::card", &by_card));

    let only_special = system.clone().with_consumer(special.clone());
    assert_errors(&only_special, &["no-consumer"]);
    assert_says(&only_special, "if it is only a base for other contracts");

    let only_general = system.with_consumer(general);
    assert_errors(&only_general, &[]);
    assert_errors(
        &only_general.with_consumer(special),
        &["multiple-consumers"],
    );
}

#[test]
fn a_urn_is_matched_in_any_letter_case() {
    let charge = command("Charge");
    let system = catalog(&[&charge])
        .with_consumer(handler("a::charge", &charge))
        .with_consumer(handler("b::charge", &command("CHARGE")));
    assert_errors(&system, &["multiple-consumers"]);
}

#[test]
fn a_very_long_chain_of_bases_is_no_trouble() {
    let mut system = catalog(&[]).with_consumer(handler("audit::log", &event("Level0")));
    system.messages.push(event("Level0"));
    for level in 1..30_000 {
        let base = system.messages.last().unwrap();
        system
            .messages
            .push(command(&format!("Level{level}")).implementing(base));
    }
    assert_errors(&system, &[]);
}
