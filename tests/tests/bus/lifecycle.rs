//! Start-up, back-pressure and shutdown.

use std::sync::{Arc, OnceLock};

use nimbus_core::store::Status;
use nimbus_core::transport::{Health, InMemory};
use nimbus_core::{Bus, Error, Retry, endpoint};
use tokio::time::{Instant, sleep};

use crate::support::*;
use crate::system::*;

#[endpoint]
struct Storefront;

#[endpoint(external)]
struct Elsewhere;

#[tokio::test]
async fn start_up_refuses_a_command_without_a_consumer_unless_the_catalog_is_partial() {
    let error = Bus::builder()
        .state(Script::succeeding())
        .start()
        .await
        .unwrap_err();
    assert!(matches!(error, Error::Catalog(_)));
    assert_mentions(format!("{error:?}"), &["ReachNobody", "system.rs"]);
}

#[tokio::test]
async fn start_up_names_every_setting_that_does_not_fit() {
    let builder = Bus::builder()
        .partial()
        .host::<Relay>()
        .host::<Elsewhere>()
        .state(Box::new(Script::succeeding()))
        .concurrency(0);
    let error = builder
        .handler_retry("elay", Retry::none())
        .start()
        .await
        .unwrap_err();
    assert_mentions(
        &error,
        &[
            "`bus::system::relay`",
            "State<bus::support::Script>",
            "Box<bus::support::Script>`",
            "`elsewhere`",
            "\"elay\"",
            "concurrency of 0",
        ],
    );
    assert!(
        !error.to_string().contains("handler `bus::system::step`"),
        "an unhosted handler needs no state"
    );
}

#[tokio::test(start_paused = true)]
async fn a_send_only_bus_hosts_nothing_and_signs_its_messages() {
    let (script, queues) = (Script::succeeding(), InMemory::new());
    let front = Bus::builder()
        .partial()
        .send_only::<Storefront>()
        .transport(queues.clone())
        .start()
        .await
        .unwrap();
    assert!(matches!(
        front.send(unkeyed(0)).await,
        Err(Error::NoConsumer { .. })
    ));
    let back = script.builder().transport(queues).start().await.unwrap();
    front.send(unkeyed(1)).await.unwrap();
    back.idle().await;
    assert_eq!(
        script.calls("step")[0].ctx.envelope().source_address(),
        Some("loopback://localhost/storefront")
    );
}

#[tokio::test(start_paused = true)]
async fn a_slow_handler_further_down_holds_the_sender_back() {
    let script = Script::new(|call| async move {
        match call.handler {
            "step" => {
                call.ctx
                    .send(RelayStep {
                        number: call.number,
                    })
                    .await?
            }
            _ => sleep(seconds(1)).await,
        }
        Ok(())
    });
    let bus = script
        .builder()
        .concurrency(1)
        .transport(InMemory::with_capacity(5))
        .start()
        .await
        .unwrap();
    for number in 0..100 {
        bus.send(unkeyed(number)).await.unwrap();
        let ahead = number as usize - script.calls("relay").len().min(number as usize);
        assert!(ahead <= 12, "the sender is {ahead} messages ahead");
    }
    bus.idle().await;
    assert_eq!(script.numbers("relay"), (0..100).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn handlers_that_flood_each_other_and_themselves_do_not_deadlock() {
    let handle = Arc::new(OnceLock::<Bus>::new());
    let in_handlers = Arc::clone(&handle);
    let script = Script::new(move |call| {
        let bus = in_handlers.get().unwrap().clone();
        async move {
            if let Some(number) = call.number.checked_sub(1) {
                call.ctx.send(RelayStep { number }).await?;
                bus.send(unkeyed(number)).await?;
            }
            Ok(())
        }
    });
    let builder = script
        .builder()
        .concurrency(1)
        .prefetch(1)
        .transport(InMemory::with_capacity(1));
    let bus = builder.start().await.unwrap();
    handle.set(bus.clone()).unwrap();
    bus.send(unkeyed(7)).await.unwrap();
    tokio::time::timeout(seconds(60), bus.idle())
        .await
        .expect("a deadlock");
    assert_eq!(
        script.calls("step").len() + script.calls("relay").len(),
        255
    );
}

#[tokio::test(start_paused = true)]
async fn shutdown_lets_handlers_finish_ask_and_send_and_tells_what_was_left() {
    let script = Script::new(|call| async move {
        match (call.handler, call.number) {
            ("step", 1) => {
                call.ctx.cancelled().await;
                sleep(seconds(2)).await;
                call.ctx.request(AskRelay { number: 1 }).await?;
                call.ctx.send(RelayStep { number: 1 }).await?;
            }
            ("step", 2) => std::future::pending().await,
            ("step", 3) => {
                call.ctx.cancelled().await;
                return Err("cancelled".into());
            }
            _ => {}
        }
        Ok(())
    });
    let bus = script
        .builder()
        .shutdown_deadline(seconds(10))
        .start()
        .await
        .unwrap();
    for step in [keyed("A", 1), unkeyed(2), unkeyed(3), keyed("A", 4)] {
        bus.send(step).await.unwrap();
    }
    sleep(seconds(1)).await;
    assert_eq!(bus.health(), Health::Healthy);

    let began = Instant::now();
    let report = bus.shutdown().await.unwrap();
    assert_eq!(began.elapsed().as_secs(), 10);
    assert_eq!(
        report.to_string(),
        "relay: 0 interrupted, 1 waiting, 0 unresolved in memory; \
         worker: 1 interrupted, 2 waiting, 0 unresolved in memory"
    );
    assert_eq!(
        report.left[1].interrupted,
        [script.calls("step")[1].ctx.message_id()]
    );
    assert_eq!(
        (
            with_status(&bus, Status::Completed).await.len(),
            with_status(&bus, Status::Failed).await.len()
        ),
        (2, 0)
    );
    assert_eq!(
        (bus.shutdown().await.unwrap(), bus.health()),
        (report, Health::Stopped)
    );
    assert!(matches!(bus.send(unkeyed(5)).await, Err(Error::Stopped)));
    bus.idle().await;
}

#[tokio::test(start_paused = true)]
async fn shutdown_counts_failures_that_only_memory_holds() {
    let bus = Script::failing(|call| call.handler == "step").start().await;
    bus.send(keyed("A", 1)).await.unwrap();
    bus.send(keyed("A", 2)).await.unwrap();
    bus.idle().await;
    let report = bus.shutdown().await.unwrap();
    assert_eq!(
        report.to_string(),
        "worker: 0 interrupted, 0 waiting, 2 unresolved in memory"
    );
}

#[tokio::test(start_paused = true)]
async fn shutdown_counts_the_parked_backlog_of_a_busy_key() {
    let script = Script::new(|_| async {
        sleep(seconds(10)).await;
        Ok(())
    });
    let bus = script.start().await;
    for number in 0..300 {
        bus.send(keyed("hot", number)).await.unwrap();
    }
    sleep(seconds(1)).await;
    assert_eq!(bus.shutdown().await.unwrap().left[0].waiting, 299);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_fails_during_shutdown_is_answered_rather_than_run_again() {
    let script = Script::new(|call| async move {
        if call.handler == "step" {
            call.ctx.request(AskRelay { number: 1 }).await?;
        }
        call.ctx.cancelled().await;
        sleep(seconds(1)).await;
        Err("cancelled".into())
    });
    let bus = script.start().await;
    bus.send(unkeyed(1)).await.unwrap();
    sleep(seconds(1)).await;
    bus.shutdown().await.unwrap();
    assert_eq!(script.numbers("answer"), [1]);
}

#[tokio::test(start_paused = true)]
async fn a_busy_key_whose_handler_makes_requests_still_holds_its_sender_back() {
    let script = Script::new(|call| async move {
        match call.handler {
            "step" => assert_eq!(call.ctx.request(AskRelay { number: 1 }).await?.number, 2),
            _ => sleep(seconds(20)).await,
        }
        Ok(())
    });
    let bus = script.start().await;
    let flood = async {
        for number in 0..13_000 {
            bus.send(keyed("hot", number)).await.unwrap();
        }
    };
    assert!(tokio::time::timeout(seconds(10), flood).await.is_err());
}
