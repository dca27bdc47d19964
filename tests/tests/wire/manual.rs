//! `docs/wire.md` shows what the code really does.

use nimbus_core::__tooling::envelope::{Draft, encode_body, parse_time};
use nimbus_core::{Limits, payload};
use rust_decimal::Decimal;

use crate::support::{json, try_read, try_write};

const PAGE: &str = include_str!("../../../docs/wire.md");

#[payload]
#[derive(Debug, PartialEq)]
struct Line {
    order_id: String,
    amount: Decimal,
}

#[test]
fn the_envelope_is_a_real_one() {
    let (_, rest) = PAGE.split_once("```json").unwrap();
    let mut shown = json(rest.split_once("```").unwrap().0);
    let text = |key: &str| shown[key].as_str();
    let line = Line {
        order_id: "A-1".into(),
        amount: Decimal::new(1990, 2),
    };
    let draft = Draft {
        message_id: text("messageId").unwrap(),
        conversation_id: text("conversationId"),
        source_address: text("sourceAddress"),
        destination_address: text("destinationAddress"),
        message_types: &["urn:message:Shop.Billing:ChargePayment".into()],
        sent_time: parse_time(text("sentTime").unwrap()),
        session_key: Some("A-1"),
        ..Draft::default()
    };
    let limits = Limits::default();
    let bytes = draft
        .write(&encode_body(&line, &limits).unwrap(), &limits)
        .unwrap();
    let written = json(str::from_utf8(&bytes).unwrap());
    for differs in [
        "machineName",
        "processName",
        "processId",
        "assembly",
        "massTransitVersion",
        "operatingSystemVersion",
    ] {
        *shown["host"].get_mut(differs).unwrap() = written["host"][differs].clone();
    }
    assert_eq!(shown, written);
}

#[test]
fn the_errors_are_real_ones() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Parcel {
        lines: Vec<Line>,
        weight: Option<f64>,
    }
    let unreadable = |line: &str| {
        try_read::<Parcel>(&format!(r#"{{"lines":[{line}]}}"#))
            .unwrap_err()
            .to_string()
    };
    for error in [
        unreadable(r#"{"amount":1}"#),
        unreadable(r#"{"orderID":"a","order_id":"a"}"#),
        unreadable(r#"{"orderId":"a","amount":1e-30}"#),
        try_write(&Parcel {
            lines: vec![],
            weight: Some(f64::NAN),
        })
        .unwrap_err()
        .to_string(),
    ] {
        assert!(PAGE.contains(&error), "docs/wire.md lacks: {error}");
    }
}
