//! The captures reach the handlers, and what goes back looks like the captured answers.

use std::collections::BTreeSet;

use futures_util::StreamExt;
use lapin::message::Delivery;
use lapin::options::BasicConsumeOptions;
use lapin::types::AMQPValue;
use serde_json::Value;

use super::service::CheckOrderStatus;
use super::{Shop, capture, properties};
use crate::support::*;

const ORDER: &str = "11111111-2222-3333-4444-555555555555";

fn header(message: &Delivery, name: &str) -> Option<AMQPValue> {
    message
        .properties
        .headers()
        .as_ref()?
        .inner()
        .get(name)
        .cloned()
}

/// Compares a message of ours with the one that MassTransit sent in its place.
#[track_caller]
fn assert_like(ours: &Delivery, trigger: &str, name: &str, envelope_keys: &[&str]) {
    let (theirs, body) = (
        capture(name),
        serde_json::from_slice::<Value>(&ours.data).unwrap(),
    );
    assert_eq!(ours.exchange.as_str(), theirs["amqp"]["exchange"], "{name}");
    for key in ["messageType"].iter().chain(envelope_keys) {
        assert_eq!(body[key], theirs["body"][key], "{name}: {key}");
    }
    let (given, expected) = (&ours.properties, properties(&theirs));
    assert_eq!(given.content_type(), expected.content_type(), "{name}");
    assert_eq!(given.delivery_mode(), expected.delivery_mode(), "{name}");
    // Unlike MassTransit, an answer echoes the broker's correlation id, for plain AMQP clients.
    let correlated = match trigger.starts_with("request") {
        true => &properties(&capture(trigger)),
        false => &expected,
    };
    assert_eq!(
        given.correlation_id(),
        correlated.correlation_id(),
        "{name}"
    );
    assert_eq!(
        given.message_id().as_ref().unwrap().as_str(),
        body["messageId"],
        "{name}"
    );
    assert_eq!(
        header(ours, "tenant").as_ref(),
        expected.headers().as_ref().unwrap().inner().get("tenant"),
        "{name}"
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn each_capture_reaches_the_handlers_of_its_queues() {
    let shop = Shop::open().await;
    let charged = [("ChargeCard", ORDER), ("fault-watcher", ORDER)];
    let checked = [("CheckOrderStatus", ORDER)];
    let cases: &[(&str, &[(&str, &str)])] = &[
        ("publish-plain", &[("OrderSubmitted", "Ada")]),
        ("publish-polymorphic", &[("OrderAudit", "ada")]),
        ("raw-json-polymorphic", &[("OrderAudit", "ada")]),
        ("send-directed", &[("SubmitOrder", "A-1")]),
        ("chain-1-trigger", &[("PlaceOrder", ORDER)]),
        ("trace-1-publish", &[("TracedCommand", "1")]),
        ("override-both", &[("overridden", "1")]),
        ("request", &checked),
        ("request-faulting", &checked),
        ("request-direct-reply-to", &checked),
        ("fault-1-trigger", &charged),
        ("fault-address-1-trigger", &charged),
        (
            "fault-polymorphic-1-trigger",
            &[
                ("OrderAudit", "ada"),
                ("OrderLost", "ada"),
                ("fault-watcher", ORDER),
            ],
        ),
        ("fault-2-published", &charged[1..]),
        ("fault-address-2-sent", &charged[1..]),
        ("fault-polymorphic-2-published", &charged[1..]),
        ("myservicebus/publish-plain", &[("OrderSubmitted", "Ada")]),
        ("myservicebus/request", &checked),
        ("myservicebus/fault-1-trigger", &charged),
    ];
    for (name, expected) in cases {
        shop.replay(name).await;
        let runs = shop.runs(expected.len()).await;
        assert_eq!(
            Vec::from_iter(runs.iter().map(|(endpoint, value)| (&**endpoint, &**value))),
            *expected,
            "{name}"
        );
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn what_a_handler_sends_looks_as_masstransits_did() {
    let shop = Shop::open().await;
    let cases: &[(&str, &str, &[&str])] = &[
        (
            "chain-1-trigger",
            "chain-2-consumer-publish",
            &["message", "conversationId", "initiatorId"],
        ),
        (
            "request",
            "response",
            &[
                "message",
                "requestId",
                "conversationId",
                "destinationAddress",
            ],
        ),
        (
            "request-faulting",
            "request-fault",
            &["requestId", "destinationAddress"],
        ),
        ("fault-1-trigger", "fault-2-published", &["conversationId"]),
        (
            "fault-address-1-trigger",
            "fault-address-2-sent",
            &["conversationId"],
        ),
        (
            "fault-polymorphic-1-trigger",
            "fault-polymorphic-2-published",
            &["conversationId"],
        ),
        ("trace-1-publish", "trace-2-consumer-publish", &["message"]),
    ];
    for (trigger, answer, keys) in cases {
        shop.peer
            .subscribe(
                answer,
                capture(answer)["amqp"]["exchange"].as_str().unwrap(),
            )
            .await;
        shop.replay(trigger).await;
        let ours = shop.peer.get(answer).await;
        assert_like(&ours, trigger, answer, keys);
        if trigger.starts_with("trace") {
            let activity = header(&ours, "MT-Activity-Id").unwrap();
            assert_mentions(
                &activity.as_long_string().unwrap().to_string(),
                &["00-eb4ad2c07fb5eea17c44c5"],
            );
            assert_eq!(header(&ours, "traceparent"), Some(activity));
        }
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn failed_and_unknown_messages_are_moved_whole_with_masstransits_headers() {
    let shop = Shop::open().await;
    for (trigger, moved) in [
        ("fault-1-trigger", "error-queue"),
        ("skipped-1-trigger", "skipped-queue"),
    ] {
        shop.replay(trigger).await;
        let theirs = capture(moved);
        let ours = shop
            .peer
            .get(theirs["amqp"]["exchange"].as_str().unwrap())
            .await;
        assert_like(&ours, trigger, moved, &[]);
        assert_eq!(ours.data, theirs["bodyText"].as_str().unwrap().as_bytes());
        let expected = properties(&theirs).headers().clone().unwrap();
        let lacking: BTreeSet<_> = expected
            .inner()
            .keys()
            .filter(|name| header(&ours, name.as_str()).is_none())
            .collect();
        assert_eq!(lacking, [].into(), "{moved}");
        assert_eq!(
            header(&ours, "MT-Reason").as_ref(),
            expected.inner().get("MT-Reason")
        );
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn requests_are_answered_in_every_peers_way() {
    let shop = Shop::open().await;
    let status = |reply: &Delivery| {
        serde_json::from_slice::<Value>(&reply.data).unwrap()["message"]["status"].clone()
    };

    shop.peer
        .subscribe(
            "mine",
            capture("myservicebus/response")["amqp"]["exchange"]
                .as_str()
                .unwrap(),
        )
        .await;
    shop.replay("myservicebus/request").await;
    assert_eq!(status(&shop.peer.get("mine").await), "Shipped");

    let options = BasicConsumeOptions {
        no_ack: true,
        ..Default::default()
    };
    let replies = shop.peer.0.basic_consume(
        "amq.rabbitmq.reply-to".into(),
        "".into(),
        options,
        Default::default(),
    );
    let mut replies = replies.await.unwrap();
    let mut direct = capture("request-direct-reply-to");
    // As it left the client. The broker adds the rest.
    direct["amqp"]["properties"]["reply_to"] = "amq.rabbitmq.reply-to".into();
    shop.send(&direct).await;
    let reply = tokio::time::timeout(PATIENCE, replies.next())
        .await
        .unwrap()
        .unwrap()
        .unwrap();
    assert_like(
        &reply,
        "request-direct-reply-to",
        "response-direct-reply-to",
        &["message", "requestId"],
    );

    let ask = |fail| {
        shop.bus.request(CheckOrderStatus {
            order_id: ORDER.to_owned(),
            fail,
        })
    };
    assert_eq!(ask(false).await.unwrap().status, "Shipped");
    assert_mentions(
        &ask(true).await.err().unwrap().to_string(),
        &["Order not found"],
    );
}
