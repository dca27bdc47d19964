//! Catalogs built by hand, and two ways to the broker: our transport, and a plain client.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use lapin::options::{BasicGetOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::FieldTable;
use lapin::{BasicProperties, Channel, Connection, ExchangeKind};
use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry};
use nimbus_core::topology::Topology;
use nimbus_core::transport::{
    Delivery, Destination, Health, Outgoing, Receiver, Transport, TransportError,
};
use nimbus_rabbitmq::{Plan, RabbitMq};
use nimbus_tests::rabbitmq::{Node, Vhost};

pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn vhost() -> Vhost {
    Node::shared().vhost()
}

pub fn rabbit(vhost: &Vhost) -> RabbitMq {
    RabbitMq::new(vhost.url()).timeout(PATIENCE)
}

pub fn managed(vhost: &Vhost) -> RabbitMq {
    rabbit(vhost).management(vhost.management_url())
}

/// It makes its thorough check about once a second.
pub fn watchful(transport: RabbitMq) -> RabbitMq {
    transport.check_every(Duration::from_millis(80))
}

pub fn subscriptions(vhost: &Vhost) -> Vec<String> {
    let lines = vhost.topology().into_iter();
    lines
        .filter(|line| line.starts_with("binding Shop:"))
        .collect()
}

pub fn ids(plan: &Plan) -> Vec<&str> {
    plan.findings.iter().map(|finding| finding.id).collect()
}

pub fn charge() -> MessageEntry {
    MessageEntry::command("Shop", "Charge")
}

pub fn refund() -> MessageEntry {
    MessageEntry::command("Shop", "Refund")
}

pub fn paid() -> MessageEntry {
    MessageEntry::event("Shop", "OrderPaid")
}

pub fn keyed(mut message: MessageEntry) -> MessageEntry {
    message.session_key = Some("orderId".to_owned());
    message
}

/// A catalog in which each endpoint consumes a message.
pub fn catalog(handlers: &[(&str, MessageEntry)]) -> Catalog {
    let mut catalog = Catalog::new();
    for (index, (endpoint, message)) in handlers.iter().enumerate() {
        if catalog
            .endpoints
            .iter()
            .all(|known| known.name != *endpoint)
        {
            catalog = catalog.with_endpoint(EndpointEntry::new(*endpoint));
        }
        if !catalog.messages.contains(message) {
            catalog = catalog.with_message(message.clone());
        }
        catalog = catalog.with_consumer(
            ConsumerEntry::new(format!("handler{index}"), *endpoint).consuming(message),
        );
    }
    catalog
}

/// The same, with the first handler `draining`.
pub fn draining(handlers: &[(&str, MessageEntry)]) -> Catalog {
    let mut catalog = catalog(handlers);
    catalog.consumers[0].draining = true;
    catalog
}

pub fn billing() -> Catalog {
    catalog(&[("billing", charge())])
}

/// A started transport, as a bus with that catalog would have it.
pub struct Service {
    pub transport: RabbitMq,
    topology: Topology,
}

impl Service {
    pub async fn try_start(transport: RabbitMq, catalog: &Catalog) -> Result<Self, TransportError> {
        let topology = Topology::plan(catalog);
        transport.start(&topology).await?;
        Ok(Self {
            transport,
            topology,
        })
    }

    pub async fn start(transport: RabbitMq, catalog: &Catalog) -> Self {
        Self::try_start(transport, catalog).await.unwrap()
    }

    /// The text of a start-up error that trying again would not help with.
    pub async fn refusal(transport: RabbitMq, catalog: &Catalog) -> String {
        match Self::try_start(transport, catalog).await.map(drop) {
            Err(TransportError::Refused(why)) => why.to_string(),
            other => panic!("expected a refusal, got {other:?}"),
        }
    }

    pub fn message(&self, to: &MessageEntry, body: impl ToString) -> Outgoing {
        let topic = self
            .topology
            .topics
            .iter()
            .find(|topic| topic.name == to.topic)
            .unwrap();
        Outgoing::new(
            Destination::Topic(Arc::new(topic.clone())),
            body.to_string().into(),
        )
    }

    pub async fn send(&self, to: &MessageEntry, body: impl ToString) -> Result<(), TransportError> {
        self.transport.send(self.message(to, body)).await
    }

    /// Waits for bad health that mentions this, and gives the reason.
    pub async fn degraded(&self, part: &str) -> String {
        let mut reason = String::new();
        eventually(&format!("health mentions {part:?}"), async || {
            if let Health::Degraded(why) = self.transport.health() {
                reason = why;
            }
            reason.contains(part)
        })
        .await;
        reason
    }

    pub async fn healthy(&self) {
        eventually("health is good", async || {
            self.transport.health() == Health::Healthy
        })
        .await;
    }

    pub async fn receive(&self, queue: &str, prefetch: u16) -> Inbox {
        Inbox(self.transport.receive(queue, prefetch).await.unwrap())
    }
}

pub struct Inbox(pub Box<dyn Receiver>);

impl Inbox {
    pub async fn next(&mut self) -> Delivery {
        let next = poll_fn(|context| self.0.poll_next(context));
        tokio::time::timeout(PATIENCE, next)
            .await
            .expect("a delivery")
            .expect("an open transport")
    }

    /// Acknowledges the next delivery, and gives its body.
    pub async fn take(&mut self) -> String {
        let delivery = self.next().await;
        let text = body(&delivery);
        delivery.receipt.acknowledge();
        text
    }
}

pub fn body(delivery: &Delivery) -> String {
    String::from_utf8(delivery.bytes.to_vec()).unwrap()
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = tokio::time::Instant::now() + PATIENCE;
    while !holds().await {
        assert!(
            tokio::time::Instant::now() < deadline,
            "still waiting until {what}"
        );
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

/// Asserts that the manual shows this output, however its lines are wrapped.
#[track_caller]
pub fn assert_documented(output: &str) {
    let flat = |text: &str| {
        text.replace("\\\n", "")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let manual = flat(include_str!("../../../docs/rabbitmq.md"));
    assert!(
        manual.contains(&flat(output)),
        "docs/rabbitmq.md does not show:\n{output}"
    );
}

/// A client that knows nothing of Nimbus.
pub struct Foreign(pub Channel);

impl Foreign {
    pub async fn connect(vhost: &Vhost) -> Self {
        let connection = Connection::connect(&vhost.url(), Default::default())
            .await
            .unwrap();
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        Self(channel)
    }

    pub async fn exchange(&self, name: &str, kind: ExchangeKind) {
        let options = ExchangeDeclareOptions {
            durable: true,
            ..Default::default()
        };
        self.0
            .exchange_declare(name.into(), kind, options, FieldTable::default())
            .await
            .unwrap();
    }

    pub async fn queue(&self, name: &str) {
        let options = QueueDeclareOptions {
            durable: true,
            ..Default::default()
        };
        self.0
            .queue_declare(name.into(), options, FieldTable::default())
            .await
            .unwrap();
    }

    /// Holds the provisioning lock until it is dropped.
    pub async fn take_the_lock(&self) {
        let options = QueueDeclareOptions {
            exclusive: true,
            ..Default::default()
        };
        self.0
            .queue_declare("nimbus.lock".into(), options, FieldTable::default())
            .await
            .unwrap();
    }

    /// Binds a new queue straight to an exchange, as MyServiceBus does.
    pub async fn subscribe(&self, queue: &str, exchange: &str) {
        self.exchange(exchange, ExchangeKind::Fanout).await;
        self.queue(queue).await;
        self.0
            .queue_bind(
                queue.into(),
                exchange.into(),
                "".into(),
                Default::default(),
                FieldTable::default(),
            )
            .await
            .unwrap();
    }

    pub async fn publish(
        &self,
        exchange: &str,
        key: &str,
        body: &[u8],
        properties: BasicProperties,
    ) {
        let published = self.0.basic_publish(
            exchange.into(),
            key.into(),
            Default::default(),
            body,
            properties,
        );
        assert!(published.await.unwrap().await.unwrap().is_ack());
    }

    /// How many messages wait in a queue.
    pub async fn length(&self, queue: &str) -> u32 {
        let options = QueueDeclareOptions {
            passive: true,
            ..Default::default()
        };
        self.0
            .queue_declare(queue.into(), options, FieldTable::default())
            .await
            .unwrap()
            .message_count()
    }

    /// Waits for a message, and removes it.
    pub async fn get(&self, queue: &str) -> lapin::message::Delivery {
        let mut got = None;
        eventually(&format!("`{queue}` has a message"), async || {
            got = self
                .0
                .basic_get(queue.into(), BasicGetOptions { no_ack: true })
                .await
                .unwrap();
            got.is_some()
        })
        .await;
        got.unwrap().delivery
    }
}
