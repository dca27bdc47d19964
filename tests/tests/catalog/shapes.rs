//! The rules that read schemas, on real types. This is the only module here with attributes.

use nimbus_core::{
    catalog::{Catalog, Report},
    command, event, payload,
};

#[event]
struct Ordered {
    #[session_key]
    order_id: String,
    note: Option<String>,
}

#[event(implements(Ordered))]
struct Fitting {
    order_id: String,
    total: u32,
}

#[event(implements(Ordered))]
struct Lacking {
    id: String,
}

#[event(implements(Ordered))]
struct Retyped {
    order_id: Vec<String>,
}

/// Its direct base has no `note`, but the base of that has.
#[event(implements(Fitting))]
struct Grandchild {
    order_id: String,
    total: u32,
    note: bool,
}

#[payload]
struct OrderId(String);

#[payload]
struct Address {
    street: String,
}

#[event]
struct ByNewtype {
    #[session_key]
    id: Option<OrderId>,
}

#[event]
struct ByObject {
    #[session_key]
    address: Address,
}

#[event]
struct OfCustomer {
    #[session_key]
    customer_id: u64,
}

#[event(implements(Ordered, OfCustomer))]
struct TwoKeys {
    order_id: String,
    customer_id: u64,
}

#[event(implements(Ordered, OfCustomer))]
struct OwnKey {
    #[session_key]
    order_id: String,
    customer_id: u64,
}

#[event(implements(Ordered, Fitting))]
struct SameKeyTwice {
    order_id: String,
    total: u32,
}

#[payload(name = "Answer")]
struct Price {
    cents: u64,
}

#[payload(name = "answer")]
struct Stock {
    count: u32,
}

#[command(reply = Price)]
struct GetPrice;

#[command(reply = Stock)]
struct GetStock;

#[command(reply = Fitting)]
struct GetFitting;

#[command(reply = Fitting)]
struct GetFittingAgain;

#[payload(name = "OwnKey")]
struct Impostor;

#[command(reply = Impostor)]
struct GetImpostor;

fn report() -> Report {
    Catalog::collect().validate_partial()
}

fn messages(rule: &str) -> Vec<String> {
    let report = report();
    let found = report.violations().iter().filter(|each| each.rule == rule);
    found.map(|each| each.message.clone()).collect()
}

#[test]
fn unreadable_base() {
    let expected = ["Grandchild", "Lacking", "Retyped"]
        .map(|child| format!("`{child}` implements `Ordered`, which cannot read its body"));
    assert_eq!(messages("unreadable-base"), expected);
    assert!(
        report()
            .to_string()
            .contains("`orderId` is required, but never written")
    );
}

#[test]
fn invalid_session_key() {
    assert_eq!(
        messages("invalid-session-key"),
        ["the session key `address` of `ByObject` is an object"]
    );
}

#[test]
fn ambiguous_session_key() {
    assert_eq!(
        messages("ambiguous-session-key"),
        ["`TwoKeys` inherits different session keys"]
    );
}

#[test]
fn reply_clash() {
    assert_eq!(
        messages("reply-clash"),
        ["Answer", "OwnKey"].map(|name| format!(
            "different types have the reply's URN `urn:message:Nimbus.Tests:{name}`"
        ))
    );
}
