use nimbus_core::catalog::{EndpointEntry, MessageEntry};
use nimbus_servicebus::ProvisionError;

use crate::support::*;

/// Every entity, with the settings that are not Azure's defaults.
fn layout(double: &Double) -> Value {
    let mut entities = double.entities();
    for entity in entities.as_object_mut().unwrap().values_mut() {
        let mut fields = entity["fields"].take();
        fields.as_object_mut().unwrap().retain(|name, value| {
            ["Filter", "ForwardTo", "UserMetadata"].contains(&&**name)
                || (["RequiresSession", "SupportOrdering"].contains(&&**name) && value == "true")
        });
        *entity = fields;
    }
    let text = entities
        .to_string()
        .replace(&format!("localhost:{}", double.port), "HOST");
    serde_json::from_str(&text).unwrap()
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_plan_touches_nothing_and_apply_makes_version_1_of_the_topology_once() {
    let double = Double::start();
    let audited = MessageEntry::event("Shop", "Audited");
    let shop = catalog(&[("billing", &keyed(charge()).implementing(&audited))])
        .with_message(audited)
        .with_message(paid())
        .with_endpoint(EndpointEntry::external("mailer").consuming(&paid()));
    let broken = catalog(&[("billing", &charge()), ("risk", &charge())]);
    let refusal = broker(&double).provision(&broken).apply().await;
    assert!(
        matches!(refusal, Err(ProvisionError::Catalog(_))),
        "{refusal:?}"
    );
    let planned = broker(&double).provision(&shop).plan().await.unwrap();
    assert_eq!(writes(&double), 0);

    let applied = broker(&double).provision(&shop).apply().await.unwrap();
    assert_eq!(
        (&applied.changes, applied.applied),
        (&planned.changes, true)
    );
    assert_mentions(
        &applied.to_string(),
        &["+ claim    Shop:Charge -> billing", "12 changes made."],
    );
    let sample: Value = serde_json::from_str(include_str!("topology-v1.json")).unwrap();
    assert_eq!(layout(&double), sample);

    let before = writes(&double);
    assert_eq!(apply(&double, &shop).await, "No changes.");
    assert_eq!(writes(&double), before);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn what_differs_is_named_with_both_values() {
    let billing = catalog(&[("billing", &keyed(charge()))]);
    let subscription = "nimbus.bus/subscriptions/billing";
    let double = Double::start();
    apply(&double, &billing).await;
    for (path, name, value, report) in [
        (
            "billing",
            "RequiresSession",
            "false",
            "conflict[different-arguments]: the queue `billing` has RequiresSession = false, and Nimbus needs true",
        ),
        (
            "billing",
            "MaxDeliveryCount",
            "10",
            "warning[different-arguments]: the queue `billing` has MaxDeliveryCount = 10, and Nimbus needs at least 100",
        ),
        (
            "billing_error",
            "DefaultMessageTimeToLive",
            "P14D",
            "= P14D, and Nimbus needs no limit",
        ),
        (
            "nimbus.bus",
            "EnablePartitioning",
            "true",
            "conflict[different-arguments]: the topic `nimbus.bus` has EnablePartitioning = true, and Nimbus needs false",
        ),
        (
            "nimbus.bus",
            "UserMetadata",
            "nimbus.topology=2",
            "conflict[newer-topology]",
        ),
        (
            subscription,
            "ForwardTo",
            "sb://h/other",
            "ForwardTo = sb://h/other, and Nimbus needs the queue `billing`",
        ),
    ] {
        let (before, was) = (
            writes(&double),
            double.entities()[path]["fields"][name].take(),
        );
        tamper(&double, path, json!({name: value}));
        assert_mentions(&apply(&double, &billing).await, &[report]);
        assert_eq!(writes(&double), before);
        tamper(&double, path, json!({name: was}));
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn what_forwarding_has_dead_lettered_is_reported() {
    let (double, billing) = (Double::start(), catalog(&[("billing", &charge())]));
    let service = Service::start(broker(&double), &billing).await;
    tamper(&double, "billing", json!({"Status": "Disabled"}));
    service
        .send(&charge(), "the sender is not told")
        .await
        .unwrap();
    eventually("it is dead", || {
        double.entities()["nimbus.bus/subscriptions/billing"]["dead"] == 1
    })
    .await;
    let plan = printed(broker(&double).provision(&billing).plan().await);
    assert_mentions(
        &plan,
        &[
            "warning[dead-letters]: the subscription `billing` has dead letters (1)",
            "Status = Disabled",
        ],
    );
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn pruning_removes_what_its_own_endpoints_no_longer_need_and_no_queue() {
    let double = Double::start();
    let before = catalog(&[
        ("billing", &charge()),
        ("billing", &paid()),
        ("audit", &paid()),
    ]);
    let service = Service::start(broker(&double), &before).await;
    service.send(&charge(), "waiting").await.unwrap();
    holds(&double, "billing", json!(["waiting"])).await;

    let after = catalog(&[])
        .with_endpoint(EndpointEntry::new("billing"))
        .with_message(paid());
    let report = apply(&double, &after).await;
    assert_mentions(
        &report,
        &[
            "no longer has the claim `Shop:Charge -> billing`",
            "not-drained",
            "No changes.",
        ],
    );
    let pruned = printed(broker(&double).provision(&after).prune(true).apply().await);
    assert_mentions(
        &pruned,
        &[
            "- rule     Shop:Paid -> billing",
            "- claim    Shop:Charge",
            "3 changes made.",
        ],
    );

    assert!(service.send(&charge(), "refused").await.is_err());
    service.send(&paid(), "paid").await.unwrap();
    holds(&double, "audit", json!(["paid"])).await;
    holds(&double, "billing", json!(["waiting"])).await;
    Service::start(broker(&double), &catalog(&[("payments", &charge())])).await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn more_subscriptions_and_rules_than_a_page_are_all_seen() {
    let double = Double::start();
    double.set(json!({"conflicts": 0, "throttling": 0}));
    let events =
        Vec::from_iter((0..101).map(|it| MessageEntry::event("Shop", &format!("Paid{it}"))));
    let mut large = catalog(&Vec::from_iter(events.iter().map(|event| ("audit", event))));
    for number in 0..101 {
        large = large
            .with_endpoint(EndpointEntry::external(format!("e{number}")).consuming(&events[0]));
    }
    assert_mentions(&apply(&double, &large).await, &["409 changes made."]);
    assert_eq!(apply(&double, &large).await, "No changes.");
}
