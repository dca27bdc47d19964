//! A message that waits holds up its own key, and nothing else.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nimbus_core::store::Status;
use nimbus_core::transport::{Health, InMemory};
use nimbus_core::{Bus, BusBuilder, Permanent, Retry};
use tokio::time::{Instant, sleep};

use crate::broker::Broker;
use crate::database::Database;
use crate::support::*;
use crate::system::*;

/// Steps from this number on succeed.
const HEALTHY: u32 = 1000;

fn patient(script: &Script) -> BusBuilder {
    (script.builder().retry(Retry::fixed(1, seconds(120)))).store(Database::fenced())
}

fn healthy_runs(script: &Script) -> usize {
    let numbers = script.numbers("step");
    numbers.iter().filter(|number| **number >= HEALTHY).count()
}

#[tokio::test(start_paused = true)]
async fn more_retries_than_the_prefetch_hold_up_no_other_message() {
    let keyed_sevens = (0..280).map(|number| keyed(&format!("bad {}", number / 7), number));
    let singles = (0..300).map(unkeyed);
    for failing in [Vec::from_iter(keyed_sevens), Vec::from_iter(singles)] {
        let script = Script::failing(|call| call.number < HEALTHY && call.ctx.attempt() == 1);
        let bus = patient(&script).start().await.unwrap();
        let count = failing.len();
        for step in failing {
            bus.send(step).await.unwrap();
        }
        for number in HEALTHY..HEALTHY + 100 {
            bus.send(keyed(&number.to_string(), number)).await.unwrap();
        }
        sleep(Duration::from_millis(500)).await;
        assert_eq!(
            (healthy_runs(&script), bus.health()),
            (100, Health::Healthy)
        );

        bus.idle().await;
        assert_eq!(
            with_status(&bus, Status::Completed).await.len(),
            count + 100
        );
        let first_key = script.calls("step").into_iter();
        let first_key = first_key.filter(|call| call.ctx.session_key() == Some("bad 0"));
        assert!(first_key.map(|call| call.number).is_sorted());
    }
}

#[tokio::test(start_paused = true)]
async fn released_sessions_that_wait_for_a_retry_hold_up_no_resubmit() {
    let script = Script::new(|call| async move {
        match (call.handler, call.ctx.attempt(), call.number) {
            ("step", 1, _) => Err(Permanent::new("never").into()),
            ("step", _, ..HEALTHY) => Err("not yet".into()),
            _ => Ok(()),
        }
    });
    let bus = patient(&script).start().await.unwrap();
    for number in 0..400 {
        let key = format!("key {}", number % 20);
        bus.send(keyed(&key, number)).await.unwrap();
    }
    bus.idle().await;
    bus.send(keyed("other", HEALTHY)).await.unwrap();
    bus.idle().await;
    let mut failed = with_status(&bus, Status::Failed).await;
    let other = failed.pop().unwrap();
    assert_eq!(failed.len(), 20);
    for each in failed {
        assert!(bus.resubmit("worker", &each.message_id).await.unwrap());
    }
    sleep(seconds(2)).await;
    assert!(bus.resubmit("worker", &other.message_id).await.unwrap());
    sleep(seconds(1)).await;
    assert_eq!(healthy_runs(&script), 2);
}

#[tokio::test(start_paused = true)]
async fn later_retries_keep_their_times_and_their_count_across_restarts() {
    let (began, times) = (Instant::now(), Arc::new(std::sync::Mutex::new(Vec::new())));
    let noted = Arc::clone(&times);
    let script = Script::failing(move |call| {
        let is_step = call.handler == "step";
        (noted.lock().unwrap()).extend(is_step.then(|| began.elapsed().as_secs() / 60));
        is_step
    });
    // The records, and the clock that a paused runtime moves, outlive each bus.
    let (database, queues) = (Database::fenced(), InMemory::new());
    let start = async || {
        let retry =
            Retry::fixed(1, Duration::from_millis(10)).then_later([1, 10].map(Duration::from_mins));
        let builder = script.builder().retry(retry).transport(queues.clone());
        builder.store(database.clone()).start().await.unwrap()
    };
    let mut bus = start().await;
    bus.send(keyed("A", 1)).await.unwrap();
    for _ in 0..30 {
        sleep(seconds(25)).await;
        assert!(bus.shutdown().await.unwrap().is_clean());
        bus = start().await;
    }
    let failed = only(&bus, Status::Failed).await;
    assert_eq!(*times.lock().unwrap(), [0, 0, 1, 11]);
    assert_eq!(failed.attempts.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn without_a_durable_store_health_says_when_retries_fill_the_prefetch() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = Arc::clone(&is_mended);
    let script = Script::failing(move |_| !mended.load(Ordering::SeqCst));
    let builder = script.unhosted().host::<Relay>().concurrency(4).prefetch(4);
    let builder = builder
        .transport(Broker::default())
        .retry(Retry::fixed(9, seconds(120)));
    let bus = builder.start().await.unwrap();
    let send = async |bus: &Bus, numbers: std::ops::Range<u32>| {
        for number in numbers {
            bus.send(RelayStep { number }).await.unwrap();
        }
        sleep(seconds(1)).await;
        bus.health()
    };
    assert_eq!(send(&bus, 0..3).await, Health::Healthy);
    assert_mentions(
        format!("{:?}", send(&bus, 3..9).await),
        &[
            "Degraded",
            "`relay`",
            "fill its prefetch",
            "nimbus_resolver::connect",
        ],
    );
    is_mended.store(true, Ordering::SeqCst);
    bus.idle().await;
    assert_eq!(send(&bus, 0..0).await, Health::Healthy);
}

#[tokio::test(start_paused = true)]
async fn a_refused_request_is_over_when_its_session_is_released() {
    let script = Script::failing(|call| call.handler == "step" && call.ctx.attempt() == 1);
    let bus = script
        .builder()
        .store(Database::fenced())
        .start()
        .await
        .unwrap();
    bus.send(keyed("A", 0)).await.unwrap();
    let blocker = only(&bus, Status::Failed).await.summary.message_id;
    for number in 1..=3 {
        let key = Some("A".into());
        let refused = bus.request(DoubleNumber { key, number }).await;
        assert_mentions(refused.unwrap_err(), &["is blocked"]);
    }
    bus.idle().await;
    assert_eq!(with_status(&bus, Status::Failed).await.len(), 1);
    for refused in with_status(&bus, Status::Skipped).await {
        assert!(refused.caller_answered);
    }
    assert!(bus.resubmit("worker", &blocker).await.unwrap());
    bus.idle().await;
    assert_eq!(
        (script.numbers("step"), script.numbers("double")),
        (vec![0, 0], vec![])
    );
}
