//! Order, blocking and fairness.

use nimbus_core::store::Status;
use nimbus_core::transport::InMemory;
use nimbus_core::{Bus, Retry};
use tokio::time::{Instant, sleep};

use crate::support::*;
use crate::system::*;

fn taking_a_second() -> Script {
    Script::new(|_| async {
        sleep(seconds(1)).await;
        Ok(())
    })
}

async fn seconds_until_idle(bus: &Bus, steps: impl IntoIterator<Item = DoStep>) -> u64 {
    let began = Instant::now();
    for step in steps {
        bus.send(step).await.unwrap();
    }
    bus.idle().await;
    began.elapsed().as_secs()
}

#[tokio::test(start_paused = true)]
async fn one_key_runs_serially_and_keys_run_side_by_side_up_to_the_concurrency() {
    let bus = taking_a_second()
        .builder()
        .concurrency(1)
        .endpoint_concurrency::<Worker>(4)
        .start()
        .await
        .unwrap();
    assert_eq!(
        seconds_until_idle(&bus, (0..8).map(|number| keyed("A", number))).await,
        8
    );
    assert_eq!(
        seconds_until_idle(
            &bus,
            (0..8).map(|number| keyed(&number.to_string(), number))
        )
        .await,
        2
    );
    assert_eq!(seconds_until_idle(&bus, (0..8).map(unkeyed)).await, 2);
}

/// Step 1 of session A has failed; a step and an event of A wait behind it, and B has run.
async fn blocked() -> (Script, Bus, String) {
    let script = Script::failing(|call| {
        call.handler == "step" && call.number == 1 && call.ctx.attempt() == 1
    });
    let bus = script.start().await;
    for step in [keyed("A", 1), keyed("A", 2), keyed("B", 10)] {
        bus.send(step).await.unwrap();
    }
    bus.idle().await;
    bus.publish(StepNoted {
        key: Some("A".into()),
        number: 3,
    })
    .await
    .unwrap();
    let failed = only(&bus, Status::Failed).await.summary;
    assert!(failed.blocks_session);
    assert_eq!(with_status(&bus, Status::Deferred).await.len(), 2);
    assert_eq!(
        (script.numbers("step"), script.numbers("first")),
        (vec![1, 10], vec![])
    );
    (script, bus, failed.message_id)
}

#[tokio::test(start_paused = true)]
async fn resubmit_releases_a_session_in_order_ahead_of_newer_arrivals() {
    let (script, bus, id) = blocked().await;
    assert!(bus.resubmit("worker", &id).await.unwrap());
    bus.send(keyed("A", 4)).await.unwrap();
    bus.idle().await;
    assert_eq!(
        (script.numbers("step"), script.numbers("first")),
        (vec![1, 10, 1, 2, 4], vec![3])
    );
    assert!(bus.shutdown().await.unwrap().is_clean());
}

#[tokio::test(start_paused = true)]
async fn skip_releases_a_session_without_the_failed_message() {
    let (script, bus, id) = blocked().await;
    assert!(!bus.skip("relay", &id).await.unwrap());
    assert!(bus.skip("worker", &id).await.unwrap());
    assert_eq!(only(&bus, Status::Skipped).await.summary.message_id, id);
    assert_eq!(script.numbers("step"), [1, 10, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_foreign_senders_key_is_read_from_the_body_in_any_spelling() {
    let (script, queues) = (Script::succeeding(), InMemory::new());
    let bus = script
        .builder()
        .transport(queues.clone())
        .start()
        .await
        .unwrap();
    let key = "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9";
    let unreadable = format!(r#"{{"KEY":"{}","number":"one"}}"#, key.to_uppercase());
    inject(&queues, "worker", foreign("DoStep", &unreadable)).await;
    inject(
        &queues,
        "worker",
        foreign("DoStep", r#"{"key":{"no":"scalar"},"number":2}"#),
    )
    .await;
    bus.send(keyed(key, 3)).await.unwrap();
    bus.send(unkeyed(4)).await.unwrap();
    assert_eq!(
        only(&bus, Status::Deferred)
            .await
            .summary
            .session
            .as_deref(),
        Some(key)
    );
    let set_aside = with_status(&bus, Status::DeadLettered).await;
    assert_eq!(
        set_aside
            .iter()
            .map(|each| each.blocks_session)
            .collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!(script.numbers("step"), [4]);
}

#[tokio::test(start_paused = true)]
async fn a_hot_or_retrying_key_does_not_starve_the_others() {
    let retrying = Script::failing(|call| call.number == 0 && call.ctx.attempt() == 1);
    for script in [taking_a_second(), retrying] {
        let bus = script
            .builder()
            .retry(Retry::fixed(1, seconds(600)))
            .start()
            .await
            .unwrap();
        let began = Instant::now();
        for number in 0..1500 {
            bus.send(keyed("hot", number)).await.unwrap();
        }
        bus.request(DoubleNumber {
            key: Some("cold".into()),
            number: 1,
        })
        .await
        .unwrap();
        assert!(
            began.elapsed() < seconds(3),
            "the cold key waited {:?}",
            began.elapsed()
        );
        bus.idle().await;
        let mut order = script.numbers("step");
        order.dedup();
        assert_eq!(order, (0..1500).collect::<Vec<_>>());
    }
}
