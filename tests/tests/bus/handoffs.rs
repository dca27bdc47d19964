//! A handler passes its message to an outside job.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use nimbus_core::store::Status;
use nimbus_core::testing::Harness;
use nimbus_core::transport::Health;
use nimbus_tests::log::Log;
use tokio::time::sleep;

use crate::broker::Broker;
use crate::database::Database;
use crate::support::*;
use crate::system::*;

const HOUR: Duration = Duration::from_hours(1);

/// Steps with an even number are handed off, and take a second more to return.
fn handing_off() -> (Script, impl Fn(usize) -> String) {
    let tickets = Arc::new(Mutex::new(Vec::new()));
    let given = Arc::clone(&tickets);
    let script = Script::new(move |call| {
        let hands_off = ["step", "relay"].contains(&call.handler) && call.number % 2 == 0;
        (given.lock().unwrap()).extend(hands_off.then(|| call.ctx.hand_off("import", HOUR)));
        async move {
            sleep(seconds(hands_off.into())).await;
            Ok(())
        }
    });
    (script, move |index| tickets.lock().unwrap()[index].clone())
}

#[tokio::test(start_paused = true)]
async fn the_session_waits_quietly_until_another_process_completes_it_once() {
    let ((script, ticket), database) = (handing_off(), Database::fenced());
    let (log, _guard) = Log::listen();
    let start = async || {
        script
            .builder()
            .store(database.clone())
            .start()
            .await
            .unwrap()
    };
    let bus = start().await;
    for step in [keyed("A", 0), keyed("A", 1), keyed("B", 3)] {
        bus.send(step).await.unwrap();
    }
    bus.idle().await;
    assert!(bus.shutdown().await.unwrap().is_clean());
    let bus = start().await;
    sleep(seconds(600)).await;
    assert_eq!(
        (script.numbers("step"), bus.health()),
        (vec![0, 3], Health::Healthy)
    );

    let other = script
        .unhosted()
        .send_only::<Relay>()
        .store(database.clone());
    let other = other.start().await.unwrap();
    for wrong in [
        "",
        "1.2.3",
        &ticket(0)[1..],
        &ticket(0).replace(".0.", ".1."),
    ] {
        assert!(!other.complete(wrong).await.unwrap(), "{wrong}");
    }
    assert!(other.complete(&ticket(0)).await.unwrap());
    assert!(!other.fail(&ticket(0), "too late").await.unwrap());
    sleep(seconds(1)).await;
    assert!(!other.complete(&ticket(0)).await.unwrap());
    assert_eq!(script.numbers("step"), [0, 3, 1]);
    assert_eq!(with_status(&bus, Status::Completed).await.len(), 3);
    let about_messages = log.lines_with("message_id");
    assert!(
        about_messages.iter().all(|line| line.starts_with("DEBUG")),
        "{about_messages:?}"
    );
    assert_eq!(log.lines_with("ERROR"), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_job_may_end_before_its_handler_returns() {
    let (script, ticket) = handing_off();
    let bus = script
        .builder()
        .store(Database::fenced())
        .start()
        .await
        .unwrap();
    bus.send(keyed("A", 0)).await.unwrap();
    sleep(Duration::from_millis(100)).await;
    bus.send(keyed("B", 2)).await.unwrap();
    sleep(Duration::from_millis(100)).await;
    assert!(bus.complete(&ticket(0)).await.unwrap());
    assert!(!bus.complete(&ticket(0)).await.unwrap());
    assert!(bus.fail(&ticket(1), "no such ledger").await.unwrap());
    let failed = only(&bus, Status::Failed).await;
    assert_mentions(reason(&failed), &["import", "no such ledger"]);
    assert_eq!(with_status(&bus, Status::Pending).await, []);
    assert_eq!(
        (script.numbers("step"), script.numbers("alarm")),
        (vec![0, 2], vec![2])
    );
}

#[tokio::test(start_paused = true)]
async fn past_its_deadline_it_fails_and_a_resubmit_hands_it_off_anew() {
    let (script, ticket) = handing_off();
    let bus = script.start().await;
    bus.send(keyed("A", 0)).await.unwrap();
    bus.send(keyed("A", 1)).await.unwrap();
    sleep(HOUR - seconds(1)).await;
    assert_eq!(with_status(&bus, Status::Pending).await.len(), 2);
    sleep(seconds(3)).await;
    let failed = only(&bus, Status::Failed).await;
    assert_mentions(reason(&failed), &["import", "deadline"]);
    assert_eq!(script.numbers("alarm"), [0]);
    only(&bus, Status::Deferred).await;

    assert!(
        bus.resubmit("worker", &failed.summary.message_id)
            .await
            .unwrap()
    );
    bus.idle().await;
    assert!(!bus.complete(&ticket(0)).await.unwrap());
    assert!(bus.complete(&ticket(1)).await.unwrap());
    bus.idle().await;
    assert_eq!(script.numbers("step"), [0, 0, 1]);
}

#[tokio::test(start_paused = true)]
async fn on_a_broker_it_needs_a_durable_store() {
    let builder = handing_off().0.unhosted().host::<Relay>();
    let bus = builder.transport(Broker::default()).start().await.unwrap();
    bus.send(RelayStep { number: 0 }).await.unwrap();
    assert_mentions(
        reason(&only(&bus, Status::Failed).await),
        &["durable store"],
    );
    assert_mentions(bus.complete("").await.unwrap_err(), &["durable store"]);
}

#[tokio::test]
async fn the_harness_lists_settles_and_outwaits_handoffs() {
    let script = Script::failing(|call| call.ctx.hand_off("import", HOUR).is_empty());
    let harness = Harness::start(script.unhosted().host::<Worker>())
        .await
        .unwrap();
    for number in 0..3 {
        let record = harness.deliver(unkeyed(number)).await.unwrap();
        assert_eq!(record.summary.status, Status::Pending);
    }
    let open = harness.handoffs().await.unwrap();
    assert_eq!((open.len(), &*open[0].label), (3, "import"));
    assert!(harness.complete(&open[0].ticket).await.unwrap());
    assert!(harness.fail(&open[1].ticket, "rejected").await.unwrap());
    assert_eq!(with_status(harness.bus(), Status::Failed).await.len(), 1);
    harness.advance(HOUR + seconds(1)).await.unwrap();
    assert_eq!(with_status(harness.bus(), Status::Failed).await.len(), 2);
    assert!(harness.handoffs().await.unwrap().is_empty());
}
