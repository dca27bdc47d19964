//! What the bus does around a store that outlives it, and is sometimes away.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use nimbus_core::store::*;
use nimbus_core::transport::{Health, InMemory};
use tokio::time::sleep;

use crate::database::Database;
use crate::support::*;
use crate::system::*;

#[tokio::test(start_paused = true)]
async fn while_the_store_is_down_the_bus_waits_and_says_so() {
    let (script, database) = (Script::succeeding(), Database::default());
    let bus = script
        .builder()
        .store(database.clone())
        .start()
        .await
        .unwrap();
    database.down.store(true, Ordering::SeqCst);
    for number in 0..3 {
        bus.send(keyed("A", number)).await.unwrap();
    }
    sleep(seconds(60)).await;
    assert_eq!(
        bus.health(),
        Health::Degraded("the store is unavailable: connection refused".into())
    );
    assert!(script.calls("step").is_empty());
    database.down.store(false, Ordering::SeqCst);
    bus.idle().await;
    assert_eq!(
        (script.numbers("step"), bus.health()),
        (vec![0, 1, 2], Health::Healthy)
    );
}

#[tokio::test(start_paused = true)]
async fn an_operators_action_in_the_store_is_picked_up_within_a_second() {
    let (script, database) = (
        Script::failing(|call| call.number == 1),
        Database::default(),
    );
    let bus = script
        .builder()
        .store(database.clone())
        .start()
        .await
        .unwrap();
    bus.send(keyed("A", 1)).await.unwrap();
    bus.send(keyed("A", 2)).await.unwrap();
    let id = only(&bus, Status::Deferred).await.summary.message_id;
    let blocker = &with_status(&bus, Status::Failed).await[0];
    let skip = Action::new(ActionKind::Skip, "operator", SystemTime::now());
    assert!(
        database
            .act(&blocker.endpoint, &blocker.message_id, &skip)
            .await
            .unwrap()
    );
    sleep(seconds(1)).await;
    assert_eq!(with_status(&bus, Status::Completed).await[0].message_id, id);
}

#[tokio::test(start_paused = true)]
async fn a_bus_on_a_slow_store_becomes_idle() {
    let database = Database {
        latency: Duration::from_millis(500),
        ..Database::default()
    };
    let bus = Script::succeeding()
        .builder()
        .store(database)
        .start()
        .await
        .unwrap();
    bus.send(unkeyed(1)).await.unwrap();
    tokio::time::timeout(seconds(60), only(&bus, Status::Completed))
        .await
        .expect("never idle");
}

#[tokio::test(start_paused = true)]
async fn shutdown_reports_an_endpoint_that_does_not_answer() {
    let stuck = Database {
        is_stuck_memory: true,
        ..Database::default()
    };
    let builder = Script::succeeding().unhosted().host::<Worker>();
    let bus = builder.store(stuck).start().await.unwrap();
    let report = bus.shutdown().await.unwrap();
    assert!(report.left[0].unresponsive);
    assert_mentions(report, &["worker", "did not answer"]);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_lost_its_lease_leaves_the_retry_to_the_one_that_has_it() {
    let losing = Script::new(|call| async move {
        if call.handler == "alarm" {
            return Ok(());
        }
        if call.ctx.attempt() == 1 {
            return Err(call.ctx.permanent("never").into());
        }
        sleep(seconds(20)).await;
        Err("not yet".into())
    });
    let gaining = Script::new(|_| async {
        sleep(seconds(100)).await;
        Ok(())
    });
    let cut_off = Database::default();
    let builder = losing
        .builder()
        .retry(nimbus_core::Retry::fixed(3, seconds(1)));
    let bus = builder.store(cut_off.clone()).start().await.unwrap();
    bus.send(keyed("A", 1)).await.unwrap();
    let id = only(&bus, Status::Failed).await.summary.message_id;
    bus.resubmit("worker", &id).await.unwrap();
    sleep(seconds(1)).await;

    cut_off.down.store(true, Ordering::SeqCst);
    let reachable = cut_off.other_connection();
    let other = gaining.builder().store(reachable).start().await.unwrap();
    sleep(seconds(12)).await;
    cut_off.down.store(false, Ordering::SeqCst);
    other.idle().await;
    let record = cut_off.record("worker", &id).await.unwrap().unwrap();
    assert_eq!(record.summary.status, Status::Completed);
    assert_eq!(
        (losing.calls("step").len(), gaining.calls("step").len()),
        (2, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_succeeded_during_a_long_outage_is_not_run_again() {
    // Both handlers fail at first, so the message runs under a lease once it is resubmitted.
    let script = Script::new(|call| async move {
        sleep(seconds(1)).await;
        let succeeds_at = if call.handler == "first" { 2 } else { 3 };
        match call.ctx.attempt() {
            1 => Err(call.ctx.permanent("never").into()),
            attempt if attempt < succeeds_at => Err("not yet".into()),
            _ => Ok(()),
        }
    });
    let database = Database::default();
    let builder = script
        .builder()
        .retry(nimbus_core::Retry::fixed(1, seconds(15)));
    let bus = builder.store(database.clone()).start().await.unwrap();
    bus.publish(StepNoted {
        key: None,
        number: 1,
    })
    .await
    .unwrap();
    let id = only(&bus, Status::Failed).await.summary.message_id;
    bus.resubmit("worker", &id).await.unwrap();
    sleep(seconds(1)).await;
    database.down.store(true, Ordering::SeqCst);
    // Its admission is the call that is stuck.
    bus.send(unkeyed(2)).await.unwrap();
    sleep(seconds(30)).await;
    database.down.store(false, Ordering::SeqCst);
    sleep(seconds(60)).await;
    assert_eq!(
        (script.calls("first").len(), script.calls("second").len()),
        (2, 3)
    );
}

/// Runs a process until everything in it waits, and then ends it as `kill -9` would.
fn run_and_kill(script: &Script, database: &Database, steps: Vec<DoStep>) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(async {
        let bus = script
            .builder()
            .transport(InMemory::new())
            .store(database.clone())
            .start()
            .await
            .unwrap();
        for step in steps {
            bus.send(step).await.unwrap();
        }
        sleep(seconds(5)).await;
    });
}

#[test]
fn a_message_that_kills_the_process_is_set_aside_and_its_neighbours_are_not() {
    // Step 0 never returns; those beside it are still running at the first two kills.
    let patient = Arc::new(AtomicBool::new(true));
    let hangs = Arc::clone(&patient);
    let script = Script::new(move |call| {
        let hangs = call.number == 0 || hangs.load(Ordering::SeqCst);
        async move {
            if hangs {
                std::future::pending().await
            } else {
                Ok(())
            }
        }
    });
    let database = Database::default();
    run_and_kill(
        &script,
        &database,
        vec![unkeyed(0), unkeyed(1), keyed("A", 2), keyed("A", 3)],
    );
    run_and_kill(&script, &database, Vec::new());
    patient.store(false, Ordering::SeqCst);
    for _ in 0..3 {
        run_and_kill(&script, &database, Vec::new());
    }
    assert_eq!(script.numbers("step"), [0, 1, 2, 0, 1, 2, 0, 1, 2, 3, 0]);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let records = runtime.block_on(database.find(&Query::default())).unwrap();
    let statuses: Vec<_> = records.iter().rev().map(|record| record.status).collect();
    assert_eq!(
        statuses,
        [
            Status::DeadLettered,
            Status::Completed,
            Status::Completed,
            Status::Completed
        ]
    );
    assert_mentions(records[3].reason.as_ref().unwrap(), &["stopped 3 times"]);
}
