//! The small system that the scenarios run on.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use crate::catalog::Kind;
use crate::topology::{Queue, Topic, Topology};
use crate::transport::{Delivery, Destination, Outgoing, Receiver, Transport};

/// Consumed by `billing`.
pub(super) const CHARGE: &str = "Suite:Charge";
/// Consumed by `ledger`, which is keyed.
pub(super) const BOOK: &str = "Suite:Book";
/// A command that nobody consumes.
pub(super) const FORGOTTEN: &str = "Suite:Forgotten";
/// Implements `FACT`. `billing` consumes both, `audit` only `FACT`.
pub(super) const PAID: &str = "Suite:Paid";
pub(super) const FACT: &str = "Suite:Fact";
/// An event that nobody consumes.
pub(super) const IGNORED: &str = "Suite:Ignored";

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn topic(name: &str) -> Topic {
    let kind = if [CHARGE, BOOK, FORGOTTEN].contains(&name) {
        Kind::Command
    } else {
        Kind::Event
    };
    let bases = if name == PAID {
        vec![FACT.to_owned()]
    } else {
        Vec::new()
    };
    Topic {
        name: name.to_owned(),
        kind,
        bases,
    }
}

pub(super) fn queue(name: &str, topics: &[&str]) -> Queue {
    let commands = topics
        .iter()
        .filter(|&name| topic(name).kind == Kind::Command);
    Queue {
        name: name.to_owned(),
        keyed: topics.contains(&BOOK),
        subscriptions: topics.iter().map(|&name| name.to_owned()).collect(),
        claims: commands.map(|&name| name.to_owned()).collect(),
        ..Queue::default()
    }
}

pub(super) fn topology() -> Topology {
    Topology {
        topics: [BOOK, CHARGE, FACT, FORGOTTEN, IGNORED, PAID]
            .map(topic)
            .into(),
        queues: vec![
            queue("audit", &[FACT]),
            queue("billing", &[CHARGE, PAID, FACT]),
            queue("ledger", &[BOOK]),
        ],
        ..Topology::default()
    }
}

pub(super) async fn started<T: Transport>(connect: &impl Fn() -> T) -> T {
    let transport = connect();
    soon(transport.start(&topology())).await.expect("start");
    transport
}

pub(super) async fn open(transport: &impl Transport, queue: &str) -> Box<dyn Receiver> {
    soon(transport.receive(queue, 16)).await.expect("receive")
}

pub(super) fn to_topic(name: &str, text: impl ToString) -> Outgoing {
    Outgoing::new(
        Destination::Topic(Arc::new(topic(name))),
        text.to_string().into(),
    )
}

pub(super) async fn send(
    transport: &impl Transport,
    name: &str,
    texts: impl IntoIterator<Item: ToString>,
) {
    for text in texts {
        soon(transport.send(to_topic(name, text)))
            .await
            .expect("send");
    }
}

pub(super) async fn next(receiver: &mut Box<dyn Receiver>) -> Delivery {
    soon(poll_fn(|context| receiver.poll_next(context)))
        .await
        .expect("the receiver ended")
}

/// Acknowledges a delivery, and gives its text.
pub(super) fn acknowledged(delivery: Delivery) -> String {
    delivery.receipt.acknowledge();
    String::from_utf8_lossy(&delivery.bytes).into_owned()
}

/// Receives and acknowledges exactly these texts, in this order.
pub(super) async fn expect(
    receiver: &mut Box<dyn Receiver>,
    texts: impl IntoIterator<Item: ToString>,
) {
    for text in texts {
        assert_eq!(acknowledged(next(receiver).await), text.to_string());
    }
}

/// Writes past the test harness, which would keep the reason from a run that passes.
pub(super) fn skip(reason: &str) {
    let test = std::thread::current();
    let line = format!("skipped {}: {reason}\n", test.name().unwrap_or_default());
    let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
}

pub(super) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future)
        .await
        .expect("the transport did not answer")
}
