//! Faults of a whole node, so these tests take turns on one of their own.

use std::sync::LazyLock;
use std::time::Duration;

use nimbus_core::transport::{Health, Transport, TransportError};
use nimbus_tests::rabbitmq::Node;
use tokio::sync::{Mutex, MutexGuard};

use crate::support::*;

pub async fn own_node() -> MutexGuard<'static, &'static Node> {
    static NODE: LazyLock<Node> = LazyLock::new(Node::start);
    static TURN: LazyLock<Mutex<&Node>> = LazyLock::new(|| Mutex::new(&NODE));
    TURN.lock().await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs RabbitMQ"]
async fn a_blocked_broker_times_sends_out_but_can_still_be_emptied() {
    let node = own_node().await;
    let vhost = node.vhost();
    let service = Service::start(rabbit(&vhost).timeout(Duration::from_secs(10)), &billing()).await;
    for number in 0..4 {
        service.send(&charge(), number).await.unwrap();
    }
    // Two of them come back as redeliveries, which are counted by publishing.
    let mut inbox = service.receive("billing", 2).await;
    drop((inbox.next().await, inbox.next().await, inbox));

    node.eval("rabbit_alarm:set_alarm({{resource_limit, memory, node()}, []}).");
    let error = service.send(&charge(), "timed out").await.unwrap_err();
    assert!(matches!(error, TransportError::Unavailable(_)));
    assert_mentions(
        &error.to_string(),
        &["may still arrive", "blocked publishing: low on memory"],
    );
    assert!(
        matches!(service.transport.health(), Health::Degraded(why) if why.contains("low on memory"))
    );
    let mut inbox = service.receive("billing", 1).await;
    for number in 0..4 {
        let delivery = inbox.next().await;
        assert_eq!(body(&delivery), number.to_string());
        if let Some(counting) = delivery.receipt.starting() {
            counting.await;
        }
        delivery.receipt.acknowledge();
    }

    node.eval("rabbit_alarm:clear_alarm({resource_limit, memory, node()}).");
    service.send(&charge(), "after").await.unwrap();
    assert_eq!(
        [inbox.take().await, inbox.take().await],
        ["timed out", "after"]
    );
    assert_eq!(service.transport.health(), Health::Healthy);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs RabbitMQ"]
async fn a_consumer_timeout_redelivers_and_spares_other_queues() {
    let node = own_node().await;
    let vhost = node.vhost();
    let service = Service::start(
        rabbit(&vhost),
        &catalog(&[("billing", charge()), ("mail", paid())]),
    )
    .await;
    let mut mail = service.receive("mail", 1).await;
    service.send(&paid(), "patient").await.unwrap();
    let patient = mail.next().await;

    // A channel reads the timeout when it opens, so only the next one has this.
    let set = |timeout: u32, tick: u32| {
        node.eval(&format!("application:set_env([{{rabbit, [{{consumer_timeout, {timeout}}}, {{channel_tick_interval, {tick}}}]}}])."));
    };
    set(1000, 200);
    let mut inbox = service.receive("billing", 1).await;
    service.send(&charge(), "slow").await.unwrap();
    let slow = inbox.next().await;
    let again = inbox.next().await;
    set(1_800_000, 60_000);

    assert_eq!((body(&again), again.interruptions), ("slow".to_owned(), 1));
    assert_eq!(
        [slow.receipt.is_stale(), patient.receipt.is_stale()],
        [true, false]
    );
}
