//! The ids and headers that flow from a message to what its handler sends, beside MassTransit's.

use nimbus_core::testing::Harness;
use nimbus_core::{Envelope, Limits, SendOptions, event};
use serde_json::Value;

use crate::support::*;
use crate::system::*;

const GUID: &str = "cccccccc-0000-0000-0000-000000000001";

#[event(namespace = "Test")]
struct Correlated {
    event_id: String,
}

fn capture(name: &str) -> Value {
    let path = format!("{}/wire/envelopes/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap()["body"].take()
}

/// What `Worker` sends for a captured envelope that carries one of its own messages.
async fn answer_to(mut trigger: Value, contract: &str, script: Script) -> Value {
    trigger["messageType"] = vec![format!("urn:message:Test:{contract}")].into();
    trigger["message"] = serde_json::json!({ "number": 1 });
    trigger["expirationTime"] = Value::Null;
    let harness = Harness::start(script.unhosted().host::<Worker>())
        .await
        .unwrap();
    harness.deliver_raw(trigger.to_string()).await.unwrap();
    let [sent] = &harness.sent_envelopes()[..] else {
        panic!("not exactly one message was sent")
    };
    serde_json::from_slice(sent.as_bytes()).unwrap()
}

fn relaying() -> Script {
    Script::new(|call| async move { Ok(call.ctx.send(RelayStep { number: 2 }).await?) })
}

#[tokio::test(start_paused = true)]
async fn ids_and_headers_flow_as_in_the_captures() {
    let failing = || Script::failing(|_| true);
    for (trigger, expected, contract, script) in [
        (
            "chain-1-trigger",
            "chain-2-consumer-publish",
            "DoStep",
            relaying(),
        ),
        ("request", "response", "DoubleNumber", Script::succeeding()),
        (
            "request-faulting",
            "request-fault",
            "DoubleNumber",
            failing(),
        ),
        ("fault-1-trigger", "fault-2-published", "DoStep", failing()),
        (
            "fault-address-1-trigger",
            "fault-address-2-sent",
            "DoStep",
            failing(),
        ),
    ] {
        let (sent, captured) = (
            answer_to(capture(trigger), contract, script).await,
            capture(expected),
        );
        for field in [
            "requestId",
            "correlationId",
            "conversationId",
            "initiatorId",
            "responseAddress",
            "headers",
        ] {
            assert_eq!(sent[field], captured[field], "{field} of {expected}");
        }
        assert_eq!(sent["sourceAddress"], "loopback://localhost/worker");
        if !expected.contains("publish") {
            assert_eq!(
                sent["destinationAddress"], captured["destinationAddress"],
                "{expected}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_trace_and_its_baggage_are_carried_on() {
    let trigger = capture("trace-1-publish");
    let sent = answer_to(trigger.clone(), "DoStep", relaying()).await;
    assert!(sent["headers"]["traceparent"].is_string());
    for (ours, theirs) in [
        ("traceparent", "MT-Activity-Id"),
        ("MT-Activity-Id", "MT-Activity-Id"),
        (
            "MT-Activity-Correlation-Context",
            "MT-Activity-Correlation-Context",
        ),
    ] {
        assert_eq!(sent["headers"][ours], trigger["headers"][theirs], "{ours}");
    }
}

#[tokio::test(start_paused = true)]
async fn ids_that_are_not_guids_are_read_but_never_written() {
    let trigger =
        serde_json::json!({ "messageId": "m-1", "correlationId": "c-1", "conversationId": "talk" });
    let script = relaying();
    let sent = answer_to(trigger, "DoStep", script.clone()).await;
    let ctx = &script.calls("step")[0].ctx;
    assert_eq!(
        (
            ctx.message_id(),
            ctx.correlation_id(),
            ctx.conversation_id()
        ),
        ("m-1", Some("c-1"), Some("talk"))
    );
    assert_eq!(
        (&sent["initiatorId"], &sent["conversationId"]),
        (&Value::Null, &sent["messageId"])
    );

    let bus = Script::succeeding().start().await;
    for options in [
        SendOptions::new().message_id("order-42"),
        SendOptions::new().correlation_id("order-42"),
    ] {
        assert_mentions(
            bus.send_with(unkeyed(1), options).await.unwrap_err(),
            &["order-42", "not a GUID"],
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_sets_ids_headers_key_and_time_to_live() {
    let harness = Harness::start(Script::succeeding().unhosted().host::<Worker>())
        .await
        .unwrap();
    let options = SendOptions::new()
        .message_id(GUID.to_uppercase())
        .correlation_id(GUID)
        .session_key("B")
        .header("tries", 3)
        .time_to_live(seconds(90));
    harness
        .bus()
        .send_with(keyed("A", 1), options)
        .await
        .unwrap();
    harness
        .bus()
        .publish(Correlated {
            event_id: GUID.into(),
        })
        .await
        .unwrap();
    let [sent, by_convention]: [Envelope; 2] = harness.sent_envelopes().try_into().unwrap();
    assert_eq!(
        (sent.message_id(), sent.correlation_id()),
        (Some(GUID), Some(GUID))
    );
    assert_eq!(
        (sent.header("Nimbus-Session-Key"), sent.header("tries")),
        (Some(&"B".into()), Some(&3.into()))
    );
    assert_eq!(
        sent.expiration_time(),
        sent.sent_time().map(|time| time + seconds(90))
    );
    assert_eq!(by_convention.correlation_id(), Some(GUID));

    let forged = SendOptions::new().header("nimbus-session-key", "C");
    assert_mentions(
        harness
            .bus()
            .send_with(unkeyed(1), forged)
            .await
            .unwrap_err(),
        &["SendOptions::session_key"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_sender_is_told_of_a_message_past_the_limit() {
    let builder = Script::succeeding()
        .builder()
        .limits(Limits::default().with_max_bytes(2000));
    let error = builder
        .start()
        .await
        .unwrap()
        .send(keyed(&"k".repeat(2000), 1))
        .await
        .unwrap_err();
    assert_mentions(error, &["cannot send `urn:message:Test:DoStep`", "2000"]);
}
