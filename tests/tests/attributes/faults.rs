//! `Fault<T>`, against what the peers send.

use std::time::{Duration, SystemTime};

use nimbus_core::catalog::Catalog;
use nimbus_core::{Envelope, Fault, Message, consumes, endpoint, event};
use serde_json::Value;

use crate::declared::BothOverridden;
use crate::message;

#[event(namespace = "Shop.Contracts")]
struct ChargeCard {
    order_id: String,
}

#[event(namespace = "Shop.Contracts")]
struct IAuditable;

#[event(namespace = "Shop.Contracts")]
struct IOrderEvent;

#[event(namespace = "Shop.Contracts", implements(IOrderEvent))]
struct OrderEventBase;

#[event(namespace = "Shop.Contracts", implements(OrderEventBase, IAuditable))]
struct OrderLost {
    actor: String,
}

#[endpoint]
struct Alerts;

#[consumes(Fault<OrderLost>, endpoint = Alerts)]
async fn alert() {}

#[consumes(Fault<OrderLost>, endpoint = Alerts)]
async fn alert_again() {}

/// The topic that a capture was published to, and its envelope.
fn capture(name: &str) -> (String, Envelope) {
    let path = format!("{}/wire/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let envelope = Envelope::from_slice(file["bodyText"].as_str().unwrap().as_bytes());
    (
        file["amqp"]["exchange"].as_str().unwrap().to_owned(),
        envelope.unwrap(),
    )
}

#[test]
fn it_reads_both_peers() {
    for name in [
        "envelopes/fault-2-published",
        "myservicebus/envelopes/fault-2-sent",
    ] {
        let (_, envelope) = capture(name);
        assert_eq!(
            envelope.message_types().next(),
            Some(Fault::<ChargeCard>::contract().urn)
        );
        let fault: Fault<ChargeCard> = envelope.message().unwrap();
        assert_eq!(
            fault.message.order_id,
            "11111111-2222-3333-4444-555555555555"
        );
        assert_eq!(
            fault.exceptions[0].exception_type,
            "System.InvalidOperationException"
        );
        assert_eq!(fault.exceptions[0].message, "Card declined");
        assert_eq!(
            fault.exceptions[0]
                .inner_exception
                .as_ref()
                .unwrap()
                .message,
            "Gateway timed out"
        );
        assert_eq!(fault.host.unwrap().machine_name.as_deref(), Some("host01"));
        assert_eq!(fault.faulted_message_id.unwrap().len(), 36);
        let earlier = envelope
            .sent_time()
            .unwrap()
            .duration_since(fault.timestamp)
            .unwrap();
        assert!(earlier < Duration::from_secs(1) && fault.timestamp > SystemTime::UNIX_EPOCH);
    }
}

#[test]
fn it_is_named_after_the_type_and_not_the_overrides() {
    let (topic, envelope) = capture("envelopes/fault-overridden-names");
    let contract = Fault::<BothOverridden>::contract();
    assert_eq!(
        (contract.topic, Some(contract.urn)),
        (&*topic, envelope.message_types().next())
    );
}

#[test]
fn its_bases_are_the_faults_of_the_bases() {
    let (_, envelope) = capture("envelopes/fault-polymorphic-2-published");
    let mut theirs: Vec<_> = envelope
        .message_types()
        .filter(|urn| urn.contains("[["))
        .collect();
    let mut ours: Vec<_> = Fault::<OrderLost>::contract()
        .identities()
        .iter()
        .map(|each| each.urn)
        .collect();
    theirs.sort_unstable();
    ours.sort_unstable();
    assert_eq!(ours, theirs);
}

#[test]
fn the_catalog_has_each_consumed_fault_once() {
    let fault = message("Fault<OrderLost>");
    assert_eq!(fault.bases.len(), 3);
    assert!(fault.schema.read.to_string().contains("\"actor\""));
    assert!(
        Catalog::collect()
            .messages
            .iter()
            .all(|each| each.name != "Fault<ChargeCard>")
    );
}
