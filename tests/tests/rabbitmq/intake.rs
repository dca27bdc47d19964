//! How much a receiver takes in, and what it counts against a message that comes back.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::try_join_all;
use nimbus_core::transport::{Delivery, Health, Intake, Transport};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::proxy::Proxy;
use nimbus_tests::rabbitmq::{Node, Vhost};
use tokio::time::timeout;

use crate::support::*;

const LARGE: usize = 100_000;
/// Long enough for what the broker would send, and for a window to be looked at again.
const QUIET: Duration = Duration::from_millis(1500);

fn intake(store_has_custody: bool) -> Intake {
    let mut intake = Intake::new(50);
    (intake.bytes, intake.store_has_custody) = (4 * LARGE, store_has_custody);
    intake
}

fn of_kind(transport: RabbitMq, quorum: bool) -> RabbitMq {
    if quorum {
        transport.quorum_queues()
    } else {
        transport
    }
}

async fn inbox(service: &Service, intake: Intake) -> Inbox {
    Inbox(
        service
            .transport
            .receive_with("billing", intake)
            .await
            .unwrap(),
    )
}

async fn send(service: &Service, numbers: std::ops::Range<usize>, size: usize) {
    let command = charge();
    let padded = |number: usize| format!("{number:8}{}", " ".repeat(size - 8));
    try_join_all(numbers.map(|number| service.send(&command, padded(number))))
        .await
        .unwrap();
}

fn number(delivery: &Delivery) -> usize {
    body(delivery).trim().parse().unwrap()
}

async fn take(inbox: &mut Inbox, count: usize) -> VecDeque<Delivery> {
    let mut held = VecDeque::new();
    while held.len() < count {
        held.push_back(inbox.next().await);
    }
    held
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn large_messages_narrow_the_window_small_ones_widen_it_and_a_slow_one_stops_neither() {
    for quorum in [false, true] {
        let service = Service::start(of_kind(rabbit(&vhost()), quorum), &billing()).await;
        send(&service, 0..40, LARGE).await;
        let mut inbox = inbox(&service, intake(false)).await;
        let mut held = take(&mut inbox, 4).await;
        assert!(
            timeout(QUIET, inbox.next()).await.is_err(),
            "past the budget"
        );

        let slow = held.pop_front().unwrap();
        held.drain(..).for_each(|each| each.receipt.acknowledge());
        for expected in 4..40 {
            let delivery = inbox.next().await;
            assert_eq!(number(&delivery), expected, "quorum: {quorum}");
            assert!(
                delivery.interruptions <= 1,
                "giving it back counts no death"
            );
            delivery.receipt.acknowledge();
        }
        send(&service, 40..90, 10).await;
        let small = take(&mut inbox, 50).await;
        assert_eq!(
            Vec::from_iter(small.iter().map(number)),
            Vec::from_iter(40..90)
        );
        assert!(
            small
                .iter()
                .chain([&slow])
                .all(|each| !each.receipt.is_stale())
        );
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn small_messages_fill_the_prefetch_and_never_come_twice() {
    let service = Service::start(rabbit(&vhost()), &catalog(&[("billing", keyed(charge()))])).await;
    send(&service, 0..100, 5000).await;
    let mut inbox = inbox(&service, intake(true)).await;
    for _ in 0..2 {
        let held = take(&mut inbox, 50).await;
        assert!(timeout(QUIET, inbox.next()).await.is_err());
        for delivery in held {
            assert_eq!(
                (delivery.interruptions, delivery.receipt.is_stale()),
                (0, false)
            );
            delivery.receipt.acknowledge();
        }
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_keyed_queue_keeps_its_order_when_its_window_changes_beside_a_standby() {
    let catalog = catalog(&[("billing", keyed(charge()))]);
    for (quorum, custody) in [(false, false), (false, true), (true, false), (true, true)] {
        let vhost = vhost();
        let start = async || Service::start(of_kind(rabbit(&vhost), quorum), &catalog).await;
        let (active, standby) = (start().await, start().await);
        let mut one = inbox(&active, intake(custody)).await;
        let mut other = inbox(&standby, intake(custody)).await;
        send(&active, 0..30, LARGE).await;
        let mut next = 0;
        while next < 30 {
            let delivery = tokio::select! {
                delivery = one.next() => delivery,
                delivery = other.next() => delivery,
            };
            // Only a store with custody can cope with a copy.
            let allowed = if custody { 0..=next } else { next..=next };
            assert!(
                allowed.contains(&number(&delivery)),
                "{} for {next}",
                number(&delivery)
            );
            next = next.max(number(&delivery) + 1);
            delivery.receipt.acknowledge();
        }
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn health_says_when_a_keyed_queue_waits_to_change_its_window() {
    let service = Service::start(rabbit(&vhost()), &catalog(&[("billing", keyed(charge()))])).await;
    send(&service, 0..5, LARGE).await;
    let mut inbox = inbox(&service, intake(false)).await;
    let held = take(&mut inbox, 4).await;
    let health = || service.transport.health();
    let says_so = async || matches!(health(), Health::Degraded(why) if why.contains("their size"));
    eventually("health says so", says_so).await;
    held.into_iter().for_each(|each| each.receipt.acknowledge());
    assert_eq!(
        (number(&inbox.next().await), health()),
        (4, Health::Healthy)
    );
}

/// A process that the test can end without a word to the broker.
async fn mortal(vhost: &Vhost, quorum: bool) -> (Service, Proxy) {
    let line = Proxy::to(Node::shared().port);
    let transport = RabbitMq::new(vhost.url_through(line.port())).timeout(PATIENCE);
    (
        Service::start(of_kind(transport, quorum), &billing()).await,
        line,
    )
}

async fn start(delivery: &Delivery) {
    if let Some(noting) = delivery.receipt.starting() {
        noting.await;
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn only_the_message_that_runs_at_a_death_is_counted_and_none_meets_the_delivery_limit() {
    for quorum in [false, true] {
        let vhost = vhost();
        let service = Service::start(of_kind(rabbit(&vhost), quorum), &billing()).await;
        let before = vhost.topology();
        send(&service, 0..3, 10).await;
        // More often than the 20 after which RabbitMQ 4 would drop all three.
        for deaths in 0..23 {
            let (doomed, line) = mortal(&vhost, quorum).await;
            let mut inbox = doomed.receive("billing", 10).await;
            let held = take(&mut inbox, 3).await;
            let seen = Vec::from_iter(held.iter().map(|each| (number(each), each.interruptions)));
            assert_eq!(seen, [(0, deaths), (1, deaths.min(1)), (2, deaths.min(1))]);
            // Its own retries are not deaths.
            start(&held[0]).await;
            held[0].receipt.survived();
            start(&held[0]).await;
            line.refuse();
            let foreign = Foreign::connect(&vhost).await;
            eventually("they are back", async || {
                foreign.length("billing").await == 3
            })
            .await;
        }
        let mut inbox = service.receive("billing", 10).await;
        take(&mut inbox, 3)
            .await
            .into_iter()
            .for_each(|each| each.receipt.acknowledge());
        eventually("the counts are gone", async || vhost.topology() == before).await;
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn neither_a_lost_connection_nor_a_shutdown_counts_against_a_running_message() {
    let vhost = vhost();
    let (service, line) = mortal(&vhost, false).await;
    send(&service, 0..1, 10).await;
    let mut inbox = service.receive("billing", 10).await;
    // Their handlers still run, so the receipts are not dropped.
    let mut running = Vec::new();
    for losses in 0..4 {
        let delivery = inbox.next().await;
        assert_eq!(delivery.interruptions, losses.min(1));
        start(&delivery).await;
        running.push(delivery);
        line.cut();
    }
    start(&*running.push_mut(inbox.next().await)).await;
    service.transport.close().await;

    let next = Service::start(rabbit(&vhost), &billing()).await;
    assert_eq!(
        next.receive("billing", 10).await.next().await.interruptions,
        1
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn nothing_is_counted_on_the_broker_for_a_store_with_custody() {
    let vhost = vhost();
    let service = Service::start(rabbit(&vhost), &billing()).await;
    let before = vhost.topology();
    send(&service, 0..1, 10).await;
    inbox(&service, intake(true)).await.next().await;
    let mut inbox = inbox(&service, intake(true)).await;
    let again = inbox.next().await;
    assert!(again.interruptions == 1 && again.receipt.starting().is_none());
    assert_eq!(vhost.topology(), before);
}
