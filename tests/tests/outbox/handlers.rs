//! Handlers that take a transaction.

use std::sync::Arc;
use std::time::Duration;

use nimbus_core::store::{MemoryStore, Status, Store};
use nimbus_core::{ConsumeContext, Next, Retry};
use tokio::sync::Notify;

use crate::support::*;
use crate::system::*;

pub async fn writes_sends_and_mark_commit_together() {
    let service = Service::new().await;
    let script = Script::new(async |call| match call.earlier {
        0 | 1 => Err("not yet".into()),
        _ => Ok(()),
    });
    let wire = Wire::default();
    let builder = service.builder(&script, &wire);
    let retry = Retry::fixed(2, Duration::ZERO);
    let bus = builder.retry(retry).start().await.unwrap();
    bus.send_with(book(1), with_id(1)).await.unwrap();

    assert_eq!(outcome(&bus, 1).await.status, Status::Completed);
    assert_eq!(script.runs(), [1, 1, 1]);
    assert_eq!(
        (service.entries().await, wire.numbers()),
        (vec![1], vec![1])
    );
    assert_eq!(service.count("nimbus_inbox WHERE unsent IS NULL").await, 1);
}

pub async fn a_failure_a_panic_and_a_cancellation_roll_all_back() {
    let service = Service::new().await;
    let script = Script::new(async |call| {
        let _tx = call.tx;
        match call.number {
            1 => Err("declined".into()),
            2 => panic!("a bug"),
            _ => std::future::pending().await,
        }
    });
    let wire = Wire::default();
    let builder = service.builder(&script, &wire);
    let builder = builder.shutdown_deadline(Duration::ZERO);
    let bus = builder.start().await.unwrap();
    for (number, reason) in [(1, "declined"), (2, "a bug")] {
        bus.send_with(book(number), with_id(number)).await.unwrap();
        assert_failed(&bus, number, &[reason]).await;
    }
    bus.send_with(book(3), with_id(3)).await.unwrap();
    until("the third runs", async || script.runs().len() == 3).await;
    bus.shutdown().await.unwrap();
    assert_eq!((service.entries().await, wire.numbers()), (vec![], vec![]));

    // None of them is marked as handled.
    let (bus, _) = service.start(&Script::succeeding()).await;
    for number in 1..=3 {
        bus.send_with(book(number), with_id(number)).await.unwrap();
    }
    bus.idle().await;
    assert_eq!(service.entries().await, [1, 2, 3]);
}

pub async fn middleware_decides_with_the_handler() {
    let (service, stuck) = (Service::new().await, Arc::new(Notify::new()));
    let is_stuck = Arc::clone(&stuck);
    let script = Script::new(move |call| {
        let stuck = Arc::clone(&stuck);
        async move {
            if call.number == 3 {
                stuck.notify_one();
                std::future::pending::<()>().await;
            }
            Ok((call.number != 2).then_some(()).ok_or("declined")?)
        }
    });
    let middleware = move |ctx: ConsumeContext, next: Next| {
        let is_stuck = Arc::clone(&is_stuck);
        async move {
            match ctx.message::<Book>()?.number {
                1 => return next.run().await.and(Err("vetoed".into())),
                3 => tokio::select! { _ = next.run() => {}, () = is_stuck.notified() => {} },
                _ => drop(next.run().await),
            }
            Ok(())
        }
    };
    let wire = Wire::default();
    let builder = service.builder(&script, &wire).middleware(middleware);
    let bus = builder.start().await.unwrap();
    for number in 1..=4 {
        bus.send_with(book(number), with_id(number)).await.unwrap();
    }
    assert_failed(&bus, 1, &["vetoed"]).await;
    assert_eq!(
        (service.entries().await, wire.numbers()),
        (vec![4], vec![4])
    );
}

pub async fn a_copy_after_dispatch_does_nothing() {
    let (service, script) = (Service::new().await, Script::succeeding());
    for expected in [&[1][..], &[]] {
        let (bus, wire) = service.start(&script).await;
        bus.send_with(book(1), with_id(1)).await.unwrap();
        assert_eq!(outcome(&bus, 1).await.status, Status::Completed);
        assert_eq!(wire.numbers(), expected);
        bus.shutdown().await.unwrap();
    }
    assert_eq!((script.runs(), service.entries().await), (vec![1], vec![1]));
}

/// Has a replica commit the message 1, and end before what it sent has left.
async fn crash_after_commit(service: &Service, script: &Script) {
    crash_with_store(service, script, MemoryStore::new()).await;
}

async fn crash_with_store(service: &Service, script: &Script, store: impl Store) {
    let wire = Wire::default();
    wire.set(Mood::Hangs);
    let builder = service.builder(script, &wire).store(store);
    let builder = builder.shutdown_deadline(Duration::ZERO);
    let bus = builder.start().await.unwrap();
    bus.send_with(book(1), with_id(1)).await.unwrap();
    until("it sends", async || wire.tries() > 0).await;
    bus.shutdown().await.unwrap();
    assert_eq!((service.entries().await, wire.numbers()), (vec![1], vec![]));
}

pub async fn a_copy_after_a_crash_sends_what_had_not_left() {
    let (service, script) = (Service::new().await, Script::succeeding());
    crash_after_commit(&service, &script).await;
    let (bus, wire) = service.start(&script).await;
    bus.send_with(book(1), with_id(1)).await.unwrap();
    assert_eq!(outcome(&bus, 1).await.status, Status::Completed);
    assert_eq!((script.runs(), wire.numbers()), (vec![1], vec![1]));
}

pub async fn an_expired_copy_still_sends_what_was_committed() {
    let (service, script) = (Service::new().await, Script::succeeding());
    crash_after_commit(&service, &script).await;
    let (bus, wire) = service.start(&script).await;
    for number in [1, 2] {
        let expired = with_id(number).time_to_live(Duration::ZERO);
        bus.send_with(book(number), expired).await.unwrap();
    }
    assert_eq!(outcome(&bus, 1).await.status, Status::Completed);
    assert_eq!(outcome(&bus, 2).await.status, Status::DeadLettered);
    assert_eq!((script.runs(), wire.numbers()), (vec![1], vec![1]));
    assert_eq!(service.count("nimbus_inbox").await, 1);
}

pub async fn concurrent_copies_take_effect_once() {
    let (service, script) = (Service::new().await, Script::succeeding());
    let buses = [service.start(&script).await, service.start(&script).await];
    for number in 0..40 {
        for (bus, _) in &buses {
            bus.send_with(book(number), with_id(number)).await.unwrap();
        }
    }
    for (bus, _) in &buses {
        for number in 0..40 {
            assert_eq!(outcome(bus, number).await.status, Status::Completed);
        }
    }
    assert_eq!(service.entries().await, Vec::from_iter(0..40));
    assert_eq!(script.runs().len(), 40);
}

pub async fn a_copy_of_a_request_gets_the_stored_reply() {
    let (service, script) = (Service::new().await, Script::succeeding());
    // The second caller has another address, and the first one's message id.
    for number in [7, 8] {
        let (bus, _) = service.start(&script).await;
        // At its second try the store knows the id too.
        for _ in 0..2 {
            let answer = bus.request_with(Ask { number }, with_id(1)).await.unwrap();
            assert_eq!(answer.number, 7);
            bus.idle().await;
        }
        bus.shutdown().await.unwrap();
    }
    assert_eq!(service.entries().await, [7]);
}

pub async fn each_handler_of_an_event_takes_effect_once() {
    let service = Service::new().await;
    let script = Script::new(async |call| match (call.number, call.earlier) {
        (-5, 0) => Err("not yet".into()),
        _ => Ok(()),
    });
    for (status, entries) in [(Status::Failed, &[5][..]), (Status::Completed, &[-5, 5])] {
        let (bus, _) = service.start(&script).await;
        let event = Noted { number: 5 };
        bus.publish_with(event, with_id(1)).await.unwrap();
        assert_eq!(outcome(&bus, 1).await.status, status);
        assert_eq!(service.entries().await, entries);
    }
}

pub async fn a_resubmit_sends_what_could_not_leave_and_runs_nothing() {
    let (service, script) = (Service::new().await, Script::succeeding());
    let (bus, wire) = service.start(&script).await;
    wire.set(Mood::Refuses);
    bus.send_with(book(1), with_id(1)).await.unwrap();
    assert_failed(&bus, 1, &["could not leave", "too large"]).await;

    wire.set(Mood::Carries);
    assert!(bus.resubmit("ledger", &id(1)).await.unwrap());
    assert_eq!(outcome(&bus, 1).await.status, Status::Completed);
    assert_eq!((script.runs(), wire.numbers()), (vec![1], vec![1]));
}

pub async fn what_was_committed_leaves_even_if_its_message_is_gone() {
    let (service, script) = (Service::new().await, Script::succeeding());
    crash_after_commit(&service, &script).await;
    // The message was in memory. Another one has failed, and waits for an operator.
    let (bus, wire) = service.start(&script).await;
    wire.set(Mood::Refuses);
    bus.send_with(book(2), with_id(2)).await.unwrap();
    assert_failed(&bus, 2, &["could not leave"]).await;
    wire.set(Mood::Carries);

    let age = "UPDATE nimbus_inbox SET unsent_since = 0 WHERE unsent IS NOT NULL";
    service.sql(age).await;
    let are_seen = async || service.count("nimbus_inbox WHERE unsent_since = 0").await == 0;
    until("both are seen", are_seen).await;
    until("the first leaves", async || !wire.numbers().is_empty()).await;
    bus.idle().await;
    assert_eq!(wire.numbers(), [1]);

    assert!(bus.skip("ledger", &id(2)).await.unwrap());
    service.sql(age).await;
    until("the second leaves", async || wire.numbers() == [1, 2]).await;
}

pub async fn only_old_marks_with_nothing_unsent_are_pruned() {
    let (mut service, script) = (Service::new().await, Script::succeeding());
    let (bus, _) = service.start(&script).await;
    bus.send_with(book(2), with_id(2)).await.unwrap();
    bus.idle().await;
    bus.shutdown().await.unwrap();

    service.outbox = service.outbox.keep_for(Duration::ZERO);
    let (bus, wire) = service.start(&script).await;
    bus.send_with(book(3), with_id(3)).await.unwrap();
    bus.idle().await;
    wire.set(Mood::Refuses);
    bus.send_with(book(4), with_id(4)).await.unwrap();
    bus.idle().await;

    // Each start prunes.
    let _other = service.sender(&Wire::default()).start().await.unwrap();
    until("pruning", async || service.count("nimbus_inbox").await < 3).await;
    for (number, kept) in [(2, 1), (3, 0), (4, 1)] {
        let rows = format!("nimbus_inbox WHERE mark LIKE '%{}%'", id(number));
        assert_eq!(service.count(&rows).await, kept, "{number}");
    }
}

pub async fn a_copy_keeps_the_handoff_and_a_failed_handoff_runs_again() {
    let service = Service::new().await;
    let (tickets, mut given) = tokio::sync::mpsc::unbounded_channel();
    let script = Script::new(move |call| {
        let ticket = call.ctx.hand_off("import", Duration::from_secs(3600));
        std::future::ready(tickets.send(ticket).map_err(Into::into))
    });
    // A ticket is good at one store.
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/store.db", folder.path().display());
    let store = nimbus_resolver::connect(&url).await.unwrap();
    crash_with_store(&service, &script, store.clone()).await;
    let builder = service.builder(&script, &Wire::default()).store(store);
    let bus = builder.start().await.unwrap();
    bus.send_with(book(1), with_id(1)).await.unwrap();
    assert_ne!(outcome(&bus, 1).await.status, Status::Completed);
    assert_eq!(script.runs(), [1]);

    let ticket = given.try_recv().unwrap();
    assert!(bus.fail(&ticket, "the import broke").await.unwrap());
    assert_failed(&bus, 1, &["the import broke"]).await;
    assert!(bus.resubmit("ledger", &id(1)).await.unwrap());
    bus.idle().await;
    bus.complete(&given.try_recv().unwrap()).await.unwrap();
    assert_eq!(outcome(&bus, 1).await.status, Status::Completed);
    assert_eq!(service.entries().await, [1, 1]);
}
