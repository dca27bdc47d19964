//! Moving a command to another endpoint.

use std::cell::Cell;

use nimbus_core::catalog::{Catalog, MessageEntry};
use nimbus_core::transport::Transport;
use nimbus_rabbitmq::{Plan, ProvisionError, RabbitMq};
use nimbus_tests::proxy::Proxy;
use nimbus_tests::rabbitmq::Node;
use serde_json::{Value, json};

use crate::support::*;

fn moved() -> Catalog {
    draining(&[("billing", charge()), ("payments", charge())])
}

fn payments() -> Catalog {
    catalog(&[("payments", charge())])
}

async fn move_charge(broker: RabbitMq, catalog: &Catalog) -> Result<Plan, ProvisionError> {
    broker
        .provision(catalog)
        .partial(true)
        .move_command("Charge", "billing", "payments")
        .await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs RabbitMQ"]
async fn under_load_no_send_fails_and_each_command_reaches_one_endpoint() {
    let vhost = vhost();
    let service = Service::start(rabbit(&vhost), &billing()).await;
    service.send(&charge(), 0).await.unwrap();
    let finished = Cell::new(false);
    let sending = async {
        let mut confirmed = vec!["0".to_owned()];
        for number in 1.. {
            let last = finished.get();
            service.send(&charge(), number).await.unwrap();
            confirmed.push(number.to_string());
            if last {
                break;
            }
        }
        confirmed
    };
    let moving = async {
        move_charge(rabbit(&vhost), &moved()).await.unwrap();
        finished.set(true);
    };
    let (confirmed, ()) = tokio::join!(sending, moving);

    let foreign = Foreign::connect(&vhost).await;
    let mut received = Vec::new();
    for (queue, catalog) in [
        ("billing", draining(&[("billing", charge())])),
        ("payments", payments()),
    ] {
        let (length, service) = (
            foreign.length(queue).await,
            Service::start(rabbit(&vhost), &catalog).await,
        );
        assert!(length > 0, "{queue}");
        let mut inbox = service.receive(queue, 100).await;
        for _ in 0..length {
            received.push(inbox.take().await);
        }
    }
    assert_eq!(received, confirmed);
    assert_eq!(
        subscriptions(&vhost),
        ["binding Shop:Charge -> exchange payments"]
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn only_the_move_changes_the_owner() {
    let (vhost, catalog) = (vhost(), moved());
    Service::start(rabbit(&vhost), &billing())
        .await
        .send(&charge(), "waiting")
        .await
        .unwrap();
    let (broker, only_draining) = (managed(&vhost), draining(&[("billing", charge())]));
    Service::start(rabbit(&vhost), &only_draining).await;
    Service::refusal(rabbit(&vhost), &payments()).await;
    let error = broker
        .provision(&catalog)
        .prune(true)
        .apply()
        .await
        .unwrap_err();
    assert_mentions(
        &error.to_string(),
        &[
            "nb topology move Shop:Charge --from billing --to payments",
            "1 conflict.",
        ],
    );
    let pruned = broker
        .provision(&only_draining)
        .partial(true)
        .prune(true)
        .apply()
        .await
        .unwrap();
    assert_mentions(&pruned.to_string(), &["warning[not-moved]", "No changes."]);
    for (command, from, to, says) in [
        ("Chrage", "billing", "payments", "no command `Chrage`"),
        (
            "Charge",
            "payments",
            "billing",
            "`billing` does not consume",
        ),
        (
            "Charge",
            "biling",
            "payments",
            "belongs to the endpoint `billing`, not to `biling`",
        ),
    ] {
        let error = broker
            .provision(&catalog)
            .move_command(command, from, to)
            .await
            .unwrap_err();
        assert_mentions(&error.to_string(), &[says]);
    }
    assert_eq!(
        subscriptions(&vhost),
        ["binding Shop:Charge -> exchange billing"]
    );

    assert_documented(
        &move_charge(managed(&vhost), &catalog)
            .await
            .unwrap()
            .to_string(),
    );
    assert_eq!(
        move_charge(rabbit(&vhost), &catalog).await.unwrap().changes,
        []
    );
    let plan = broker.provision(&catalog).prune(true).plan().await.unwrap();
    assert_eq!((ids(&plan), plan.changes.len()), (vec!["unread-queue"], 0));
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_old_owner_cannot_start_again_but_a_running_one_reconnects_and_drains() {
    let (vhost, proxy) = (vhost(), Proxy::to(Node::shared().port));
    let old_catalog = catalog(&[("billing", charge()), ("billing", refund())]);
    let old = Service::start(
        RabbitMq::new(vhost.url_through(proxy.port())).timeout(PATIENCE),
        &old_catalog,
    )
    .await;
    old.send(&charge(), "before").await.unwrap();
    proxy.refuse();
    move_charge(rabbit(&vhost), &moved()).await.unwrap();
    assert_mentions(
        &Service::refusal(rabbit(&vhost), &old_catalog).await,
        &["belongs to the endpoint `payments`", "`draining`"],
    );

    proxy.restore();
    old.send(&charge(), "after").await.unwrap();
    old.send(&refund(), "still its own").await.unwrap();
    let mut inbox = old.receive("billing", 1).await;
    assert_eq!(
        [inbox.take().await, inbox.take().await],
        ["before", "still its own"]
    );
    assert_eq!(
        Foreign::connect(&vhost).await.get("payments").await.data,
        b"after"
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_move_that_was_cut_short_has_one_owner_whoever_restarts_and_can_be_run_again() {
    let claim = json!({ "type": "fanout", "durable": true, "internal": true, "arguments": { "alternate-exchange": "payments" } });
    let writes = [
        (
            "DELETE",
            "bindings/{vhost}/e/Shop:Charge/e/billing/~",
            Value::Null,
        ),
        (
            "DELETE",
            "exchanges/{vhost}/nimbus.owner.Shop:Charge",
            Value::Null,
        ),
        ("PUT", "exchanges/{vhost}/nimbus.owner.Shop:Charge", claim),
    ];
    for (done, restart) in (1..=writes.len()).flat_map(|done| [(done, false), (done, true)]) {
        let vhost = vhost();
        Service::start(rabbit(&vhost), &billing()).await;
        for (method, path, body) in &writes[..done] {
            vhost.api(method, path, body);
        }
        if restart {
            let old = Service::try_start(rabbit(&vhost), &billing()).await;
            let new = Service::try_start(rabbit(&vhost), &payments()).await;
            assert_eq!(
                (old.is_ok(), new.is_ok(), subscriptions(&vhost).len()),
                (done < 3, done == 3, 1)
            );
        }
        move_charge(rabbit(&vhost), &moved()).await.unwrap();
        assert_eq!(
            subscriptions(&vhost),
            ["binding Shop:Charge -> exchange payments"],
            "after {done} writes"
        );
        Service::refusal(rabbit(&vhost), &billing()).await;
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn an_endpoint_keeps_its_queue_after_its_last_keyed_command_has_left() {
    let vhost = vhost();
    let stays = ("billing", refund());
    Service::start(
        rabbit(&vhost),
        &catalog(&[("billing", keyed(charge())), stays.clone()]),
    )
    .await
    .transport
    .close()
    .await;
    let during = draining(&[
        ("billing", keyed(charge())),
        ("payments", keyed(charge())),
        stays.clone(),
    ]);
    move_charge(rabbit(&vhost), &during).await.unwrap();
    Service::start(rabbit(&vhost), &during).await;

    let after = catalog(&[stays]);
    Service::start(rabbit(&vhost), &after).await;
    let plan = managed(&vhost).provision(&after).plan().await.unwrap();
    assert_mentions(
        &plan.to_string(),
        &["warning[single-consumer]", "No changes."],
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_command_leaves_a_subscription_to_its_base_and_its_sibling_stays_served() {
    let vhost = vhost();
    let base = MessageEntry::command("Shop", "Pay");
    let (charge, refund) = (charge().implementing(&base), refund().implementing(&base));
    let old = catalog(&[("billing", base.clone())])
        .with_message(charge.clone())
        .with_message(refund.clone());
    let proxy = Proxy::to(Node::shared().port);
    let sender = Service::start(
        RabbitMq::new(vhost.url_through(proxy.port())).timeout(PATIENCE),
        &old,
    )
    .await;
    let new = draining(&[
        ("billing", base),
        ("billing", refund.clone()),
        ("payments", charge.clone()),
    ]);
    move_charge(rabbit(&vhost), &new).await.unwrap();

    // The old build reconnects, and takes nothing back.
    let after_the_move = vhost.topology();
    proxy.cut();
    sender.send(&charge, "charge").await.unwrap();
    assert_eq!(vhost.topology(), after_the_move);
    sender.send(&refund, "refund").await.unwrap();
    let foreign = Foreign::connect(&vhost).await;
    for (queue, body) in [("payments", b"charge"), ("billing", b"refund")] {
        assert_eq!(
            (
                &foreign.get(queue).await.data[..],
                foreign.length(queue).await
            ),
            (&body[..], 0)
        );
    }
    Service::start(managed(&vhost), &new).await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_command_moves_away_from_a_foreign_service_that_made_no_claim() {
    let vhost = vhost();
    assert_mentions(
        &move_charge(rabbit(&vhost), &payments())
            .await
            .unwrap_err()
            .to_string(),
        &["no queue `billing`"],
    );
    Foreign::connect(&vhost)
        .await
        .subscribe("billing", "Shop:Charge")
        .await;
    move_charge(rabbit(&vhost), &payments()).await.unwrap();
    assert_eq!(
        subscriptions(&vhost),
        ["binding Shop:Charge -> exchange payments"]
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn without_the_management_api_a_move_to_an_existing_queue_shows_its_binding() {
    let vhost = vhost();
    let before = catalog(&[("billing", charge()), ("payments", refund())]);
    rabbit(&vhost).provision(&before).apply().await.unwrap();
    let plan = move_charge(rabbit(&vhost), &moved()).await.unwrap();
    assert_mentions(&plan.to_string(), &["+ binding  Shop:Charge -> payments"]);
}
