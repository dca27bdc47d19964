//! What a scraper reads. The recorder is the test's thread's, on which its bus runs too.

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle, PrometheusRecorder};
use nimbus_core::store::Status;
use nimbus_core::transport::InMemory;
use nimbus_core::{Retry, SendOptions};
use tokio::time::sleep;

use crate::support::*;
use crate::system::*;

pub fn recorder() -> (PrometheusRecorder, PrometheusHandle) {
    let builder = PrometheusBuilder::new().set_buckets(&[1.0]).unwrap();
    let recorder = builder.build_recorder();
    let handle = recorder.handle();
    (recorder, handle)
}

#[track_caller]
pub fn value(page: &str, series: &str) -> f64 {
    let mut lines = page.lines();
    let found = lines.find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    let found = found.unwrap_or_else(|| panic!("there is no {series} in:\n{page}"));
    found.parse().unwrap()
}

#[track_caller]
fn of_worker(page: &str, name: &str, labels: &str) -> f64 {
    let series = format!("nimbus_{name}{{endpoint=\"worker\"{labels}}}");
    value(page, &series).round()
}

#[tokio::test(start_paused = true)]
async fn each_outcome_and_retry_is_counted_and_no_label_comes_from_a_message() {
    let (recorder, scraper) = recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let (script, queues) = (Script::failing(|call| call.number == 0), InMemory::new());
    let builder = script.builder().transport(queues.clone());
    let bus = builder.endpoint_retry::<Worker>(Retry::fixed(2, seconds(1)));
    let bus = bus.start().await.unwrap();
    let series = |page: String| {
        let names = page.lines().filter(|line| line.starts_with("nimbus"));
        let mut names = Vec::from_iter(names.map(|it| it.rsplit_once(' ').unwrap().0.to_owned()));
        names.sort();
        names
    };
    let at_first = series(scraper.render());

    let id = "0198c5de-0000-7000-8000-000000000001";
    for step in [keyed("a", 1), keyed("a", 1)] {
        let options = SendOptions::new().message_id(id);
        bus.send_with(step, options).await.unwrap();
        bus.idle().await;
    }
    for step in [keyed("b", 2), keyed("c", 3), keyed("d", 0)] {
        bus.send(step).await.unwrap();
    }
    for _ in 0..2 {
        inject(&queues, "worker", "not JSON").await;
    }
    for number in 0..4 {
        inject(&queues, "worker", foreign(&format!("Odd{number}"), "{}")).await;
    }
    bus.idle().await;

    let page = scraper.render();
    let outcomes = [
        "completed",
        "failed",
        "dead_lettered",
        "unsupported",
        "duplicate",
    ];
    let count = |outcome| of_worker(&page, "messages_total", &format!(",outcome=\"{outcome}\""));
    assert_eq!(outcomes.map(count), [3.0, 1.0, 2.0, 4.0, 1.0]);
    assert_eq!(of_worker(&page, "retries_total", ""), 2.0);
    assert_eq!(of_worker(&page, "delivery_delay_seconds_count", ""), 4.0);
    assert_eq!(series(page), at_first);
}

#[tokio::test(start_paused = true)]
async fn times_and_work_in_hand_are_measured() {
    let (recorder, scraper) = recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let script = Script::new(|_| async {
        sleep(seconds(100)).await;
        Ok(())
    });
    let bus = script.builder().concurrency(1).start().await.unwrap();
    for number in 0..3 {
        bus.send(unkeyed(number)).await.unwrap();
    }
    let in_hand = || {
        ["running_messages", "waiting_messages"].map(|name| of_worker(&scraper.render(), name, ""))
    };
    sleep(seconds(1)).await;
    assert_eq!(in_hand(), [1.0, 2.0]);
    bus.idle().await;
    bus.shutdown().await.unwrap();
    assert_eq!(in_hand(), [0.0, 0.0]);

    let (page, handler) = (scraper.render(), ",handler=\"production::system::step\"");
    let in_handlers = of_worker(&page, "handler_duration_seconds_sum", handler);
    assert_eq!(in_handlers, 300.0);
    // The time of day also moves with the real clock.
    let delays = of_worker(&page, "delivery_delay_seconds_sum", "");
    assert!((290.0..330.0).contains(&delays), "{delays}");
}

#[tokio::test(start_paused = true)]
async fn blocked_sessions_follow_the_store() {
    let (recorder, scraper) = recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let bus = Script::failing(|call| call.handler == "step").start().await;
    // More than a page of failures that block nothing hide none that do.
    let steps = [keyed("a", 1), keyed("a", 2), keyed("b", 3)];
    for step in steps.into_iter().chain((0..1001).map(unkeyed)) {
        bus.send(step).await.unwrap();
    }
    let blocked = async || {
        bus.idle().await;
        sleep(seconds(6)).await;
        of_worker(&scraper.render(), "blocked_sessions", "")
    };
    assert_eq!(blocked().await, 2.0);
    let failed = with_status(&bus, Status::Failed).await;
    let of_b = failed.iter().find(|it| it.session.as_deref() == Some("b"));
    bus.skip("worker", &of_b.unwrap().message_id).await.unwrap();
    assert_eq!(blocked().await, 1.0);
}

#[tokio::test(start_paused = true)]
async fn a_timer_that_cannot_leave_lags_until_it_is_gone() {
    let (recorder, scraper) = recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let bus = Script::succeeding().start().await;
    let lag_after = async |time| {
        sleep(seconds(time)).await;
        value(&scraper.render(), "nimbus_timer_lag_seconds")
    };
    let id = "0198c5de-0000-7000-8000-000000000001";
    let options = SendOptions::new().delay(seconds(60)).message_id(id);
    bus.send_with(ReachNobody, options).await.unwrap();
    assert_eq!(lag_after(30).await, 0.0);
    let lag = lag_after(130).await;
    assert!((95.0..130.0).contains(&lag), "{lag}");
    assert!(bus.cancel_scheduled(id).await.unwrap());
    assert_eq!(lag_after(2).await, 0.0);
}
