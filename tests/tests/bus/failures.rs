//! Retries, panics, faults, and what is set aside.

use nimbus_core::store::Status;
use nimbus_core::transport::InMemory;
use nimbus_core::{Fault, Limits, Retry, SendOptions};
use tokio::time::{Instant, sleep};

use crate::support::*;
use crate::system::*;

#[tokio::test(start_paused = true)]
async fn the_nearest_retry_policy_applies_and_only_failed_handlers_run_again() {
    let script = Script::failing(|call| call.handler != "first");
    let bus = script
        .builder()
        .retry(Retry::fixed(1, seconds(1)))
        .endpoint_retry::<Worker>(Retry::fixed(2, seconds(10)))
        .handler_retry("second", Retry::fixed(3, seconds(100)))
        .start()
        .await
        .unwrap();
    let began = Instant::now();
    bus.publish(StepNoted {
        key: None,
        number: 0,
    })
    .await
    .unwrap();
    bus.send(unkeyed(0)).await.unwrap();
    bus.send(RelayStep { number: 0 }).await.unwrap();
    bus.idle().await;
    let runs = ["first", "relay", "step", "second"].map(|handler| script.calls(handler).len());
    assert_eq!(runs, [1, 2, 3, 4]);
    assert_eq!(began.elapsed().as_secs(), 300);
}

#[tokio::test(start_paused = true)]
async fn a_resubmit_runs_only_the_handler_that_failed_and_counts_on() {
    let script = Script::failing(|call| call.handler == "second" && call.ctx.attempt() == 1);
    let bus = script.start().await;
    bus.publish(StepNoted {
        key: None,
        number: 0,
    })
    .await
    .unwrap();
    let id = only(&bus, Status::Failed).await.summary.message_id;
    assert!(bus.resubmit("worker", &id).await.unwrap());
    let record = only(&bus, Status::Completed).await;
    assert_eq!(
        (script.calls("first").len(), script.calls("second").len()),
        (1, 2)
    );
    let errors: Vec<_> = record
        .attempts
        .iter()
        .map(|each| (each.number, each.error.as_deref()))
        .collect();
    assert_eq!(
        errors,
        [(1, Some("bus::system::second: declined")), (2, None)]
    );
    assert!(!bus.resubmit("worker", &id).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_a_failure_and_the_next_message_runs() {
    let script = Script::new(|call| async move {
        assert!(call.handler != "step" || call.number != 1, "no ones");
        Ok(())
    });
    let bus = script
        .builder()
        .retry(Retry::fixed(1, seconds(1)))
        .start()
        .await
        .unwrap();
    bus.send(unkeyed(1)).await.unwrap();
    assert_mentions(
        reason(&only(&bus, Status::Failed).await),
        &["panicked: no ones"],
    );
    bus.send(unkeyed(2)).await.unwrap();
    bus.idle().await;
    assert_eq!(script.numbers("step"), [1, 1, 2]);
}

#[derive(Debug)]
struct Declined(std::fmt::Error);

impl std::fmt::Display for Declined {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("card declined")
    }
}

impl std::error::Error for Declined {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.0)
    }
}

#[tokio::test(start_paused = true)]
async fn a_permanent_failure_publishes_one_fault_with_its_causes() {
    let script =
        Script::new(
            |call| async move { Err(call.ctx.permanent(Declined(std::fmt::Error)).into()) },
        );
    let bus = script
        .builder()
        .retry(Retry::default())
        .start()
        .await
        .unwrap();
    bus.send(unkeyed(4)).await.unwrap();
    bus.idle().await;
    let ([step], [alarm]) = (&script.calls("step")[..], &script.calls("alarm")[..]) else {
        panic!("not once each")
    };
    let fault = alarm.ctx.message::<Fault<DoStep>>().unwrap();
    assert_eq!(
        (fault.message, fault.faulted_message_id.as_deref()),
        (unkeyed(4), Some(step.ctx.message_id()))
    );
    assert_eq!(fault.fault_message_types, ["urn:message:Test:DoStep"]);
    assert_eq!(fault.exceptions[0].message, "card declined");
    assert_eq!(
        fault.exceptions[0]
            .inner_exception
            .as_ref()
            .unwrap()
            .message,
        std::fmt::Error.to_string()
    );
}

#[tokio::test(start_paused = true)]
async fn what_cannot_run_is_kept_whole_with_its_reason_and_stops_nothing() {
    let deep = format!(
        r#"{{"number":1,"x":{}{}}}"#,
        "[".repeat(900),
        "]".repeat(900)
    );
    let large = format!(r#"{{"number":1,"x":"{}"}}"#, "x".repeat(5000));
    let expired = foreign(
        "DoStep",
        r#"{"number":1},"expirationTime":"2001-01-01T00:00:00Z""#,
    );
    let cases: [(Vec<u8>, Status, &[&str]); 10] = [
        (b"\xff\0".into(), Status::DeadLettered, &["unreadable"]),
        (Vec::new(), Status::DeadLettered, &["unreadable"]),
        (
            foreign("DoStep", r#"{"number":"one"}"#).into(),
            Status::DeadLettered,
            &["number", "one"],
        ),
        (
            foreign("DoStep", "{}").into(),
            Status::DeadLettered,
            &["number"],
        ),
        (
            foreign("DoStep", &deep).into(),
            Status::DeadLettered,
            &["nest"],
        ),
        (
            foreign("DoStep", &large).into(),
            Status::DeadLettered,
            &["4000"],
        ),
        (
            expired.into(),
            Status::DeadLettered,
            &["expired at 2001-01-01T00:00:00"],
        ),
        (
            foreign("DoSteps", "{}").into(),
            Status::Unsupported,
            &["Test:DoSteps`", "is `urn:message:Test:DoStep`"],
        ),
        (
            br#"{"messageType":[],"message":{"number":1}}"#.into(),
            Status::Unsupported,
            &["`messageType`"],
        ),
        (
            br#"{"message":{"number":1}}"#.into(),
            Status::Unsupported,
            &["`messageType`"],
        ),
    ];
    for (bytes, status, parts) in cases {
        let (script, queues) = (Script::succeeding(), InMemory::new());
        let builder = script
            .builder()
            .retry(Retry::default())
            .limits(Limits::default().with_max_bytes(4000));
        let bus = builder.transport(queues.clone()).start().await.unwrap();
        inject(&queues, "worker", bytes.clone()).await;
        bus.send(unkeyed(2)).await.unwrap();
        let record = only(&bus, status).await;
        assert_mentions(reason(&record), parts);
        assert!(record.bytes == bytes && record.attempts.len() <= 1);
        assert_eq!(
            (script.numbers("step"), script.numbers("alarm")),
            (vec![2], vec![])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_expires_while_it_waits_blocks_nothing_and_can_be_resubmitted() {
    let script = Script::new(|_| async {
        sleep(seconds(10)).await;
        Ok(())
    });
    let bus = script.start().await;
    bus.send(keyed("A", 1)).await.unwrap();
    bus.send_with(keyed("A", 2), SendOptions::new().time_to_live(seconds(5)))
        .await
        .unwrap();
    bus.send(keyed("A", 3)).await.unwrap();
    let expired = only(&bus, Status::DeadLettered).await;
    assert!(
        bus.resubmit("worker", &expired.summary.message_id)
            .await
            .unwrap()
    );
    bus.idle().await;
    assert_eq!(script.numbers("step"), [1, 3, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_permanent_error_counts_only_if_it_is_returned_however_it_is_wrapped() {
    use anyhow::Context;
    use nimbus_core::Permanent;

    let script = Script::new(
        |Call {
             handler, number, ..
         }| async move {
            let never = || Err::<(), _>(Permanent::new("no id"));
            match (handler, number) {
                ("step", 0) => Ok(never()?),
                ("step", 1) => Ok(never().map_err(anyhow::Error::from)?),
                ("step", 2) => Ok(never().context("charging")?),
                ("step", _) => Some(7)
                    .ok_or(Permanent::new("no id"))
                    .map(|_| Err("timeout".into()))?,
                _ => Ok(()),
            }
        },
    );
    let builder = script.builder().retry(Retry::fixed(2, seconds(1)));
    let bus = builder.start().await.unwrap();
    for number in 0..4 {
        bus.send(unkeyed(number)).await.unwrap();
    }
    bus.idle().await;
    let failed = with_status(&bus, Status::Failed).await;
    let ends = failed
        .iter()
        .map(|it| (it.attempts, it.reason.as_deref().unwrap()));
    let step = "bus::system::step";
    assert_eq!(
        Vec::from_iter(ends),
        [
            (1, &*format!("{step}: no id")),
            (1, &format!("{step}: no id")),
            (1, &format!("{step}: charging: no id")),
            (3, &format!("{step}: timeout")),
        ]
    );
}
