//! Users with exactly the permissions that the manual gives.

use std::sync::Arc;

use nimbus_core::catalog::Catalog;
use nimbus_core::topology::Topic;
use nimbus_core::transport::{Destination, Outgoing, Transport, TransportError};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::rabbitmq::Vhost;

use crate::replies::answer;
use crate::support::*;

const OWN: &str = "^(billing|Shop:|MassTransit:|nimbus)";
const ANSWERING: &str = "^(billing|Shop:|MassTransit:|nimbus)|_bus_";

fn user(vhost: &Vhost, patterns: [&str; 3]) -> RabbitMq {
    RabbitMq::new(vhost.url_with_permissions(patterns)).timeout(PATIENCE)
}

fn everything() -> Catalog {
    catalog(&[("billing", charge().implementing(&paid()))]).with_message(paid())
}

/// Sends, receives, asks, answers, publishes a fault, sets aside, and counts a death.
async fn work(vhost: &Vhost, transport: RabbitMq) {
    let service = Service::start(transport, &everything()).await;
    service.send(&charge(), "work").await.unwrap();
    assert_eq!(service.receive("billing", 1).await.take().await, "work");

    let (address, replies) = service.transport.receive_replies().await.unwrap();
    service
        .transport
        .send(answer(&address, None))
        .await
        .unwrap();
    assert_eq!(Inbox(replies).take().await, "answer");
    let foreign = Foreign::connect(vhost).await;
    foreign.subscribe("dotnet", "vm_Mt_bus_1").await;
    foreign.subscribe("dotnet", "MassTransit:Fault").await;
    for requester in ["vm_Mt_bus_1", "vm_Mt_bus_gone"] {
        let address = format!("rabbitmq://host/{requester}?temporary=true");
        service
            .transport
            .send(answer(&address, None))
            .await
            .unwrap();
    }

    let mut fault = Topic::default();
    fault.name = "MassTransit:Fault--Shop:Charge--".to_owned();
    fault.bases = vec!["MassTransit:Fault".to_owned()];
    for destination in [
        Destination::Topic(Arc::new(fault)),
        Destination::Error("billing".into()),
    ] {
        service
            .transport
            .send(Outgoing::new(destination, "kept".into()))
            .await
            .unwrap();
    }
    for (queue, body) in [
        ("dotnet", "answer"),
        ("dotnet", "kept"),
        ("billing_error", "kept"),
    ] {
        assert_eq!(foreign.get(queue).await.data, body.as_bytes());
    }
    service.healthy().await;
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_service_that_declares_needs_only_its_own_names() {
    let patterns = [OWN, ANSWERING, OWN];
    assert_in_manual("declares", patterns);
    for quorum in [false, true] {
        let vhost = vhost();
        let transport = user(&vhost, patterns);
        work(
            &vhost,
            if quorum {
                transport.quorum_queues()
            } else {
                transport
            },
        )
        .await;
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_service_that_verifies_configures_only_what_is_temporary() {
    let patterns = ["^nimbus", ANSWERING, "^(billing|nimbus)"];
    assert_in_manual("verifies", patterns);
    let vhost = vhost();
    rabbit(&vhost)
        .provision(&everything())
        .apply()
        .await
        .unwrap();
    work(&vhost, user(&vhost, patterns).verify_only()).await;
}

fn assert_in_manual(mode: &str, [configure, write, read]: [&str; 3]) {
    assert_documented(&format!("'{configure}' '{write}' '{read}' # {mode}"));
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn an_answer_that_the_user_may_not_send_is_an_error() {
    let vhost = vhost();
    let service = Service::start(user(&vhost, [OWN; 3]), &billing()).await;
    let foreign = Foreign::connect(&vhost).await;
    foreign.subscribe("dotnet", "vm_Mt_bus_1").await;
    foreign.queue("billing-replies").await;
    for (address, says) in [
        (
            "rabbitmq://host/vm_Mt_bus_1?temporary=true",
            "exchange 'vm_Mt_bus_1'",
        ),
        ("queue:billing-replies", "exchange 'amq.default'"),
    ] {
        let sent = service.transport.send(answer(address, None)).await;
        let Err(TransportError::Refused(why)) = sent else {
            panic!("{sent:?}")
        };
        assert_mentions(&why.to_string(), &[says, "`write` permission"]);
    }
}
