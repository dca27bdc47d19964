//! Each option, as the catalog shows it.

use nimbus_core::catalog::{Catalog, Kind};
use nimbus_core::{Endpoint, Message, command, consumes, endpoint, event, payload};

use crate::{consumer, message};

const LINE_BEFORE_CHARGE: u32 = line!() + 3;
/// Takes the money.
///
///     An indented line.
#[command(reply = Receipt)]
struct ChargePayment {
    #[session_key]
    order_id: String,
}

#[payload(namespace = "Shop.Billing", name = "PaymentReceipt")]
struct Receipt {
    number: u64,
}

/**
 * A block comment
 * of two lines.
 */
#[event(namespace = "Shop.Ordering", name = "Order+Changed")]
struct Changed {
    #[session_key]
    #[serde(rename = "id")]
    order_id: u64,
}

#[doc = concat!("Computed", " text.")]
#[event(implements(Changed))]
struct OrderPlaced {
    id: u64,
}

#[event(implements(OrderPlaced, Changed), allow(vague-name, unconsumed_event, "imperative-event", past-tense-command))]
#[serde(rename_all = "PascalCase")]
struct GiftOrderPlaced {
    id: u64,
    #[session_key]
    gift_id: u64,
}

#[event(
    namespace = "Shop.Contracts",
    urn = "urn:message:shop:both",
    topic = "shop-both"
)]
pub struct BothOverridden {
    pub n: u32,
}

#[event(urn = "urn:message:Legacy.Stock:Counted")]
struct StockCounted;

/// Takes payments.
#[endpoint(produces(OrderPlaced))]
struct CardPayments;

#[endpoint(
    name = "erp.v2",
    external,
    consumes(StockCounted),
    produces(BothOverridden)
)]
struct Erp;

#[consumes(ChargePayment, endpoint = CardPayments, produces(StockCounted, Changed))]
async fn charge() -> Receipt {
    Receipt { number: 1 }
}

#[endpoint]
struct OldPayments;

#[consumes(ChargePayment, endpoint = OldPayments, draining)]
async fn drain() -> Receipt {
    Receipt { number: 0 }
}

#[test]
fn a_message_is_named_after_its_package_and_its_struct() {
    let charge = message("ChargePayment");
    assert_eq!(charge.kind, Kind::Command);
    assert_eq!(charge.urn, "urn:message:Nimbus.Tests:ChargePayment");
    assert_eq!(charge.topic, "Nimbus.Tests:ChargePayment");
    assert_eq!(charge.rust_type, "attributes::declared::ChargePayment");
    assert_eq!(charge.schema.written["required"][0], "orderId");
    assert_eq!(charge.location.package, "nimbus-tests");
    assert_eq!(charge.location.file, "tests/tests/attributes/declared.rs");
    assert_eq!(charge.location.line, LINE_BEFORE_CHARGE + 1);
}

#[test]
fn options_override_the_names() {
    for (name, urn, topic) in [
        (
            "Order+Changed",
            "urn:message:Shop.Ordering:Order+Changed",
            "Shop.Ordering:Order-Changed",
        ),
        ("BothOverridden", "urn:message:shop:both", "shop-both"),
        (
            "StockCounted",
            "urn:message:Legacy.Stock:Counted",
            "Legacy.Stock:Counted",
        ),
    ] {
        let entry = message(name);
        assert_eq!(
            (entry.kind, &*entry.urn, &*entry.topic),
            (Kind::Event, urn, topic)
        );
    }
}

#[test]
fn doc_comments_become_descriptions() {
    assert_eq!(
        message("ChargePayment").description,
        "Takes the money.\n\n    An indented line."
    );
    assert_eq!(
        message("Order+Changed").description,
        "A block comment\nof two lines."
    );
    assert_eq!(message("OrderPlaced").description, "Computed text.");
    assert_eq!(message("StockCounted").description, "");
    assert_eq!(
        crate::endpoint("card-payments").description,
        "Takes payments."
    );
}

#[test]
fn a_reply_has_its_own_identity_and_schema() {
    let reply = message("ChargePayment").reply.unwrap();
    assert_eq!(reply.name, "PaymentReceipt");
    assert_eq!(reply.urn, "urn:message:Shop.Billing:PaymentReceipt");
    assert_eq!(reply.schema.written["required"][0], "number");
    assert_eq!(message("OrderPlaced").reply, None);
}

#[test]
fn bases_are_transitive_and_come_once() {
    let (placed, changed) = (message("OrderPlaced").urn, message("Order+Changed").urn);
    assert_eq!(message("GiftOrderPlaced").bases, [placed, changed]);
    let names: Vec<_> = GiftOrderPlaced::contract()
        .identities()
        .iter()
        .map(|each| each.name)
        .collect();
    assert_eq!(names, ["GiftOrderPlaced", "OrderPlaced", "Order+Changed"]);
}

#[test]
fn a_session_key_has_its_wire_name_and_is_inherited() {
    assert_eq!(
        message("ChargePayment").session_key.as_deref(),
        Some("orderId")
    );
    assert_eq!(message("OrderPlaced").session_key, None);
    assert_eq!(OrderPlaced::contract().inherited_session_key(), Some("id"));
    assert_eq!(
        GiftOrderPlaced::contract().inherited_session_key(),
        Some("GiftId")
    );
}

#[test]
fn the_rules_know_each_id_that_allow_takes() {
    let allowed = message("GiftOrderPlaced").allow;
    assert_eq!(
        allowed,
        [
            "imperative-event",
            "past-tense-command",
            "unconsumed-event",
            "vague-name"
        ]
    );
    let report = Catalog::collect().validate().to_string();
    assert!(!report.contains("GiftOrderPlaced"), "{report}");
}

#[test]
fn endpoints_list_what_they_consume_and_produce() {
    let payments = crate::endpoint(CardPayments::NAME);
    assert!(!payments.external && payments.consumes.is_empty());
    assert_eq!(payments.produces, [message("OrderPlaced").urn]);
    assert_eq!(
        payments.rust_type.as_deref(),
        Some("attributes::declared::CardPayments")
    );

    let erp = crate::endpoint("erp.v2");
    assert!(erp.external);
    assert_eq!(erp.consumes, [message("StockCounted").urn]);
    assert_eq!(erp.produces, ["urn:message:shop:both"]);
}

#[test]
fn handlers_list_what_they_consume_and_produce() {
    let charge = consumer("attributes::declared::charge");
    assert_eq!(
        (charge.endpoint.as_deref(), charge.draining),
        (Some("card-payments"), false)
    );
    assert_eq!(charge.consumes, [message("ChargePayment").urn]);
    assert_eq!(
        charge.produces,
        [message("StockCounted").urn, message("Order+Changed").urn]
    );

    let drain = consumer("attributes::declared::drain");
    assert_eq!(
        (drain.endpoint.as_deref(), drain.draining),
        (Some("old-payments"), true)
    );
}

#[test]
fn the_catalog_is_sorted() {
    let mut reversed = Catalog::collect();
    reversed.messages.reverse();
    reversed.endpoints.reverse();
    reversed.consumers.reverse();
    reversed.sort();
    assert_eq!(reversed, Catalog::collect());
}
