//! The report on a bus's health.

use std::time::SystemTime;

use nimbus_core::SendOptions;
use nimbus_core::health::Role;
use nimbus_core::transport::Health;
use tokio::time::sleep;

use crate::support::*;
use crate::system::*;

#[tokio::test(start_paused = true)]
async fn a_busy_endpoint_says_since_when_and_a_stopped_bus_is_live_but_not_ready() {
    let script = Script::new(|_| async {
        sleep(seconds(100)).await;
        Ok(())
    });
    let bus = script.builder().concurrency(2).start().await.unwrap();
    sleep(seconds(1000)).await;
    for number in 0..5 {
        bus.send(unkeyed(number)).await.unwrap();
    }
    sleep(seconds(1)).await;
    let report = bus.health_report();
    let [relay, worker] = &report.endpoints[..] else {
        panic!("{report}")
    };
    assert!(report.is_live && report.is_ready && relay.waits.is_empty());
    assert_eq!(bus.health(), Health::Healthy);
    let work = (worker.role, worker.running, worker.waiting);
    assert_eq!(work, (Role::Active, 2, 3));
    assert_mentions(&worker.waits[0], &["concurrency"]);
    assert!(worker.waits[0].since > worker.since + seconds(900));
    sleep(seconds(50)).await;
    assert_eq!(bus.health_report(), report);

    bus.idle().await;
    bus.shutdown().await.unwrap();
    let last = bus.health_report().to_string();
    assert_mentions(&last, &["live, not ready\nrelay: stopping since 2"]);
    assert!(last.ends_with("0 running, 0 waiting\n"), "{last}");
}

#[tokio::test(start_paused = true)]
async fn a_message_that_cannot_leave_is_a_wait_and_leaves_the_bus_ready() {
    let bus = Script::succeeding().start().await;
    let later = SendOptions::new().delay(seconds(1000));
    bus.send_with(ReachNobody, later).await.unwrap();
    sleep(seconds(1010)).await;
    let report = bus.health_report();
    assert!(report.is_ready);
    assert!(matches!(bus.health(), Health::Degraded(_)));
    assert_mentions(&report.waits[0], &["scheduled message", "ReachNobody"]);
    assert!(report.waits[0].since > SystemTime::now() + seconds(900));
    sleep(seconds(100)).await;
    assert_eq!(bus.health_report().waits, report.waits);
}

/// By the real clock, as the silence is.
#[test]
fn an_endpoint_whose_thread_is_held_is_not_live() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().build().unwrap();
    let bus = runtime.block_on(Script::succeeding().start());
    std::thread::sleep(seconds(11));
    let report = bus.health_report();
    assert!(!report.is_live && !report.is_ready);
    assert_mentions(&report.endpoints[0].waits[0], &["does not answer"]);
    runtime.block_on(bus.idle());
    assert!(bus.health_report().is_live);
}
