//! Replies in raw JSON, and requests with several types of reply.

use nimbus_core::testing::Harness;
use nimbus_core::{Bus, Error, command, consumes, endpoint, payload};
use serde_json::json;

use crate::support::{Broker, Captured};

#[payload(namespace = "Lab")]
#[derive(Debug, PartialEq)]
struct Stock {
    sku: String,
    count: u32,
}

#[payload(namespace = "Lab")]
#[derive(Debug, PartialEq)]
struct OutOfStock {
    reason: String,
}

/// Every body fits it, so only its URN can tell it from the others.
#[payload(namespace = "Lab")]
#[derive(Debug, PartialEq)]
struct Unlisted;

#[payload(replies)]
#[derive(Debug, PartialEq)]
enum Availability {
    Unlisted(Unlisted),
    InStock(Stock),
    #[cfg(any())]
    Reserved(NotInThisBuild),
    Gone(OutOfStock),
}

#[command(namespace = "Lab", reply = Availability)]
struct CheckStock;

#[command(namespace = "Lab", reply = Stock)]
struct CountStock;

#[command(namespace = "Lab", reply = Availability)]
struct CheckShelf {
    count: u32,
}

#[endpoint(external, consumes(CheckStock, CountStock))]
struct Warehouse;

#[endpoint]
struct Shelves;

#[consumes(CheckShelf, endpoint = Shelves)]
async fn check(ask: CheckShelf) -> Availability {
    match ask.count {
        0 => gone(),
        count => in_stock(count),
    }
}

fn gone() -> Availability {
    let reason = "discontinued".into();
    Availability::Gone(OutOfStock { reason })
}

fn in_stock(count: u32) -> Availability {
    let sku = "k".into();
    Availability::InStock(Stock { sku, count })
}

async fn bus_on(broker: &Broker) -> Bus {
    let builder = Bus::builder().transport(broker.clone()).host::<Shelves>();
    builder.start().await.unwrap()
}

fn answering_raw(reply: Captured) -> Broker {
    Broker::answering(move |request| {
        (reply.clone()).with_header("RequestId", request.request_id().unwrap())
    })
}

#[tokio::test(start_paused = true)]
async fn a_raw_reply_is_read() {
    let bus = bus_on(&answering_raw(Captured::live("raw-reply", 1))).await;
    assert_eq!(bus.request(CountStock).await.unwrap().count, 3);
    assert_eq!(bus.request(CheckStock).await.unwrap(), in_stock(3));
}

#[tokio::test(start_paused = true)]
async fn a_raw_fault_is_read_though_it_has_a_message_as_an_envelope_does() {
    let urns = "urn:message:MassTransit:Fault[[Lab:CountStock]];urn:message:MassTransit:Fault";
    let mut fault = Captured::live("raw-reply", 1).with_header("MT-MessageType", urns);
    fault.body = json!({ "exceptions": [{ "message": "no scanner" }], "message": {} });
    let bus = bus_on(&answering_raw(fault)).await;
    let error = bus.request(CountStock).await.unwrap_err();
    assert!(
        matches!(&error, Error::Faulted { reason, .. } if reason == "no scanner"),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_takes_any_of_its_replies_and_says_so() {
    let broker = Broker::answering(|request| {
        let mut reply = Captured::live("second-response-type", 1);
        reply.body["requestId"] = request.request_id().into();
        reply
    });
    let bus = bus_on(&broker).await;
    assert_eq!(bus.request(CheckStock).await.unwrap(), gone());
    let accepted = ["Unlisted", "Stock", "OutOfStock"].map(|it| format!("urn:message:Lab:{it}"));
    let (request, _) = &broker.take_sent()[0];
    assert_eq!(
        request.header("MT-Request-AcceptType"),
        Some(&json!(accepted))
    );

    let error = bus.request(CountStock).await.unwrap_err().to_string();
    assert!(
        error.contains("Lab:OutOfStock") && error.contains("#[payload(replies)]"),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_handler_answers_with_what_its_variant_holds() {
    let broker = Broker::default();
    let bus = bus_on(&broker).await;
    for (count, expected, name, body) in [
        (0, gone(), "OutOfStock", r#"{"reason":"discontinued"}"#),
        (2, in_stock(2), "Stock", r#"{"sku":"k","count":2}"#),
    ] {
        assert_eq!(bus.request(CheckShelf { count }).await.unwrap(), expected);
        let (reply, _) = &broker.take_sent()[1];
        assert!(
            reply
                .message_types()
                .eq([format!("urn:message:Lab:{name}")])
        );
        assert_eq!(reply.body(), body.as_bytes());
    }
}

#[tokio::test(start_paused = true)]
async fn the_harness_stubs_any_of_the_replies() {
    let harness = Harness::start(Bus::builder().host::<Shelves>())
        .await
        .unwrap();
    harness.stub_reply(|_: CheckStock| Ok(gone()));
    assert_eq!(harness.bus().request(CheckStock).await.unwrap(), gone());
}
