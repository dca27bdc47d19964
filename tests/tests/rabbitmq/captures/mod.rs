//! Traffic that MassTransit and MyServiceBus sent, replayed at a real bus.

mod manual;
#[allow(unreachable_pub)]
mod service;
mod topology;
mod traffic;

use std::sync::{Arc, Mutex};

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};
use nimbus_core::{Bus, Retry};
use nimbus_tests::rabbitmq::Vhost;
use serde_json::Value;

use crate::support::*;

fn recorded(path: &str) -> Value {
    let path = format!("{}/wire/{path}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(&path).expect(&path)).unwrap()
}

/// One of MassTransit's by its name, or one of MyServiceBus's as `myservicebus/NAME`.
fn capture(name: &str) -> Value {
    let (peer, name) = name.split_once('/').unwrap_or((".", name));
    recorded(&format!("{peer}/envelopes/{name}"))
}

fn properties(capture: &Value) -> BasicProperties {
    let amqp = &capture["amqp"];
    let mut headers = FieldTable::default();
    for (name, header) in amqp["headers"].as_object().into_iter().flatten() {
        let value = &header["value"];
        let value = match header["tag"].as_str().unwrap() {
            "S" => AMQPValue::LongString(value.as_str().unwrap().into()),
            "I" => AMQPValue::LongInt(value.as_i64().unwrap().try_into().unwrap()),
            "l" => AMQPValue::LongLongInt(value.as_i64().unwrap()),
            tag => panic!("a header of type {tag}"),
        };
        headers.insert(name.as_str().into(), value);
    }
    let mut properties = BasicProperties::default().with_headers(headers);
    for (name, value) in amqp["properties"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, value)| !value.is_null())
    {
        let text = || value.as_str().unwrap().into();
        properties = match name.as_str() {
            "content_type" => properties.with_content_type(text()),
            "correlation_id" => properties.with_correlation_id(text()),
            "message_id" => properties.with_message_id(text()),
            "reply_to" => properties.with_reply_to(text()),
            "expiration" => properties.with_expiration(text()),
            "delivery_mode" => {
                properties.with_delivery_mode(value.as_u64().unwrap().try_into().unwrap())
            }
            other => panic!("the property {other}"),
        };
    }
    properties
}

/// The service on a virtual host of its own, and a peer beside it.
struct Shop {
    vhost: Vhost,
    bus: Bus,
    peer: Foreign,
    seen: Arc<Mutex<Vec<(String, String)>>>,
}

impl Shop {
    async fn open() -> Self {
        let (vhost, seen) = (vhost(), service::Seen::default());
        let shared = Arc::clone(&seen.0);
        let builder = Bus::builder()
            .transport(rabbit(&vhost))
            .retry(Retry::none())
            .request_timeout(PATIENCE)
            .state(seen);
        let bus = service::host_all(builder).start().await.unwrap();
        Self {
            peer: Foreign::connect(&vhost).await,
            vhost,
            bus,
            seen: shared,
        }
    }

    async fn replay(&self, name: &str) {
        self.send(&capture(name)).await;
    }

    /// Publishes a capture as it was, except that a request has not expired.
    async fn send(&self, capture: &Value) {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut body = text(&capture["bodyText"]);
        if let Some(expiry) = capture["body"]["expirationTime"].as_str() {
            body = body.replace(expiry, "2999-01-01T00:00:00Z");
        }
        let (exchange, key) = (
            text(&capture["amqp"]["exchange"]),
            text(&capture["amqp"]["routingKey"]),
        );
        self.peer
            .publish(&exchange, &key, body.as_bytes(), properties(capture))
            .await;
    }

    /// Waits for this many runs of handlers, and gives all that there were since the last call.
    async fn runs(&self, count: usize) -> Vec<(String, String)> {
        eventually(&format!("{count} handlers have run"), async || {
            self.seen.lock().unwrap().len() >= count
        })
        .await;
        let mut runs = std::mem::take(&mut *self.seen.lock().unwrap());
        runs.sort();
        runs
    }
}
