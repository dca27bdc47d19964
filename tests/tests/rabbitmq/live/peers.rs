//! What MassTransit and plain AMQP clients send, and what they get back.

use lapin::BasicProperties;
use lapin::message::Delivery;
use lapin::types::{AMQPValue, FieldTable};
use nimbus_core::{Envelope, SendOptions};

use super::*;
use crate::odd_frames::{BINARY_CORRELATION_ID, Raw};

fn envelope(contract: &str, message: Value) -> Value {
    json!({ "messageType": [format!("urn:message:Live:{contract}")], "message": message })
}

fn with_headers(headers: &[(&str, &str)]) -> BasicProperties {
    let mut table = FieldTable::default();
    for &(name, value) in headers {
        table.insert(name.into(), AMQPValue::LongString(value.into()));
    }
    BasicProperties::default().with_headers(table)
}

fn header(delivery: &Delivery, name: &str) -> Option<String> {
    let value = delivery.properties.headers().as_ref()?.inner().get(name)?;
    Some(value.as_long_string()?.to_string())
}

impl Site {
    async fn publish(&self, contract: &str, body: &Value, properties: BasicProperties) {
        let (exchange, body) = (format!("Live:{contract}"), body.to_string());
        (self
            .peer
            .publish(&exchange, "", body.as_bytes(), properties))
        .await;
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn what_a_masstransit_consumer_copied_from_an_earlier_message_is_not_believed() {
    const STALE: &str = "00-11111111111111111111111111111111-1111111111111111-01";
    const FRESH: &str = "00-22222222222222222222222222222222-2222222222222222-01";
    let site = Site::new().await;
    let builder = site.builder(true).await.host::<Courier>();
    let _bus = builder.start().await.unwrap();
    site.peer.subscribe("tap", "Live:Packed").await;
    for (order, inherited, fails) in [("A", "B", true), ("A", "C", false), ("B", "A", false)] {
        let headers = [
            ("Nimbus-Session-Key", inherited),
            ("traceparent", STALE),
            ("MT-Activity-Id", FRESH),
        ];
        let mut ship = envelope("Ship", json!({ "orderId": order, "fails": fails }));
        ship["sourceAddress"] = "rabbitmq://localhost/storefront".into();
        ship["host"] = json!({ "massTransitVersion": "8.5.8.0" });
        ship["headers"] = Value::from_iter(headers);
        site.publish("Ship", &ship, with_headers(&headers)).await;
    }
    for (status, order) in [
        (Status::Failed, "A"),
        (Status::Deferred, "A"),
        (Status::Completed, "B"),
    ] {
        assert_eq!(site.sessions(status, 1).await, [order], "{status}");
    }
    assert_eq!(site.runs(), ["ship B"]);
    let follow_up = site.peer.get("tap").await;
    assert_eq!(header(&follow_up, "traceparent").as_deref(), Some(FRESH));
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_message_with_an_unreadable_frame_is_set_aside_and_the_next_one_runs() {
    for is_durable in [false, true] {
        let site = Site::new().await;
        let bus = site.depot(is_durable).await;
        let odd = envelope("Weigh", json!({ "grams": 1 })).to_string();
        Raw::connect(&site.vhost).publish("Live:Weigh", b"", BINARY_CORRELATION_ID, odd.as_bytes());
        bus.request(Weigh { grams: 2 }).await.unwrap();
        if is_durable {
            site.sessions(Status::DeadLettered, 1).await;
        } else {
            let kept = site.peer.get("depot_error").await;
            assert_eq!(kept.data, odd.as_bytes());
            let reason = header(&kept, "MT-Fault-Message").unwrap();
            assert_mentions(&reason, &["`correlation_id` is not UTF-8"]);
        }
        assert_eq!(site.runs(), ["weigh 2"]);
        assert_eq!(bus.health(), Health::Healthy);
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn replies_and_faults_echo_the_correlation_id_and_a_failed_message_keeps_its_properties() {
    let site = Site::new().await;
    let _bus = site.depot(false).await;
    site.peer.queue("answers").await;
    site.peer.queue("faults").await;
    for (grams, address, queue, urn) in [
        (1, "responseAddress", "answers", "urn:message:Live:Weight"),
        (-1, "responseAddress", "answers", "Fault"),
        (-2, "faultAddress", "faults", "Fault"),
    ] {
        let (mut weigh, id) = (
            envelope("Weigh", json!({ "grams": grams })),
            format!("call {grams}"),
        );
        weigh["requestId"] = "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9".into();
        weigh[address] = format!("queue:{queue}").into();
        let properties = BasicProperties::default()
            .with_correlation_id(id.as_str().into())
            .with_priority(3)
            .with_app_id("scale".into());
        site.publish("Weigh", &weigh, properties).await;
        let answer = site.peer.get(queue).await;
        assert_eq!(
            answer.properties.correlation_id(),
            &Some(id.as_str().into())
        );
        let answer = Envelope::from_slice(&answer.data).unwrap();
        assert_mentions(answer.message_types().next().unwrap(), &[urn]);
    }
    let kept = site.peer.get("depot_error").await.properties;
    assert_eq!(
        (kept.priority(), kept.app_id()),
        (&Some(3), &Some("scale".into()))
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_brokers_headers_of_a_raw_message_do_not_flow_on() {
    let site = Site::new().await;
    let _bus = site.depot(false).await;
    site.peer.subscribe("tap", "Live:Packed").await;
    let headers = with_headers(&[
        ("MT-MessageType", "urn:message:Live:Pack"),
        ("x-delay", "5000"),
        ("x-first-death-queue", "waiting"),
        ("x-tenant", "acme"),
    ]);
    site.publish("Pack", &json!({ "parcel": 1 }), headers).await;
    let follow_up = site.peer.get("tap").await;
    let beside = follow_up.properties.headers().iter().flatten();
    assert_eq!(
        Vec::from_iter(beside.map(|(name, _)| name.as_str())),
        ["x-tenant"]
    );
    let envelope = Envelope::from_slice(&follow_up.data).unwrap();
    assert_eq!(Vec::from_iter(envelope.headers().keys()), ["x-tenant"]);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_broker_drops_an_expired_message_only_for_an_external_endpoint() {
    let site = Site::new().await;
    let bus = site.depot(false).await;
    let error = bus.send(Remind).await.unwrap_err();
    assert_mentions(&error.to_string(), &["`Live:Remind`", "`--external`"]);

    site.peer.subscribe("legacy", "Live:Remind").await;
    site.peer.subscribe("tap", "Live:Packed").await;
    let lasting = |millis| SendOptions::new().time_to_live(Duration::from_millis(millis));
    for millis in [0, 200, 600_000] {
        bus.send_with(Remind, lasting(millis)).await.unwrap();
    }
    (bus.publish_with(Packed { parcel: 1 }, lasting(200)).await).unwrap();
    tokio::time::sleep(Duration::from_millis(300)).await;
    let left = site.peer.get("legacy").await.properties;
    let left: u64 = left
        .expiration()
        .as_ref()
        .unwrap()
        .as_str()
        .parse()
        .unwrap();
    assert!((500_000..=600_000).contains(&left), "{left}");
    assert_eq!(site.peer.get("tap").await.properties.expiration(), &None);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_raw_reply_of_a_requests_second_type_is_read() {
    let site = Site::new().await;
    let bus = site.depot(false).await;
    site.peer.subscribe("legacy", "Live:Locate").await;
    let answering = async {
        let request = Envelope::from_slice(&site.peer.get("legacy").await.data).unwrap();
        let address = request.response_address().unwrap();
        let exchange = address.rsplit(['/', '?']).nth(1).unwrap();
        let headers = with_headers(&[
            ("MT-MessageType", "urn:message:Live:Lost"),
            ("RequestId", request.request_id().unwrap()),
        ]);
        (site.peer.publish(exchange, "", br#"{"days":3}"#, headers)).await;
    };
    let (reply, ()) = tokio::join!(bus.request(Locate), answering);
    assert!(matches!(reply, Ok(Whereabouts::Lost(Lost { days: 3 }))));
}
