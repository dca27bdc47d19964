//! What a handler sends: its ids, and what happens while it cannot leave.

use std::sync::atomic::Ordering;

use nimbus_core::store::Status;
use nimbus_core::transport::{Health, InMemory};
use nimbus_core::{Bus, SendOptions, TracePropagator};
use tokio::time::sleep;
use tracing::Span;

use crate::broker::Broker;
use crate::database::Database;
use crate::support::*;
use crate::system::*;

const ID: &str = "00000000-0000-0000-0000-000000000001";

fn sending(numbers: &'static [u32]) -> Script {
    Script::new(move |call| async move {
        for &number in numbers.iter().filter(|_| call.handler == "step") {
            call.ctx.send(RelayStep { number }).await?;
        }
        Ok(())
    })
}

#[tokio::test(start_paused = true)]
async fn a_second_run_repeats_no_follow_up_and_loses_none_in_whatever_order_it_sends() {
    let (queues, receiver) = (InMemory::new(), Script::succeeding());
    let relay = receiver
        .unhosted()
        .host::<Relay>()
        .transport(queues.clone());
    let relay = relay.start().await.unwrap();
    // Each sender has a store of its own, as if the one before had died before its outcome.
    let run = async |numbers, id| {
        let builder = sending(numbers).unhosted().host::<Worker>();
        let bus = builder.transport(queues.clone()).start().await.unwrap();
        let options = SendOptions::new().message_id(id);
        bus.send_with(unkeyed(0), options).await.unwrap();
        bus.idle().await;
        bus.shutdown().await.unwrap();
        relay.idle().await;
        let mut received = receiver.numbers("relay");
        received.sort_unstable();
        received
    };
    assert_eq!(run(&[1, 2, 2], ID).await, [1, 2, 2]);
    assert_eq!(run(&[3, 2, 1, 2, 2], ID).await, [1, 2, 2, 2, 3]);
    let other = "00000000-0000-0000-0000-000000000002";
    assert_eq!(run(&[3], other).await, [1, 2, 2, 2, 3, 3]);
}

#[tokio::test(start_paused = true)]
async fn follow_ups_outlast_an_outage_and_a_restart_and_their_handler_runs_once() {
    let (broker, database) = (Broker::default(), Database::fenced());
    let refuses = broker.refuses.clone();
    let script = Script::new(move |call| {
        refuses.fetch_or(call.handler == "step", Ordering::SeqCst);
        async move {
            if call.handler == "step" {
                call.ctx.send(RelayStep { number: 7 }).await?;
            }
            Ok(())
        }
    });
    let start = async || {
        let builder = script.builder().transport(broker.clone());
        builder.store(database.clone()).start().await.unwrap()
    };
    let bus = start().await;
    bus.send(keyed("A", 1)).await.unwrap();
    sleep(seconds(600)).await;
    assert_mentions(
        format!("{:?}", bus.health()),
        &["`worker` sends cannot leave", "it is away"],
    );
    bus.shutdown().await.unwrap();
    broker.refuses.store(false, Ordering::SeqCst);
    let bus = start().await;
    sleep(seconds(60)).await;
    assert_eq!(
        (script.numbers("step"), script.numbers("relay")),
        (vec![1], vec![7])
    );
    assert_eq!(with_status(&bus, Status::Completed).await.len(), 2);
    assert_eq!(bus.health(), Health::Healthy);
}

struct Panicking;

impl TracePropagator for Panicking {
    fn inject(&self, _: &Span) -> Option<String> {
        std::panic::resume_unwind(Box::new("a bug in the propagator"))
    }

    fn extract(&self, _: &Span, _: &str) {
        std::panic::resume_unwind(Box::new("a bug in the propagator"))
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_is_kept_on_the_broker_when_the_propagator_panics() {
    let broker = Broker::default();
    let builder = Script::succeeding().unhosted().host::<Relay>();
    let builder = builder
        .transport(broker.clone())
        .trace_propagator(Panicking);
    let bus: Bus = builder.start().await.unwrap();
    let parent =
        r#""headers":{"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}"#;
    let envelope = foreign("RelayStep", &format!(r#"{{"number":1}},{parent}"#));
    inject(&broker, "relay", envelope).await;
    assert_mentions(
        reason(&only(&bus, Status::Failed).await),
        &["a bug in the propagator"],
    );
    assert_eq!(broker.set_aside(), 1);
}

#[tokio::test(start_paused = true)]
async fn one_body_for_two_tenants_is_two_messages_in_any_run() {
    let (queues, receiver) = (InMemory::new(), Script::succeeding());
    let relay = receiver.unhosted().host::<Relay>();
    let relay = relay.transport(queues.clone()).start().await.unwrap();
    // Two runs die after their first send, and a third ends.
    for tenants in [&["acme"][..], &["zenith"], &["zenith", "acme"]] {
        let script = Script::new(move |call| async move {
            for &tenant in tenants {
                let options = SendOptions::new().header("tenant", tenant);
                call.ctx.send_with(RelayStep { number: 1 }, options).await?;
            }
            Ok(())
        });
        let builder = script.unhosted().host::<Worker>();
        let bus = builder.transport(queues.clone()).start().await.unwrap();
        let options = SendOptions::new().message_id(ID);
        bus.send_with(unkeyed(0), options).await.unwrap();
        bus.idle().await;
        bus.shutdown().await.unwrap();
        relay.idle().await;
        let expected = if tenants == ["acme"] { 1 } else { 2 };
        assert_eq!(receiver.numbers("relay").len(), expected);
    }
}
