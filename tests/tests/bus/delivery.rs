//! Who gets a message, and when what a handler sends leaves.

use nimbus_core::store::Status;
use nimbus_core::transport::InMemory;
use nimbus_core::{
    ConsumeContext, Error, Next, Result, Retry, SendOptions, State, consumes, endpoint, event,
};

use crate::support::*;
use crate::system::*;

#[event(namespace = "Test")]
struct Happened {
    number: u32,
}

#[event(namespace = "Test", implements(Happened))]
struct Moved {
    number: u32,
}

#[event(namespace = "Test", implements(Happened))]
struct Billed {
    number: u32,
}

#[event(namespace = "Test", implements(Moved, Billed))]
struct Shipped {
    number: u32,
}

#[endpoint]
struct Audit;

#[endpoint]
struct Tracking;

#[consumes(Happened, endpoint = Audit)]
async fn root(event: Happened, ctx: ConsumeContext, script: State<Script>) -> Result<()> {
    script.run("root", event.number, ctx).await
}

#[consumes(Moved, Billed, endpoint = Audit)]
async fn sides(ctx: ConsumeContext, script: State<Script>) -> Result<()> {
    script
        .run("sides", ctx.message::<Happened>()?.number, ctx)
        .await
}

#[consumes(Shipped, endpoint = Tracking)]
async fn leaf(event: Shipped, ctx: ConsumeContext, script: State<Script>) -> Result<()> {
    script.run("leaf", event.number, ctx).await
}

#[tokio::test(start_paused = true)]
async fn a_diamond_reaches_each_handler_once() {
    let script = Script::succeeding();
    let bus = script
        .unhosted()
        .host::<Audit>()
        .host::<Tracking>()
        .start()
        .await
        .unwrap();
    bus.publish(Shipped { number: 1 }).await.unwrap();
    bus.publish(Moved { number: 2 }).await.unwrap();
    bus.publish(Happened { number: 3 }).await.unwrap();
    bus.idle().await;
    assert_eq!(script.numbers("root"), [1, 2, 3]);
    assert_eq!(script.numbers("sides"), [1, 2]);
    assert_eq!(script.numbers("leaf"), [1]);

    let moved = &script.calls("sides")[1].ctx;
    assert!(moved.is::<Moved>() && !moved.is::<Billed>());
    assert_mentions(
        moved.message::<Billed>().err().unwrap(),
        &["Test:Moved", "ctx.is::<Billed>()"],
    );
}

#[tokio::test(start_paused = true)]
async fn unknown_urns_are_passed_over_and_case_does_not_matter() {
    let (script, queues) = (Script::succeeding(), InMemory::new());
    let bus = script
        .unhosted()
        .host::<Audit>()
        .transport(queues.clone())
        .start()
        .await
        .unwrap();
    let types = r#"["urn:message:New:Thing","URN:MESSAGE:test:happened"]"#;
    inject(
        &queues,
        "audit",
        format!(r#"{{"messageType":{types},"message":{{"number":7}}}}"#),
    )
    .await;
    assert_eq!(
        only(&bus, Status::Completed).await.summary.message_type,
        "urn:message:New:Thing"
    );
    assert_eq!(script.numbers("root"), [7]);
}

#[tokio::test(start_paused = true)]
async fn a_command_that_reaches_nobody_is_an_error_and_an_event_is_not() {
    let bus = Script::succeeding().start().await;
    let error = bus.send(ReachNobody).await.unwrap_err();
    assert!(matches!(&error, Error::NoConsumer { command, .. } if command == "Test:ReachNobody"));
    bus.publish(Shipped { number: 1 }).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn what_a_handler_sends_leaves_only_if_it_succeeds() {
    let script = Script::new(|call| async move {
        if call.handler == "step" {
            call.ctx
                .send(RelayStep {
                    number: call.ctx.attempt(),
                })
                .await?;
            if call.ctx.attempt() < 3 {
                return Err("not yet".into());
            }
        }
        Ok(())
    });
    let bus = script
        .builder()
        .retry(Retry::fixed(5, seconds(1)))
        .start()
        .await
        .unwrap();
    bus.send(unkeyed(0)).await.unwrap();
    bus.idle().await;
    assert_eq!(script.numbers("relay"), [3]);

    let late = script.calls("step")[2]
        .ctx
        .send(RelayStep { number: 9 })
        .await;
    assert_mentions(late.unwrap_err(), &["system::step", "already returned"]);
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_that_reaches_nobody_is_retried_without_running_its_handler_again() {
    let script = Script::new(|call| async move {
        if call.handler == "step" {
            call.ctx.send(RelayStep { number: 1 }).await?;
            call.ctx.send(ReachNobody).await?;
        }
        Ok(())
    });
    let bus = script
        .builder()
        .retry(Retry::fixed(2, seconds(1)))
        .start()
        .await
        .unwrap();
    bus.send(unkeyed(0)).await.unwrap();
    let record = only(&bus, Status::Failed).await;
    assert_mentions(
        reason(&record),
        &["Test:ReachNobody", "no endpoint is subscribed"],
    );
    assert_eq!(
        (
            record.attempts.len(),
            script.numbers("step"),
            script.numbers("relay")
        ),
        (3, vec![0], vec![1])
    );
}

#[tokio::test(start_paused = true)]
async fn one_id_is_handled_once_per_endpoint_and_blank_ids_are_different_messages() {
    let (script, queues) = (Script::succeeding(), InMemory::new());
    let bus = script
        .builder()
        .transport(queues.clone())
        .start()
        .await
        .unwrap();
    let same = || SendOptions::new().message_id("AAAAAAAA-0000-0000-0000-000000000001");
    bus.send_with(unkeyed(1), same()).await.unwrap();
    bus.send_with(unkeyed(1), same()).await.unwrap();
    bus.idle().await;
    bus.send_with(unkeyed(1), same()).await.unwrap();
    bus.send_with(RelayStep { number: 1 }, same())
        .await
        .unwrap();
    let unset = r#"{"messageId":"00000000-0000-0000-0000-000000000000","#;
    for _ in 0..2 {
        inject(
            &queues,
            "worker",
            foreign("DoStep", r#"{"number":2}"#).replacen('{', unset, 1),
        )
        .await;
    }
    bus.idle().await;
    assert_eq!(
        (script.numbers("step"), script.numbers("relay")),
        (vec![1, 2, 2], vec![1])
    );
    assert!(bus.shutdown().await.unwrap().is_clean());
}

#[tokio::test(start_paused = true)]
async fn middleware_runs_outside_in_and_can_refuse_a_message() {
    let script = Script::succeeding();
    let note = |before: u32, after: u32| {
        let script = script.clone();
        move |ctx: ConsumeContext, next: Next| {
            let script = script.clone();
            async move {
                script.run("step", before, ctx.clone()).await?;
                next.run().await?;
                script.run("step", after, ctx).await
            }
        }
    };
    let guard = |ctx: ConsumeContext, next: Next| async move {
        if ctx.header("Tenant").is_none() {
            return Err(ctx.permanent("no tenant").into());
        }
        next.run().await
    };
    let builder = script.unhosted().host::<Worker>().retry(Retry::default());
    let bus = builder
        .middleware(guard)
        .middleware(note(1, 5))
        .middleware(note(2, 4))
        .start()
        .await
        .unwrap();
    bus.send_with(unkeyed(3), SendOptions::new().header("tenant", "acme"))
        .await
        .unwrap();
    bus.send(unkeyed(9)).await.unwrap();
    let refused = only(&bus, Status::Failed).await;
    assert_eq!(
        (refused.attempts.len(), reason(&refused)),
        (1, "bus::system::step: no tenant")
    );
    assert_eq!(script.numbers("step"), [1, 2, 3, 4, 5]);
}

#[tokio::test(start_paused = true)]
async fn what_a_failed_handler_sent_stays_behind_though_middleware_swallows_its_error() {
    let script = Script::new(|call| async move {
        if call.handler == "step" {
            call.ctx.send(RelayStep { number: 1 }).await?;
        }
        Err("declined".into())
    });
    let forgiving = |_: ConsumeContext, next: Next| async move { next.run().await.or(Ok(())) };
    let bus = script
        .builder()
        .middleware(forgiving)
        .start()
        .await
        .unwrap();
    bus.send(unkeyed(1)).await.unwrap();
    only(&bus, Status::Completed).await;
    assert!(script.calls("relay").is_empty());
}
