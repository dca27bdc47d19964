//! Scheduled messages.

use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nimbus_core::SendOptions;
use nimbus_core::store::Status;
use nimbus_core::testing::Harness;
use nimbus_core::transport::{Health, InMemory};
use tokio::time::sleep;

use crate::broker::Broker;
use crate::database::Database;
use crate::support::*;
use crate::system::*;

const ID: &str = "0000000a-0000-0000-0000-000000000001";
const DAY: Duration = Duration::from_hours(24);

fn after(delay: Duration) -> SendOptions {
    SendOptions::new().delay(delay)
}

#[tokio::test(start_paused = true)]
async fn a_message_is_never_early_and_takes_its_place_when_it_is_sent() {
    let script = Script::succeeding();
    let bus = script.start().await;
    bus.send_with(keyed("A", 3), after(seconds(60)))
        .await
        .unwrap();
    bus.send_with(keyed("A", 4), after(seconds(60)))
        .await
        .unwrap();
    bus.send_with(keyed("A", 1), SendOptions::new().deliver_at(UNIX_EPOCH))
        .await
        .unwrap();
    bus.send(keyed("A", 2)).await.unwrap();
    bus.idle().await;
    sleep(Duration::from_millis(59_990)).await;
    assert_eq!(script.numbers("step"), [1, 2]);
    sleep(Duration::from_millis(20)).await;
    assert_eq!(script.numbers("step"), [1, 2, 3, 4]);
}

#[tokio::test(start_paused = true)]
async fn a_delay_of_ages_never_wraps() {
    let script = Script::succeeding();
    let bus = script.start().await;
    let far = SendOptions::new().deliver_at(SystemTime::now() + DAY * 365 * 20_000);
    bus.send_with(unkeyed(1), after(DAY * 365 * 50))
        .await
        .unwrap();
    for options in [after(Duration::MAX), after(DAY * 365 * 600), far] {
        assert_mentions(
            bus.send_with(unkeyed(2), options).await.unwrap_err(),
            &["more than a century"],
        );
    }
    sleep(seconds(3600)).await;
    assert_eq!(script.numbers("step"), [0; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_time_to_live_counts_from_the_due_time() {
    let script = Script::succeeding();
    let bus = script.start().await;
    let options = after(seconds(600)).time_to_live(seconds(5));
    bus.send_with(unkeyed(1), options).await.unwrap();
    sleep(seconds(601)).await;
    only(&bus, Status::Completed).await;
}

#[tokio::test(start_paused = true)]
async fn only_what_still_waits_can_be_cancelled() {
    let script = Script::succeeding();
    let bus = script.start().await;
    let schedule = async |number| {
        let options = after(seconds(5)).message_id(ID);
        bus.send_with(unkeyed(number), options).await.unwrap();
    };
    schedule(1).await;
    assert!(bus.cancel_scheduled(ID.to_uppercase()).await.unwrap());
    assert!(!bus.cancel_scheduled(ID).await.unwrap());
    schedule(2).await;
    schedule(3).await;
    sleep(seconds(6)).await;
    assert!(!bus.cancel_scheduled(ID).await.unwrap());
    assert!(!bus.cancel_scheduled("no id at all").await.unwrap());
    assert_eq!(script.numbers("step"), [2]);
}

#[tokio::test(start_paused = true)]
async fn a_conversation_flows_through_a_timer() {
    let script = Script::new(|call| async move {
        if call.handler == "step" {
            (call
                .ctx
                .send_with(RelayStep { number: 1 }, after(seconds(9)))
                .await)?;
        }
        Ok(())
    });
    let bus = script.start().await;
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let options = SendOptions::new()
        .conversation_id(ID)
        .header("tenant", "acme");
    bus.send_with(unkeyed(0), options.header("traceparent", parent))
        .await
        .unwrap();
    sleep(seconds(10)).await;
    let ctx = &script.calls("relay")[0].ctx;
    assert_eq!(ctx.conversation_id(), Some(ID));
    assert_eq!(ctx.header("tenant").unwrap(), "acme");
    assert_eq!(ctx.header("traceparent").unwrap(), parent);
}

#[tokio::test(start_paused = true)]
async fn a_timer_outlasts_a_restart_and_an_outage_and_health_tells_of_it() {
    let (script, broker, database) = (Script::succeeding(), Broker::default(), Database::fenced());
    let start = async || {
        let builder = script.builder().transport(broker.clone());
        builder.store(database.clone()).start().await.unwrap()
    };
    let bus = start().await;
    bus.send_with(keyed("A", 1), after(seconds(5)))
        .await
        .unwrap();
    bus.send_with(keyed("A", 2), after(seconds(6)))
        .await
        .unwrap();
    assert!(bus.shutdown().await.unwrap().is_clean());
    let bus = start().await;
    broker.refuses.store(true, Ordering::SeqCst);
    sleep(seconds(100)).await;
    assert_mentions(
        format!("{:?}", bus.health()),
        &["scheduled message", "it is away"],
    );
    broker.refuses.store(false, Ordering::SeqCst);
    sleep(seconds(40)).await;
    assert_eq!(
        (script.numbers("step"), bus.health()),
        (vec![1, 2], Health::Healthy)
    );
}

#[tokio::test(start_paused = true)]
async fn scheduling_says_what_it_lacks() {
    let relay = || Script::succeeding().unhosted().host::<Relay>();
    for (builder, advice) in [
        (
            relay().transport(Broker::default()),
            "nimbus_resolver::connect(url)",
        ),
        (relay().store(Database::default()), "Store::timers"),
    ] {
        let bus = builder.start().await.unwrap();
        let refused = bus.send_with(RelayStep { number: 1 }, after(DAY)).await;
        assert_mentions(refused.unwrap_err(), &[advice]);
    }
    let bus = relay().start().await.unwrap();
    let refused = bus.request_with(AskRelay { number: 1 }, after(DAY)).await;
    assert_mentions(refused.unwrap_err(), &["request"]);
}

#[tokio::test]
async fn the_harness_shows_timers_and_moves_time() {
    let script = Script::new(|Call { number, ctx, .. }| async move {
        match number {
            0 => ctx.send_with(unkeyed(1), after(DAY)).await?,
            1 => {
                ctx.send_with(RelayStep { number }, after(DAY).message_id(ID))
                    .await?
            }
            _ => assert!(ctx.cancel_scheduled(ID).await?),
        }
        // Then it cancels nothing.
        if number == 2 {
            Err("declined".into())
        } else {
            Ok(())
        }
    });
    let harness = Harness::start(script.unhosted().host::<Worker>())
        .await
        .unwrap();
    harness.deliver(unkeyed(0)).await.unwrap();
    let scheduled = harness.scheduled::<DoStep>().await.unwrap();
    assert_eq!((scheduled.len(), &scheduled[0].message), (1, &unkeyed(1)));
    assert!(scheduled[0].due <= harness.now() + DAY);
    harness.advance(DAY * 2 + seconds(1)).await.unwrap();
    assert_eq!(harness.sent::<RelayStep>(), [RelayStep { number: 1 }]);

    let waiting = async |number| {
        harness.deliver(unkeyed(number)).await.unwrap();
        harness.scheduled::<RelayStep>().await.unwrap().len()
    };
    assert_eq!(
        [waiting(1).await, waiting(2).await, waiting(3).await],
        [1, 1, 0]
    );
}

#[tokio::test(start_paused = true)]
async fn a_timer_for_a_full_queue_holds_up_no_other_and_shows_in_health() {
    let script = Script::new(async |call| {
        if call.handler == "relay" {
            call.ctx.cancelled().await;
        }
        Ok(())
    });
    let builder = script.builder().transport(InMemory::with_capacity(1));
    let bus = builder.start().await.unwrap();
    for number in 0..2 {
        let stuck = bus.send_with(RelayStep { number }, after(seconds(1)));
        stuck.await.unwrap();
    }
    bus.send_with(unkeyed(7), after(seconds(20))).await.unwrap();
    sleep(seconds(26)).await;
    assert_eq!(script.numbers("step"), [7]);
    assert_mentions(format!("{:?}", bus.health()), &["Is its queue full?"]);
}
