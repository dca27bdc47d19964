use std::future::poll_fn;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry};
use nimbus_core::topology::Topology;
use nimbus_core::transport::{
    Delivery, Destination, Outgoing, Receiver, Transport, TransportError,
};
use nimbus_servicebus::{Plan, ProvisionError, ServiceBus};
pub(crate) use nimbus_tests::service_bus::{Double, KEY};
pub(crate) use serde_json::{Value, json};

pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// With the shortest locks, so that tests see them renewed and lost.
pub(crate) fn at(connection_string: &str) -> ServiceBus {
    ServiceBus::new(connection_string).lock_duration(Duration::from_secs(5))
}

pub(crate) fn broker(double: &Double) -> ServiceBus {
    at(&double.connection_string())
}

pub(crate) fn charge() -> MessageEntry {
    MessageEntry::command("Shop", "Charge")
}

pub(crate) fn paid() -> MessageEntry {
    MessageEntry::event("Shop", "Paid")
}

pub(crate) fn keyed(mut message: MessageEntry) -> MessageEntry {
    message.session_key = Some("orderId".to_owned());
    message
}

/// A catalog in which each of these endpoints has a handler of that message.
pub(crate) fn catalog(handlers: &[(&str, &MessageEntry)]) -> Catalog {
    let mut catalog = Catalog::new();
    for &(endpoint, message) in handlers {
        if catalog.messages.iter().all(|it| it.urn != message.urn) {
            catalog = catalog.with_message(message.clone());
        }
        if catalog.endpoints.iter().all(|it| it.name != endpoint) {
            catalog = catalog.with_endpoint(EndpointEntry::new(endpoint));
        }
        let handler = format!("{endpoint}::on_{}", message.name);
        catalog = catalog.with_consumer(ConsumerEntry::new(handler, endpoint).consuming(message));
    }
    catalog
}

/// A started transport, which hosts all of a catalog.
pub(crate) struct Service {
    pub(crate) transport: ServiceBus,
    topology: Topology,
}

impl Service {
    pub(crate) async fn try_start(
        transport: ServiceBus,
        catalog: &Catalog,
    ) -> Result<Self, TransportError> {
        let topology = Topology::plan(catalog);
        transport.start(&topology).await?;
        Ok(Self {
            transport,
            topology,
        })
    }

    pub(crate) async fn start(transport: ServiceBus, catalog: &Catalog) -> Self {
        Self::try_start(transport, catalog).await.unwrap()
    }

    pub(crate) async fn refusal(transport: ServiceBus, catalog: &Catalog) -> String {
        match Self::try_start(transport, catalog).await.err() {
            Some(TransportError::Refused(why)) => why.to_string(),
            other => panic!("not refused: {other:?}"),
        }
    }

    pub(crate) fn message(&self, of: &MessageEntry, text: &str) -> Outgoing {
        let topic = self.topology.topics.iter().find(|it| it.name == of.topic);
        let destination = Destination::Topic(Arc::new(topic.unwrap().clone()));
        Outgoing::new(destination, text.to_owned().into())
    }

    pub(crate) async fn send(&self, of: &MessageEntry, text: &str) -> Result<(), TransportError> {
        self.transport.send(self.message(of, text)).await
    }

    pub(crate) async fn read(&self, queue: &str) -> Reader {
        Reader(self.transport.receive(queue, 16).await.unwrap())
    }
}

pub(crate) struct Reader(pub(crate) Box<dyn Receiver>);

impl Reader {
    pub(crate) async fn next(&mut self) -> Delivery {
        let next = poll_fn(|context| self.0.poll_next(context));
        tokio::time::timeout(PATIENCE, next)
            .await
            .expect("no delivery")
            .unwrap()
    }

    /// Acknowledges the next delivery, and gives its text.
    pub(crate) async fn take(&mut self) -> String {
        let delivery = self.next().await;
        delivery.receipt.acknowledge();
        String::from_utf8(delivery.bytes.to_vec()).unwrap()
    }
}

pub(crate) async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "never true: {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Waits until exactly these bodies are in a queue.
pub(crate) async fn holds(double: &Double, queue: &str, bodies: Value) {
    let what = format!("{queue} holds {bodies}");
    eventually(&what, || double.entities()[queue]["messages"] == bodies).await;
}

pub(crate) fn writes(double: &Double) -> usize {
    double.seen()["writes"].as_array().unwrap().len()
}

/// Changes an entity as somebody in Azure's portal would, or with `null` deletes it.
pub(crate) fn tamper(double: &Double, path: &str, fields: Value) {
    double.control(json!(["tamper", path, fields]));
}

/// The printed plan, with or without conflicts.
pub(crate) fn printed(outcome: Result<Plan, ProvisionError>) -> String {
    match outcome {
        Ok(plan) | Err(ProvisionError::Conflicts(plan)) => plan.to_string(),
        Err(error) => panic!("{error}"),
    }
}

pub(crate) async fn apply(double: &Double, catalog: &Catalog) -> String {
    printed(
        broker(double)
            .provision(catalog)
            .partial(true)
            .apply()
            .await,
    )
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from: {text}");
    }
    assert!(!text.contains(&KEY[..12]), "the key is in: {text}");
}
