//! Request and reply.

use std::time::Duration;

use nimbus_core::store::Status;
use nimbus_core::{Error, Retry, SendOptions};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::support::*;
use crate::system::*;

fn ask(key: Option<&str>, number: u32) -> DoubleNumber {
    DoubleNumber {
        key: key.map(str::to_owned),
        number,
    }
}

#[tokio::test(start_paused = true)]
async fn concurrent_requests_never_mix() {
    let script = Script::new(|call| async move {
        sleep(Duration::from_millis(u64::from(call.number * 37 % 101))).await;
        Ok(())
    });
    let (bus, mut requests) = (script.start().await, JoinSet::new());
    for number in 0..300 {
        let bus = bus.clone();
        requests.spawn(async move { (number, bus.request(ask(None, number)).await.unwrap()) });
    }
    for (number, reply) in requests.join_all().await {
        assert_eq!(reply.number, number * 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_times_out_and_is_not_run_once_expired() {
    let script = Script::new(|_| async {
        sleep(seconds(60)).await;
        Ok(())
    });
    let bus = script.start().await;
    bus.send(keyed("A", 1)).await.unwrap();
    let error = bus.request(ask(Some("A"), 2)).await.unwrap_err();
    assert!(
        matches!(error, Error::Timeout { after, .. } if after == seconds(30)),
        "{error}"
    );
    assert_mentions(
        reason(&only(&bus, Status::DeadLettered).await),
        &["expired"],
    );
    assert!(script.calls("double").is_empty());

    let patient = SendOptions::new().time_to_live(Duration::MAX);
    assert_eq!(
        bus.request_with(ask(Some("A"), 3), patient)
            .await
            .unwrap()
            .number,
        6
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_request_is_answered_before_its_timeout_and_blocks_no_session() {
    let script = Script::failing(|call| call.number == 1);
    let bus = script
        .builder()
        .retry(Retry::fixed(99, seconds(20)))
        .start()
        .await
        .unwrap();
    let error = bus.request(ask(Some("A"), 1)).await.unwrap_err();
    assert!(
        matches!(&error, Error::Faulted { reason, .. } if reason == "declined"),
        "{error}"
    );
    assert_eq!(bus.request(ask(Some("A"), 2)).await.unwrap().number, 4);
    assert_eq!(script.numbers("double"), [1, 1, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_meets_a_blocked_session_is_told_at_once() {
    let script = Script::new(|call| async move {
        sleep(seconds(1)).await;
        if call.handler == "step" {
            Err("declined".into())
        } else {
            Ok(())
        }
    });
    let (bus, began) = (script.start().await, Instant::now());
    bus.send(keyed("A", 1)).await.unwrap();
    // The first waits in the session when that blocks; the second arrives afterwards.
    for number in [2, 3] {
        assert_mentions(
            bus.request(ask(Some("A"), number)).await.unwrap_err(),
            &["session \"A\" is blocked"],
        );
    }
    assert_eq!(began.elapsed().as_secs(), 1);
    bus.idle().await;
    bus.skip(
        "worker",
        &with_status(&bus, Status::Failed).await[0].message_id,
    )
    .await
    .unwrap();
    assert_eq!(bus.request(ask(Some("A"), 4)).await.unwrap().number, 8);
    assert_eq!(script.numbers("double"), [4]);
}

#[tokio::test(start_paused = true)]
async fn handlers_can_ask_each_other_and_themselves_with_every_slot_taken() {
    let script = Script::new(|call| async move {
        let number = call.number;
        let reply = match call.handler {
            "step" => call.ctx.request(AskRelay { number }).await?,
            "answer" => call.ctx.request(ask(None, number)).await?,
            _ => return Ok(()),
        };
        assert_eq!(reply.number, number * 2);
        Ok(())
    });
    let bus = script
        .builder()
        .concurrency(1)
        .prefetch(2)
        .start()
        .await
        .unwrap();
    for number in 0..20 {
        bus.send(unkeyed(number)).await.unwrap();
    }
    bus.idle().await;
    assert_eq!(with_status(&bus, Status::Completed).await.len(), 60);
}

#[tokio::test(start_paused = true)]
async fn a_request_into_the_handlers_own_session_is_refused_rather_than_left_to_time_out() {
    let script = Script::new(|call| async move {
        if call.handler == "step" {
            call.ctx.request(ask(Some("B"), 1)).await?;
            call.ctx.request(ask(Some("A"), 2)).await?;
        }
        Ok(())
    });
    let bus = script.start().await;
    bus.send(keyed("A", 0)).await.unwrap();
    assert_mentions(
        reason(&only(&bus, Status::Failed).await),
        &["its own session \"A\""],
    );
    assert_eq!(script.numbers("double"), [1]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_merely_sent_completes() {
    let bus = Script::succeeding().start().await;
    bus.send(ask(None, 1)).await.unwrap();
    assert_eq!(only(&bus, Status::Completed).await.attempts.len(), 1);
}
