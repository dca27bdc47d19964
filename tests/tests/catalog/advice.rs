use nimbus_core::catalog::{MessageEntry, ReplyEntry, Rule, Schema, Severity::Advice};

use crate::{assert_errors, catalog, command, event, handler, ids};

/// The advice on a message that has a consumer.
fn advice_on(message: &MessageEntry) -> Vec<&'static str> {
    ids(
        &catalog(&[message]).with_consumer(handler("a::b", message)),
        Advice,
    )
}

#[track_caller]
fn assert_advice(make: fn(&str) -> MessageEntry, names: &str, expected: &[&str]) {
    for name in names.split_whitespace() {
        assert_eq!(advice_on(&make(name)), expected, "{name}");
    }
}

#[test]
fn ordinary_names_get_no_advice() {
    let commands =
        "SendInvoice ProceedToCheckout SeedCatalog MarkOrderPaid MarkAsShipped PurgeExpired
        DeleteExpiredOrders SendMessage RefreshFeed UpdateSpeed Embed EmbedDocument ChargePayment
        ImportData ProcessPaymentCommand WaitUntilPaid Ping ShipIfPaid AnonymizeData Größe 注文";
    assert_advice(command, commands, &[]);
    let events = "OrderPaid InvoiceSent CustomerOnHold RefundOnHold ChargeFailed UpdateAvailable
        SendInvoiceFailed OrderPlacedEvent OrderPlacedV2 MessageReceived Heartbeat StockLow
        ImportComplete ProcessExitedEarly OrderReady SKUAdded PaymentDue Refund
        BookLent BookRead ChargeSplit ExportStuck";
    assert_advice(event, events, &[]);
}

#[test]
fn past_tense_command() {
    let names = "OrderPlaced InvoiceSent ChargeFailed ItemAddedToCart OrderPaidV2 OrderShippedCommand order_paid";
    assert_advice(command, names, &["past-tense-command"]);
}

#[test]
fn imperative_event() {
    let names = "SendInvoice ChargePayment ProceedToCheckout CancelOrderV2 ShipOrderEvent";
    assert_advice(event, names, &["imperative-event"]);
}

#[test]
fn vague_name() {
    let names = "OrderMessage OrderEvent CustomerData Message OrderCommand UserInfoV2";
    assert_advice(event, names, &["vague-name"]);
    assert_advice(command, names, &["vague-name"]);
}

#[test]
fn unconsumed_event() {
    let alone = catalog(&[&event("OrderPaid")]);
    assert_eq!(ids(&alone, Advice), ["unconsumed-event"]);
    assert!(!alone.validate().has_errors());
    assert_eq!(alone.validate_partial().violations(), []);
}

#[test]
fn a_base_a_reply_and_a_fault_get_no_advice() {
    let base = event("OrderEvent");
    let paid = event("OrderPaid").implementing(&base);
    for consumed in [&base, &paid] {
        let system = catalog(&[&base, &paid]).with_consumer(handler("a::b", consumed));
        assert_eq!(system.validate().violations(), []);
    }

    let reply = ReplyEntry::new("Shop", "PriceQuoted", Schema::default());
    let ask = command("GetPrice").with_reply(reply);
    let system = catalog(&[&ask, &event("PriceQuoted")]).with_consumer(handler("a::b", &ask));
    assert_eq!(system.validate().violations(), []);

    let fault = MessageEntry::event("MassTransit", "Fault[[Shop:SendInvoice]]");
    assert_eq!(catalog(&[&fault]).validate().violations(), []);
}

#[test]
fn a_message_can_allow_advice_and_nothing_else() {
    let allowing = |id: &str| {
        let mut message = event("OrderMessage");
        message.allow.push(id.to_owned());
        catalog(&[&message])
    };
    assert_eq!(ids(&allowing("vague_name"), Advice), ["unconsumed-event"]);
    assert_eq!(ids(&allowing("unconsumed-event"), Advice), ["vague-name"]);
    assert_errors(&allowing("vague-name"), &[]);
    assert_errors(&allowing("vague"), &["unknown-advice"]);
    assert_errors(&allowing("no-consumer"), &["unknown-advice"]);
    assert_errors(
        &allowing("from-a-later-release").with_origin("other.json"),
        &[],
    );
}

#[test]
fn a_report_can_deny_and_allow_advice_but_not_allow_an_error() {
    let mut report = catalog(&[&event("OrderMessage")]).validate();
    report.deny(Rule::find("vague-name").unwrap());
    assert!(report.has_errors());
    Rule::all().iter().for_each(|rule| report.allow(rule));
    assert_eq!(report.violations(), []);

    let mut report = catalog(&[&command("Charge")]).validate();
    report.allow(Rule::find("no-consumer").unwrap());
    assert!(report.has_errors());
}
