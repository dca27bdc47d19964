//! Plan, apply and prune.

use nimbus_core::catalog::{Catalog, EndpointEntry, MessageEntry};
use nimbus_rabbitmq::{Plan, ProvisionError, RabbitMq};
use nimbus_tests::rabbitmq::{PASSWORD, Vhost};
use serde_json::Value;

use crate::support::*;

fn changes(plan: &Plan) -> Vec<String> {
    plan.changes.iter().map(ToString::to_string).collect()
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn plan_shows_what_apply_does_and_a_second_run_changes_nothing() {
    let (vhost, catalog) = (vhost(), billing());
    let (plain, managed) = (rabbit(&vhost), managed(&vhost));
    let plan = managed.provision(&catalog).plan().await.unwrap();
    assert_documented(&plan.to_string());
    assert_eq!(vhost.topology(), [].into());

    let applied = plain.provision(&catalog).apply().await.unwrap();
    assert_eq!(
        (&applied.changes, ids(&applied)),
        (&plan.changes, vec!["no-management"])
    );
    let topology = vhost.topology();
    assert_eq!(topology.len(), plan.changes.len());
    assert_eq!(plain.provision(&catalog).apply().await.unwrap().changes, []);
    assert_eq!(
        managed
            .provision(&catalog)
            .prune(true)
            .apply()
            .await
            .unwrap()
            .to_string(),
        "No changes."
    );
    Service::start(managed, &catalog).await;
    assert_eq!(vhost.topology(), topology);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_missing_binding_is_seen_with_the_management_api_and_mended_without_it() {
    let (vhost, catalog) = (vhost(), billing());
    rabbit(&vhost).provision(&catalog).apply().await.unwrap();
    vhost.api(
        "DELETE",
        "bindings/{vhost}/e/Shop:Charge/e/billing/~",
        &Value::Null,
    );
    let plan = managed(&vhost).provision(&catalog).plan().await.unwrap();
    assert_eq!(changes(&plan), ["+ binding  Shop:Charge -> billing"]);
    assert_mentions(
        &Service::refusal(managed(&vhost).verify_only(), &catalog).await,
        &["binding `Shop:Charge -> billing`"],
    );
    rabbit(&vhost).provision(&catalog).apply().await.unwrap();
    assert_eq!(
        managed(&vhost)
            .provision(&catalog)
            .plan()
            .await
            .unwrap()
            .changes,
        []
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn apply_touches_nothing_if_a_rule_fails_or_the_broker_conflicts() {
    let vhost = vhost();
    let broker = managed(&vhost);
    for broken in [
        catalog(&[("billing", charge()), ("risk", charge())]),
        billing().with_message(refund()),
    ] {
        let outcome = broker.provision(&broken).apply().await;
        assert!(
            matches!(outcome, Err(ProvisionError::Catalog(_))),
            "{outcome:?}"
        );
        assert_eq!(vhost.topology(), [].into());
    }

    broker
        .provision(&billing().with_message(refund()))
        .partial(true)
        .apply()
        .await
        .unwrap();
    let foreign = Foreign::connect(&vhost).await;
    foreign.subscribe("legacy", "Shop:Refund").await;
    foreign.queue("mail").await;
    let before = vhost.topology();
    let catalog = catalog(&[
        ("risk", charge()),
        ("risk", refund()),
        ("mail", keyed(paid())),
    ]);
    let plan = broker.provision(&catalog).plan().await.unwrap();
    assert_eq!(
        ids(&plan),
        ["claimed-command", "different-arguments", "foreign-consumer"]
    );
    assert_mentions(
        &plan.findings[2].message,
        &["`Shop:Refund`", "`risk`", "`legacy`"],
    );
    let Err(ProvisionError::Conflicts(refused)) =
        broker.provision(&catalog).prune(true).apply().await
    else {
        panic!("applied")
    };
    assert_eq!((refused, vhost.topology()), (plan, before));
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn an_external_endpoint_gets_its_claim_and_declares_its_own_queue() {
    let vhost = vhost();
    let catalog = Catalog::new()
        .with_message(charge())
        .with_endpoint(EndpointEntry::external("legacy").consuming(&charge()));
    Foreign::connect(&vhost)
        .await
        .subscribe("legacy", "Shop:Charge")
        .await;
    let applied = managed(&vhost)
        .provision(&catalog)
        .prune(true)
        .apply()
        .await
        .unwrap();
    assert_eq!(
        changes(&applied),
        [
            "+ marker   nimbus.topology = 1",
            "+ claim    Shop:Charge -> legacy"
        ]
    );
    assert_eq!(applied.findings, []);
    assert_mentions(
        &Service::refusal(rabbit(&vhost), &billing()).await,
        &["belongs to the endpoint `legacy`"],
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn prune_removes_only_what_the_catalogs_own_endpoints_no_longer_need() {
    let vhost = vhost();
    let old = catalog(&[
        ("billing", charge()),
        ("billing", refund()),
        ("mail", paid()),
        ("elsewhere", paid()),
    ]);
    Service::start(rabbit(&vhost), &old)
        .await
        .send(&paid(), "unread")
        .await
        .unwrap();
    let new = billing().with_endpoint(EndpointEntry::new("mail"));
    let (broker, before) = (managed(&vhost), vhost.topology());

    let kept = broker.provision(&new).apply().await.unwrap();
    assert_eq!(
        (ids(&kept), vhost.topology()),
        (
            vec!["not-drained", "stale", "stale", "stale"],
            before.clone()
        )
    );
    let error = rabbit(&vhost)
        .provision(&new)
        .prune(true)
        .apply()
        .await
        .unwrap_err();
    assert_mentions(&error.to_string(), &["--management"]);

    let pruned = broker.provision(&new).prune(true).apply().await.unwrap();
    let expected = [
        "- binding  Shop:OrderPaid -> mail",
        "- binding  Shop:Refund -> billing",
        "- claim    Shop:Refund -> billing",
    ];
    assert_eq!(changes(&pruned), expected);
    assert_eq!(vhost.topology().len(), before.len() - 3);
    assert_eq!(Foreign::connect(&vhost).await.length("mail").await, 1);
    assert_eq!(
        broker
            .provision(&new)
            .prune(true)
            .apply()
            .await
            .unwrap()
            .changes,
        []
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_management_api_that_cannot_be_used_is_an_error_without_the_password() {
    let (vhost, catalog) = (vhost(), billing());
    let url = vhost.management_url();
    for (url, says) in [
        (
            url.replace("//", &format!("//tester:{PASSWORD}x@")),
            "refused the user `tester`",
        ),
        (
            url.replace("//", &format!("//tester:1/{PASSWORD}@")),
            "`%2F`",
        ),
        (url.replace("http", "ftp"), "neither `http` nor `https`"),
        (format!("{url}/nowhere"), "answered 404"),
    ] {
        let error = rabbit(&vhost)
            .management(url)
            .provision(&catalog)
            .apply()
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains(says) && !error.contains(PASSWORD), "{error}");
    }
    assert_eq!(vhost.topology(), [].into());
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_topology_may_be_larger_than_the_number_of_channels() {
    let commands = (0..12).map(|number| {
        (
            "billing",
            MessageEntry::command("Shop", &format!("Do{number}")),
        )
    });
    let catalog = catalog(&commands.collect::<Vec<_>>());
    let cramped =
        |vhost: &Vhost| RabbitMq::new(format!("{}?channel_max=8", vhost.url())).timeout(PATIENCE);
    let (applied, started) = (vhost(), vhost());
    cramped(&applied).provision(&catalog).apply().await.unwrap();
    assert_eq!(
        managed(&applied)
            .provision(&catalog)
            .plan()
            .await
            .unwrap()
            .to_string(),
        "No changes."
    );

    let service = Service::start(cramped(&started), &catalog).await;
    let mut inbox = service.receive("billing", 1).await;
    service.send(&catalog.messages[11], "last").await.unwrap();
    assert_eq!(inbox.take().await, "last");
    assert_eq!(started.topology(), applied.topology());
}

/// Whatever changes here, a broker that version 1 provisioned must keep working.
#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_topology_of_version_1_needs_no_change() {
    let sample: Value = serde_json::from_str(include_str!("topology-v1.json")).unwrap();
    let vhost = vhost();
    vhost.api("POST", "definitions/{vhost}", &sample);
    let audited = MessageEntry::event("Shop", "Audited");
    let long = MessageEntry::command("Shop", &"Reconcile".repeat(10));
    let classic = catalog(&[
        ("billing", charge().implementing(&audited)),
        ("billing", long),
        ("mail", keyed(paid())),
    ])
    .with_message(audited);
    let quorum = catalog(&[("refunds", keyed(refund()))]);
    for (transport, catalog) in [
        (managed(&vhost), classic),
        (managed(&vhost).quorum_queues(), quorum),
    ] {
        let plan = transport
            .provision(&catalog)
            .prune(true)
            .plan()
            .await
            .unwrap();
        assert_eq!(plan.to_string(), "No changes.");
        Service::start(transport, &catalog).await;
    }
    assert_eq!(vhost.topology(), Vhost::describe(&sample));
}
