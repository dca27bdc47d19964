//! A command's owner, on a broker where others come and go.

use nimbus_core::catalog::{Catalog, EndpointEntry, MessageEntry};
use nimbus_core::transport::Transport;
use nimbus_rabbitmq::{ProvisionError, RabbitMq};
use nimbus_tests::rabbitmq::Vhost;
use serde_json::Value;

use crate::support::*;

/// `Charge` as it was before it became a command.
fn event() -> MessageEntry {
    MessageEntry::event("Shop", "Charge")
}

async fn with_two_subscribers() -> Vhost {
    let vhost = vhost();
    let both = catalog(&[("audit", event()), ("billing", event())]);
    rabbit(&vhost).provision(&both).apply().await.unwrap();
    vhost
}

const ONLY_BILLING: [&str; 1] = ["binding Shop:Charge -> exchange billing"];

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_draining_subscriber_of_an_event_that_became_a_command_stops_getting_it() {
    let audit = draining(&[("audit", charge())]);
    for order in [[&audit, &billing()], [&billing(), &audit]] {
        let vhost = with_two_subscribers().await;
        for catalog in order {
            Service::start(rabbit(&vhost), catalog).await;
        }
        assert_eq!(subscriptions(&vhost), ONLY_BILLING);
    }
    for transport in [rabbit as fn(&Vhost) -> RabbitMq, managed] {
        let vhost = with_two_subscribers().await;
        let whole = draining(&[("audit", charge()), ("billing", charge())]);
        transport(&vhost).provision(&whole).apply().await.unwrap();
        assert_eq!(subscriptions(&vhost), ONLY_BILLING);
    }

    // During a rolling deployment, a replica of the old build subscribes again.
    let vhost = with_two_subscribers().await;
    let _new = Service::start(watchful(rabbit(&vhost)), &audit).await;
    Service::start(rabbit(&vhost), &catalog(&[("audit", event())])).await;
    eventually("it is unbound again", async || {
        subscriptions(&vhost) == ONLY_BILLING
    })
    .await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_owner_starts_beside_a_second_consumer_and_names_the_move_that_ends_it() {
    let (vhost, catalog) = (vhost(), billing());
    let foreign = Foreign::connect(&vhost).await;
    let running = Service::start(watchful(managed(&vhost)), &catalog).await;
    let _inbox = running.receive("billing", 1).await;
    for queue in ["legacy", "older"] {
        foreign.subscribe(queue, "Shop:Charge").await;
    }
    let restarted = Service::start(watchful(managed(&vhost)), &catalog).await;
    for queue in ["legacy", "older"] {
        for service in [&running, &restarted] {
            service
                .degraded(&format!(
                    "nb topology move Shop:Charge --from {queue} --to billing"
                ))
                .await;
        }
        let broker = managed(&vhost);
        broker
            .provision(&catalog)
            .move_command("Shop:Charge", queue, "billing")
            .await
            .unwrap();
    }
    running.healthy().await;
    assert_eq!(subscriptions(&vhost), ONLY_BILLING);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_command_does_not_move_to_a_running_build_without_its_handler() {
    let vhost = vhost();
    Service::start(rabbit(&vhost), &billing()).await;
    let old = Service::start(rabbit(&vhost), &catalog(&[("payments", refund())])).await;
    let _inbox = old.receive("payments", 1).await;
    let (broker, before) = (rabbit(&vhost), vhost.topology());
    let new = draining(&[
        ("billing", charge()),
        ("payments", charge()),
        ("payments", refund()),
    ]);
    let moved = broker
        .provision(&new)
        .move_command("Charge", "billing", "payments")
        .await;
    let Err(ProvisionError::Conflicts(plan)) = moved else {
        panic!("{moved:?}")
    };
    assert_mentions(
        &plan.to_string(),
        &["conflict[not-ready]", "1 of its 1 replicas", "`--prepare`"],
    );
    assert_eq!(vhost.topology(), before);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_prepared_move_lets_only_its_endpoint_start_and_routes_nothing() {
    let payments = catalog(&[("payments", charge())]);
    for is_foreign in [false, true] {
        let vhost = vhost();
        if is_foreign {
            Foreign::connect(&vhost)
                .await
                .subscribe("billing", "Shop:Charge")
                .await;
        } else {
            Service::start(rabbit(&vhost), &billing()).await;
        }
        let (broker, before) = (managed(&vhost), subscriptions(&vhost));
        let provision = broker.provision(&payments);
        provision
            .prepare_move("Charge", "billing", "payments")
            .await
            .unwrap();
        assert_eq!(
            ids(&provision.prune(true).apply().await.unwrap()),
            ["not-moved"]
        );
        Service::start(managed(&vhost), &payments).await;
        Service::start(managed(&vhost).verify_only(), &payments).await;
        Service::refusal(rabbit(&vhost), &catalog(&[("risk", charge())])).await;
        assert_eq!(subscriptions(&vhost), before);

        provision
            .move_command("Charge", "billing", "payments")
            .await
            .unwrap();
        assert_eq!(
            subscriptions(&vhost),
            ["binding Shop:Charge -> exchange payments"]
        );
        let scaffolding =
            |line: &&String| line.contains("nimbus.next") || line.contains("nimbus.switch");
        assert_eq!(vhost.topology().iter().find(scaffolding), None);
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_service_whose_claims_stand_needs_no_lock() {
    let vhost = vhost();
    Service::start(rabbit(&vhost), &billing()).await;
    let holder = Foreign::connect(&vhost).await;
    holder.take_the_lock().await;
    for catalog in [billing(), catalog(&[("mail", paid())])] {
        Service::start(rabbit(&vhost), &catalog).await;
    }
    rabbit(&vhost).provision(&billing()).plan().await.unwrap();
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn plan_reports_a_queue_with_messages_and_no_consumer() {
    let (vhost, catalog) = (vhost(), billing().with_message(paid()));
    let service = Service::start(rabbit(&vhost), &catalog).await;
    Foreign::connect(&vhost)
        .await
        .subscribe("forgotten", "Shop:OrderPaid")
        .await;
    for message in [charge(), charge(), paid()] {
        service.send(&message, "unread").await.unwrap();
    }
    let plan =
        async |broker: RabbitMq| broker.provision(&catalog).plan().await.unwrap().to_string();
    let unread =
        "warning[unread-queue]: the queue `billing` holds messages (2) and has no consumer";
    assert_mentions(&plan(rabbit(&vhost)).await, &[unread]);
    assert_mentions(
        &plan(managed(&vhost)).await,
        &[unread, "`forgotten` holds messages (1)"],
    );
    let _inbox = service.receive("billing", 1).await;
    assert!(!plan(rabbit(&vhost)).await.contains("unread-queue"));
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn an_external_endpoint_without_a_queue_is_reported_or_given_one() {
    let vhost = vhost();
    let legacy = EndpointEntry::external("legacy")
        .consuming(&charge())
        .consuming(&paid());
    let catalog = Catalog::new()
        .with_message(charge())
        .with_message(paid())
        .with_endpoint(legacy);
    let broker = managed(&vhost);
    assert_eq!(
        ids(&broker.provision(&catalog).apply().await.unwrap()),
        ["no-queue"]
    );
    broker
        .provision(&catalog)
        .external(true)
        .apply()
        .await
        .unwrap();
    let again = broker
        .provision(&catalog)
        .prune(true)
        .apply()
        .await
        .unwrap();
    assert_eq!(again.to_string(), "No changes.");

    let sender = Service::start(
        rabbit(&vhost),
        &Catalog::new().with_message(charge()).with_message(paid()),
    )
    .await;
    for message in [charge(), paid()] {
        sender.send(&message, "early").await.unwrap();
    }
    // As MassTransit declares it when it starts.
    let foreign = Foreign::connect(&vhost).await;
    foreign.queue("legacy").await;
    assert_eq!(foreign.length("legacy").await, 2);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_deleted_exchange_or_binding_is_restored_or_else_reported() {
    let (vhost, catalog) = (
        vhost(),
        catalog(&[("billing", charge()), ("billing", paid())]),
    );
    let service = Service::start(watchful(rabbit(&vhost)), &catalog).await;
    let whole = vhost.topology();
    for path in [
        "exchanges/{vhost}/billing",
        "exchanges/{vhost}/Shop:OrderPaid",
        "bindings/{vhost}/e/Shop:OrderPaid/e/billing/~",
        "bindings/{vhost}/e/Shop:Charge/e/billing/~",
        "bindings/{vhost}/e/billing/q/billing/~",
    ] {
        vhost.api("DELETE", path, &Value::Null);
        eventually(&format!("{path} is back"), async || {
            vhost.topology() == whole
        })
        .await;
    }
    service.healthy().await;
    service.transport.close().await;

    let verifying = Service::start(watchful(rabbit(&vhost)).verify_only(), &catalog).await;
    vhost.api("DELETE", "exchanges/{vhost}/billing", &Value::Null);
    assert_mentions(
        &verifying.degraded("nb topology apply").await,
        &["exchange `billing`"],
    );
    rabbit(&vhost).provision(&catalog).apply().await.unwrap();
    verifying.healthy().await;
}
