//! Sending within a user's own transaction.

use std::time::{Duration, Instant};

use nimbus_core::SendOptions;
use nimbus_sqlx::Transactional;

use crate::support::*;
use crate::system::*;

pub async fn only_what_was_committed_leaves() {
    let (service, script) = (Service::new().await, Script::succeeding());
    let (bus, wire) = service.start(&script).await;
    let mut tx = service.pool.begin().await.unwrap();
    bus.within(&mut tx).send(book(1)).await.unwrap();
    tx.rollback().await.unwrap();

    let mut tx = service.pool.begin().await.unwrap();
    bus.within(&mut tx).send(book(2)).await.unwrap();
    bus.idle().await;
    assert_eq!(script.runs(), [0; 0]);
    tx.commit().await.unwrap();
    // With no further call.
    until("it is handled", async || wire.numbers() == [2]).await;

    // `idle` waits for the relay, and for what follows.
    let mut tx = service.pool.begin().await.unwrap();
    bus.within(&mut *tx).send(book(3)).await.unwrap();
    tx.commit().await.unwrap();
    bus.idle().await;
    assert_eq!(wire.numbers(), [2, 3]);
    assert_eq!(service.count("nimbus_outbox").await, 0);
}

pub async fn two_relays_send_each_entry_once_and_each_key_in_order() {
    let (service, wire) = (Service::new().await, Wire::default());
    let other = wire.beside();
    let buses = [
        service.sender(&wire).start().await.unwrap(),
        service.sender(&other).start().await.unwrap(),
    ];
    let mut total = 0;
    while total < 600 || wire.tries() == 0 || other.tries() == 0 {
        let key = (total % 7).to_string();
        let bus = &buses[total as usize % 2];
        service.commit(bus, &key, total).await;
        total += 1;
    }
    until("all have left", async || {
        service.count("nimbus_outbox").await == 0
    })
    .await;
    let mut numbers = wire.numbers();
    numbers.sort_by_key(|number| number % 7);
    let mut expected = Vec::from_iter(0..total);
    expected.sort_by_key(|number| number % 7);
    assert_eq!(numbers, expected);
}

pub async fn what_a_dead_relay_had_taken_is_sent_by_another() {
    let (service, wire) = (Service::new().await, Wire::default());
    wire.set(Mood::HangsOn(1));
    let first = service.sender(&wire).shutdown_deadline(Duration::ZERO);
    let first = first.start().await.unwrap();
    service.commit(&first, "a", 1).await;
    until("it is taken", async || wire.tries() > 0).await;
    // A send that hangs holds up its own key, and no other.
    service.commit(&first, "a", 2).await;
    service.commit(&first, "b", 3).await;
    until("the other key leaves", async || wire.numbers() == [3]).await;
    first.shutdown().await.unwrap();

    let _second = service.sender(&wire.beside()).start().await.unwrap();
    until("the lease ends", async || wire.numbers() == [3, 1, 2]).await;
}

pub async fn an_entry_that_cannot_leave_holds_only_its_key() {
    let (service, wire) = (Service::new().await, Wire::default());
    let bus = service.sender(&wire).start().await.unwrap();
    let mut tx = service.pool.begin().await.unwrap();
    let (key, number) = ("a".to_owned(), 0);
    let mut within = bus.within(&mut tx);
    within.send(Unheard { key, number }).await.unwrap();
    // More than a relay takes at once.
    for number in 1..=600 {
        within.publish(booked("a", number)).await.unwrap();
    }
    within.publish(booked("b", 0)).await.unwrap();
    drop(within);
    tx.commit().await.unwrap();
    bus.idle().await;
    assert_eq!(wire.numbers(), [0]);
    until_degraded(&bus, "1 message in the outbox cannot be sent").await;

    let waiting = service.outbox.waiting(2).await.unwrap();
    let [held, behind] = &waiting[..] else {
        panic!("{waiting:?}")
    };
    assert_eq!((&*held.key, &behind.reason), ("a", &None));
    assert_mentions(&held.summary, &["Test:Unheard"]);
    assert_mentions(
        held.reason.as_ref().unwrap(),
        &["no endpoint is subscribed"],
    );
    assert!(!service.outbox.discard(behind.id).await.unwrap());

    let for_ever = "UPDATE nimbus_outbox SET not_before = 9000000000000 WHERE reason IS NOT NULL";
    service.sql(for_ever).await;
    assert!(service.outbox.retry(held.id).await.unwrap());
    bus.idle().await;
    assert!(service.outbox.waiting(1).await.unwrap()[0].failures > held.failures);

    assert!(service.outbox.discard(held.id).await.unwrap());
    until("the rest leave", async || wire.numbers().len() > 600).await;
    assert_eq!(wire.numbers(), Vec::from_iter(0..=600));
    until_healthy(&bus).await;
}

pub async fn a_broker_that_is_away_is_tried_little() {
    let (service, wire) = (Service::new().await, Wire::default());
    let bus = service.sender(&wire).start().await.unwrap();
    wire.set(Mood::IsAway);
    let began = Instant::now();
    for number in 0..20 {
        service.commit(&bus, "a", number).await;
    }
    until("it is tried again", async || wire.tries() >= 3).await;
    assert!(began.elapsed() > Duration::from_millis(500));
    wire.set(Mood::Carries);
    until("all leave", async || wire.numbers().len() >= 20).await;
    assert_eq!(wire.numbers(), Vec::from_iter(0..20));
    until_healthy(&bus).await;
}

pub async fn ids_headers_and_trace_flow_through_the_outbox() {
    const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let (service, script) = (Service::new().await, Script::succeeding());
    let (bus, wire) = service.start(&script).await;
    let options = with_id(1).correlation_id(id(2)).conversation_id(id(3));
    let options = options
        .header("tenant", "acme")
        .header("traceparent", TRACE);
    let mut tx = service.pool.begin().await.unwrap();
    let sent = bus.within(&mut tx).send_with(book(1), options).await;
    sent.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(outcome(&bus, 1).await.session.as_deref(), Some("key 1"));

    let follow_up = &wire.sent()[0];
    assert_eq!(follow_up.initiator_id(), Some(&*id(2)));
    assert_eq!(follow_up.conversation_id(), Some(&*id(3)));
    assert_eq!(follow_up.header("tenant").unwrap(), "acme");
    assert_eq!(follow_up.trace_parent(), Some(TRACE));
}

pub async fn a_timer_that_is_due_before_its_commit_waits_for_it() {
    let (service, wire) = (Service::new().await, Wire::default());
    let bus = service.sender(&wire).start().await.unwrap();
    let mut tx = service.pool.begin().await.unwrap();
    let soon = SendOptions::new().delay(Duration::from_millis(20));
    let sent = bus.within(&mut tx).publish_with(booked("a", 1), soon).await;
    sent.unwrap();
    // A later timer shows that the first one's time has passed.
    let later = SendOptions::new().delay(Duration::from_millis(100));
    bus.publish_with(booked("a", 2), later).await.unwrap();
    until("the later one", async || wire.numbers() == [2]).await;
    tx.commit().await.unwrap();
    until("the first one", async || wire.numbers() == [2, 1]).await;
}

pub async fn cancelling_is_part_of_the_transaction() {
    let (service, wire) = (Service::new().await, Wire::default());
    let bus = service.sender(&wire).start().await.unwrap();
    let in_an_hour = |number| with_id(number).delay(Duration::from_secs(3600));
    let mut tx = service.pool.begin().await.unwrap();
    for number in [1, 2] {
        let (event, options) = (booked("a", number), in_an_hour(number));
        let sent = bus.within(&mut tx).publish_with(event, options).await;
        sent.unwrap();
    }
    bus.within(&mut tx).cancel_scheduled(id(1)).await.unwrap();
    tx.commit().await.unwrap();
    let mut tx = service.pool.begin().await.unwrap();
    bus.within(&mut tx).cancel_scheduled(id(2)).await.unwrap();
    tx.rollback().await.unwrap();

    bus.idle().await;
    assert!(!bus.cancel_scheduled(id(1)).await.unwrap());
    assert!(bus.cancel_scheduled(id(2)).await.unwrap());
    assert_eq!(wire.numbers(), [0; 0]);
}
