//! One consumer per command, among services that share no build.

use futures_util::future::join_all;
use nimbus_core::catalog::MessageEntry;
use nimbus_core::transport::{Transport, TransportError};

use crate::support::*;

#[tokio::test]
#[ignore = "needs Node.js"]
async fn of_racing_claimants_exactly_one_wins_and_the_others_leave_nothing() {
    let double = Double::start();
    double.set(json!({"conflicts": 0.3}));
    let refund = MessageEntry::command("Shop", "Refund");
    let names = ["a", "b", "c", "d", "e", "f"];
    let catalogs = names.map(|name| catalog(&[(name, &charge()), (name, &refund)]));
    let starts = catalogs
        .iter()
        .map(|it| Service::try_start(broker(&double), it));
    let outcomes = join_all(starts).await;

    let winners = Vec::from_iter(names.iter().zip(&outcomes).filter(|(_, it)| it.is_ok()));
    let [(winner, _)] = winners[..] else {
        panic!("{} winners", winners.len())
    };
    let entities = double.entities();
    for (name, outcome) in names.iter().zip(&outcomes) {
        assert_eq!(entities[name].is_object(), outcome.is_ok());
        if let Err(error) = outcome {
            let parts = [
                format!("endpoint `{name}` cannot"),
                format!("belongs to the endpoint `{winner}`"),
            ];
            assert_mentions(&error.to_string(), &[&parts[0], &parts[1]]);
        }
    }
    assert!(double.seen()["conflicts"].as_u64() > Some(0));
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn replicas_that_start_together_all_start() {
    let (double, billing) = (Double::start(), catalog(&[("Billing", &charge())]));
    let replicas = join_all([(); 4].map(|()| Service::start(broker(&double), &billing))).await;
    replicas[0].send(&charge(), "once").await.unwrap();
    holds(&double, "Billing", json!(["once"])).await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_subscriber_of_a_base_is_a_consumer_although_it_does_not_know_the_command() {
    let audited = MessageEntry::event("Shop", "Audited");
    let derived = charge().implementing(&audited);
    let billing = catalog(&[("billing", &derived)]).with_message(audited.clone());
    let audit = catalog(&[("audit", &audited)]);
    for (first, second, queue) in [(&billing, &audit, "billing"), (&audit, &billing, "audit")] {
        let double = Double::start();
        Service::start(broker(&double), first).await;
        let refusal = Service::refusal(broker(&double), second).await;
        assert_mentions(
            &refusal,
            &[
                "`Shop:Charge` would have two",
                "`billing`",
                "`audit` through its base",
            ],
        );

        let sender = catalog(&[])
            .with_message(derived.clone())
            .with_message(audited.clone());
        let sender = Service::start(broker(&double), &sender).await;
        sender.send(&derived, "once").await.unwrap();
        holds(&double, queue, json!(["once"])).await;
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_command_is_unrouted_until_its_owner_has_started() {
    let double = Double::start();
    let sender = Service::start(broker(&double), &catalog(&[]).with_message(charge())).await;
    let early = sender.send(&charge(), "early").await;
    assert!(
        matches!(early, Err(TransportError::Unrouted { .. })),
        "{early:?}"
    );
    Service::start(broker(&double), &catalog(&[("billing", &charge())])).await;
    sender.send(&charge(), "late").await.unwrap();
    holds(&double, "billing", json!(["late"])).await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_service_that_may_not_manage_runs_on_what_was_provisioned_and_says_what_it_cannot_see() {
    let (double, billing) = (Double::start(), catalog(&[("billing", &keyed(charge()))]));
    let refusal = Service::refusal(broker(&double).verify_only(), &billing).await;
    assert_mentions(
        &refusal,
        &["lacks: topic `nimbus.bus`", "nb topology apply"],
    );
    let limited = || at(&double.limited_connection_string()).verify_only();
    let early = Service::start(limited(), &billing).await;
    let error = early.transport.receive("billing", 1).await.err().unwrap();
    assert_mentions(
        &error.to_string(),
        &["cannot read the queue `billing`", "could not be found"],
    );
    assert_eq!(writes(&double), 0);

    apply(&double, &billing).await;
    let service = Service::start(limited(), &billing).await;
    assert!(!service.transport.abilities().reports_unrouted);
    service.send(&charge(), "charge").await.unwrap();
    assert_eq!(service.read("billing").await.take().await, "charge");
    let error = service.transport.receive_replies().await.err().unwrap();
    assert_mentions(&error.to_string(), &["Manage right"]);
    let verified = Service::start(broker(&double).verify_only(), &billing).await;
    assert!(verified.transport.abilities().reports_unrouted);
}
