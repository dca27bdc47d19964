//! Confirms, returns, and messages that the broker will not take.

use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldArray, FieldTable};
use nimbus_core::topology::Topic;
use nimbus_core::transport::{Destination, Health, Outgoing, Transport, TransportError};
use serde_json::json;

use crate::support::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs RabbitMQ"]
async fn among_many_sends_exactly_the_unrouted_ones_fail_and_the_rest_keep_their_order() {
    let catalog = billing().with_message(refund()).with_message(paid());
    let service = Service::start(rabbit(&vhost()), &catalog).await;
    let messages = [charge(), paid(), refund(), paid()];
    let outcomes =
        join_all((0..2000).map(|number| service.send(&messages[number % 4], number))).await;
    let mut inbox = service.receive("billing", 200).await;
    for (number, outcome) in outcomes.into_iter().enumerate() {
        match (number % 4, outcome) {
            (0, Ok(())) => assert_eq!(inbox.take().await, number.to_string()),
            (1 | 3, Ok(())) => {}
            (2, Err(TransportError::Unrouted { topic })) => assert_eq!(topic, "Shop:Refund"),
            (_, outcome) => panic!("message {number}: {outcome:?}"),
        }
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_message_over_the_brokers_limit_fails_alone() {
    let service = Service::start(rabbit(&vhost()), &billing()).await;
    let command = charge();
    let bodies = ["before".to_owned(), "x".repeat(9 << 20), "after".to_owned()];
    let outcomes = join_all(bodies.iter().map(|body| service.send(&command, body))).await;
    let [Ok(()), Err(TransportError::Refused(why)), Ok(())] = &outcomes[..] else {
        panic!("{outcomes:?}")
    };
    assert_mentions(&why.to_string(), &["`Shop:Charge`", "is larger than"]);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn properties_that_amqp_cannot_carry_do_not_stop_the_message() {
    let service = Service::start(rabbit(&vhost()), &billing()).await;
    let mut message = service.message(&charge(), "odd");
    message.properties.correlation_id = Some("c".repeat(300));
    message.properties.headers = [
        ("CC", "a string, where the broker wants a list".to_owned()),
        ("x-death", "likewise".to_owned()),
        (&*"n".repeat(300), "long name".to_owned()),
        ("nul\0", "in the name".to_owned()),
        ("trace", "é".repeat(200_000)),
        ("tenant", "acme".to_owned()),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    service.transport.send(message).await.unwrap();
    let headers = service
        .receive("billing", 1)
        .await
        .next()
        .await
        .properties
        .headers;
    assert_eq!(
        headers,
        [
            ("tenant".into(), "acme".into()),
            ("trace".into(), "é".repeat(50_000))
        ]
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_foreign_message_keeps_its_properties_and_typed_headers_in_the_error_queue() {
    let vhost = vhost();
    let (service, foreign) = (
        Service::start(rabbit(&vhost), &billing()).await,
        Foreign::connect(&vhost).await,
    );
    let mut headers = FieldTable::default();
    headers.insert(
        "a-long".into(),
        AMQPValue::LongLongInt(9_007_199_254_740_993),
    );
    headers.insert(
        "a-list".into(),
        FieldArray::from(vec![true.into(), AMQPValue::Timestamp(7)]).into(),
    );
    headers.insert("not-text".into(), AMQPValue::LongString([0xff, 0].into()));
    let lasting = BasicProperties::default()
        .with_content_type("text/plain".into())
        .with_content_encoding("gzip".into())
        .with_priority(7)
        .with_timestamp(1_700_000_000)
        .with_type("charge".into())
        .with_app_id("storefront".into());
    let sent = lasting.clone().with_expiration("600000".into());
    foreign
        .publish("Shop:Charge", "", b"{", sent.with_headers(headers.clone()))
        .await;

    let delivery = service.receive("billing", 1).await.next().await;
    let mut aside = Outgoing::new(Destination::Error("billing".into()), delivery.bytes);
    aside.properties = delivery.properties;
    aside
        .properties
        .headers
        .push(("MT-Fault-RetryCount".into(), "2".into()));
    service.transport.send(aside).await.unwrap();

    let kept = foreign.get("billing_error").await;
    headers.insert("MT-Fault-RetryCount".into(), AMQPValue::LongInt(2));
    let expected = lasting.with_delivery_mode(2);
    assert_eq!(
        (&kept.data[..], kept.properties),
        (&b"{"[..], expected.with_headers(headers))
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn what_somebody_deletes_is_declared_again() {
    let vhost = vhost();
    let catalog = billing().with_message(paid());
    let (service, foreign) = (
        Service::start(rabbit(&vhost), &catalog).await,
        Foreign::connect(&vhost).await,
    );
    let mut inbox = service.receive("billing", 1).await;
    let whole = vhost.topology();

    foreign
        .0
        .exchange_delete("Shop:OrderPaid".into(), Default::default())
        .await
        .unwrap();
    let (event, command) = (paid(), charge());
    try_join_all([
        service.send(&event, "event"),
        service.send(&command, "beside it"),
    ])
    .await
    .unwrap();
    assert_eq!(inbox.take().await, "beside it");

    let aside = || {
        service.transport.send(Outgoing::new(
            Destination::Skipped("billing".into()),
            "kept".into(),
        ))
    };
    aside().await.unwrap();
    foreign
        .0
        .queue_delete("billing_skipped".into(), Default::default())
        .await
        .unwrap();
    aside().await.unwrap();
    assert_eq!(foreign.get("billing_skipped").await.data, b"kept");

    foreign
        .0
        .queue_delete("billing".into(), Default::default())
        .await
        .unwrap();
    eventually("the queue is back", async || {
        service.send(&command, "again").await.is_ok()
    })
    .await;
    assert_eq!(inbox.take().await, "again");
    eventually("all is as it was", async || vhost.topology() == whole).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_fault_whose_name_is_too_long_still_reaches_its_bases() {
    let vhost = vhost();
    let (service, foreign) = (
        Service::start(rabbit(&vhost), &billing()).await,
        Foreign::connect(&vhost).await,
    );
    foreign.subscribe("watcher", "MassTransit:Fault").await;
    let mut topic = Topic::default();
    topic.name = format!("MassTransit:Fault--Shop:{}--", "Long".repeat(60));
    topic.bases = vec!["MassTransit:Fault".to_owned()];
    service
        .transport
        .send(Outgoing::new(
            Destination::Topic(Arc::new(topic)),
            "fault".into(),
        ))
        .await
        .unwrap();
    assert_eq!(foreign.get("watcher").await.data, b"fault");
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_full_queue_fails_a_message_once_and_shows_in_health_while_others_flow() {
    let vhost = vhost();
    let definition = json!({ "max-length": 1, "overflow": "reject-publish" });
    let policy = json!({ "pattern": "^full$", "apply-to": "queues", "definition": definition });
    vhost.api("PUT", "policies/{vhost}/full", &policy);
    let catalog = catalog(&[("billing", charge()), ("full", paid()), ("mail", paid())]);
    let (service, foreign) = (
        Service::start(rabbit(&vhost), &catalog).await,
        Foreign::connect(&vhost).await,
    );
    service.send(&paid(), "fills it").await.unwrap();
    let error = service.send(&paid(), "too many").await.unwrap_err();
    assert_mentions(&error.to_string(), &["`Shop:OrderPaid`", "it is full"]);
    service.send(&charge(), "unrelated").await.unwrap();
    service.degraded("`Shop:OrderPaid`").await;
    assert_eq!(foreign.length("mail").await, 2);

    foreign.get("full").await;
    service.send(&paid(), "fits").await.unwrap();
    assert_eq!(service.transport.health(), Health::Healthy);
}
