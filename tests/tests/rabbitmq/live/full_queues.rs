//! One subscriber's queue rejects what an endpoint publishes, and another's takes it.

use std::collections::BTreeSet;
use std::time::Instant;

use nimbus_tests::drill::{is_full_size, report};

use super::*;

impl Site {
    async fn subscribe_full_and_healthy(&self, exchange: &str) {
        self.peer.subscribe("healthy", exchange).await;
        let arguments = json!({ "x-max-length": 0, "x-overflow": "reject-publish" });
        let queue = json!({ "durable": true, "arguments": arguments });
        self.vhost.api("PUT", "queues/{vhost}/full", &queue);
        let binding = format!("bindings/{{vhost}}/e/{exchange}/q/full");
        self.vhost.api("POST", &binding, &json!({}));
    }

    /// Lets the tries go on for a while, and checks what the healthy subscriber has got by then.
    async fn assert_few_copies(&self, of: &str, messages: u32, since: Instant) {
        let outage = Duration::from_secs(if is_full_size() { 30 } else { 3 });
        tokio::time::sleep(outage.saturating_sub(since.elapsed())).await;
        let (copies, seconds) = (self.peer.length("healthy").await, since.elapsed().as_secs());
        if is_full_size() {
            report(format!("{copies} copies of {messages} {of} in {seconds} s"));
        }
        let most = messages * (13 + seconds as u32 / 10);
        assert!(
            (messages..=most).contains(&copies),
            "{copies} in {seconds} s"
        );
        let mut ids = BTreeSet::new();
        for _ in 0..copies {
            ids.insert(
                self.peer
                    .get("healthy")
                    .await
                    .properties
                    .message_id()
                    .clone(),
            );
        }
        assert_eq!(
            ids.len(),
            messages as usize,
            "a copy has the id of its original"
        );
    }
}

/// With a store, more follow-ups are stuck than the prefetch holds.
async fn reject_follow_ups(is_durable: bool, parcels: u32) {
    let site = Site::new().await;
    let bus = site.depot(is_durable).await;
    site.subscribe_full_and_healthy("Live:Packed").await;
    let since = Instant::now();
    for parcel in 0..parcels {
        bus.send(Pack { parcel }).await.unwrap();
    }
    bus.request(Weigh { grams: 1 }).await.unwrap();
    until_degraded(&bus, "a queue behind `Live:Packed` rejected").await;
    site.assert_few_copies("follow-ups", parcels, since).await;

    site.vhost
        .api("DELETE", "queues/{vhost}/full", &Value::Null);
    until_healthy(&bus).await;
    if is_durable {
        site.sessions(Status::Completed, parcels as usize + 1).await;
    }
    assert_eq!(
        site.runs().len(),
        parcels as usize + 1,
        "no handler ran again"
    );
}

async fn reject_a_fault(is_durable: bool) {
    let site = Site::new().await;
    let bus = site.depot(is_durable).await;
    site.subscribe_full_and_healthy("MassTransit:Fault").await;
    let since = Instant::now();
    bus.send(Weigh { grams: -1 }).await.unwrap();
    until_degraded(
        &bus,
        "a queue behind `MassTransit:Fault--Live:Weigh--` rejected",
    )
    .await;
    bus.request(Weigh { grams: 1 }).await.unwrap();
    match is_durable {
        true => drop(site.sessions(Status::Failed, 1).await),
        false => drop(site.peer.get("depot_error").await),
    }
    site.assert_few_copies("faults", 1, since).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_rejected_follow_up_is_tried_ever_more_rarely_while_other_work_flows() {
    tokio::join!(reject_follow_ups(false, 1), reject_follow_ups(true, 10));
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_rejected_fault_keeps_neither_its_message_nor_other_work_waiting() {
    tokio::join!(reject_a_fault(false), reject_a_fault(true));
}
