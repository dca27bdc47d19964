//! The test harness, as a user's tests use it.

use nimbus_core::Retry;
use nimbus_core::store::Status;
use nimbus_core::testing::Harness;

use crate::support::*;
use crate::system::*;

async fn worker_that_asks_the_relay() -> Harness {
    let script = Script::new(|call| async move {
        let Doubled { number } = call
            .ctx
            .request(AskRelay {
                number: call.number,
            })
            .await?;
        Ok(call.ctx.send(RelayStep { number }).await?)
    });
    Harness::start(
        script
            .unhosted()
            .host::<Worker>()
            .retry(Retry::fixed(2, seconds(600))),
    )
    .await
    .unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_stub_answers_and_what_was_sent_is_recorded() {
    let harness = worker_that_asks_the_relay().await;
    harness.stub_reply(|ask: AskRelay| match ask.number {
        0 => Err("out of stock".into()),
        number => Ok(Doubled {
            number: number + 100,
        }),
    });
    assert_eq!(
        harness.deliver(unkeyed(1)).await.unwrap().summary.status,
        Status::Completed
    );
    let raw = harness
        .deliver_raw(foreign("DoStep", r#"{"Number":2}"#))
        .await
        .unwrap();
    assert_eq!(raw.summary.status, Status::Completed);
    let failed = harness.deliver(unkeyed(0)).await.unwrap();
    assert_eq!(
        (failed.summary.status, failed.attempts.len()),
        (Status::Failed, 3)
    );
    assert_mentions(reason(&failed), &["out of stock"]);
    assert_eq!(
        harness.sent::<RelayStep>(),
        [RelayStep { number: 101 }, RelayStep { number: 102 }]
    );
    assert_eq!(harness.sent::<DoStep>(), []);
}

#[tokio::test(start_paused = true)]
async fn mistakes_are_named() {
    let harness = worker_that_asks_the_relay().await;
    assert_mentions(
        reason(&harness.deliver(unkeyed(1)).await.unwrap()),
        &["Test:AskRelay", "stub_reply"],
    );
    assert_eq!(
        harness
            .deliver(RelayStep { number: 1 })
            .await
            .unwrap()
            .summary
            .status,
        Status::Unsupported
    );
    assert_eq!(
        harness.deliver_raw("{").await.unwrap().summary.status,
        Status::DeadLettered
    );
    let both = Harness::start(Script::succeeding().builder()).await;
    assert_mentions(both.unwrap_err(), &["`relay`, `worker`", ".host::<..>()"]);
}

#[tokio::test(start_paused = true)]
async fn a_context_lets_a_test_call_a_handler_directly() {
    let harness = worker_that_asks_the_relay().await;
    let ctx = harness.context(&keyed("A", 1)).unwrap();
    assert_eq!(
        (
            ctx.session_key(),
            ctx.attempt(),
            ctx.message::<DoStep>().unwrap()
        ),
        (Some("A"), 1, keyed("A", 1))
    );
    ctx.send(RelayStep { number: 5 }).await.unwrap();
    assert_eq!(harness.sent::<RelayStep>(), [RelayStep { number: 5 }]);
}
