//! Acknowledgements, replicas, and messages that come back.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use nimbus_core::transport::Transport;
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::rabbitmq::Vhost;
use serde_json::json;

use crate::support::*;

type Connect = fn(&Vhost) -> RabbitMq;

fn both_kinds() -> [(Vhost, Connect); 2] {
    [
        (vhost(), rabbit),
        (vhost(), |vhost| rabbit(vhost).quorum_queues()),
    ]
}

async fn send_numbers(service: &Service, count: usize) {
    let command = charge();
    try_join_all((0..count).map(|number| service.send(&command, number)))
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_slow_delivery_holds_back_no_other_and_is_not_acknowledged_with_them() {
    for (vhost, transport) in both_kinds() {
        let service = Service::start(transport(&vhost), &billing()).await;
        send_numbers(&service, 100).await;
        let mut inbox = service.receive("billing", 8).await;
        assert_eq!(inbox.take().await, "0");
        let _slow = inbox.next().await;
        for number in 2..100 {
            assert_eq!(inbox.take().await, number.to_string());
        }
        service.transport.close().await;
        let foreign = Foreign::connect(&vhost).await;
        assert_eq!(foreign.get("billing").await.data, b"1");
        assert_eq!(foreign.length("billing").await, 0);
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn replicas_of_an_unkeyed_endpoint_share_the_work() {
    let vhost = vhost();
    let (one, other) = (
        Service::start(rabbit(&vhost), &billing()).await,
        Service::start(rabbit(&vhost), &billing()).await,
    );
    let mut inboxes = [
        one.receive("billing", 1).await,
        other.receive("billing", 1).await,
    ];
    send_numbers(&one, 2).await;
    let held = [inboxes[0].next().await, inboxes[1].next().await];
    assert_eq!(
        BTreeSet::from(held.each_ref().map(body)),
        ["0".into(), "1".into()].into()
    );
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_standby_of_a_keyed_endpoint_takes_over_in_order() {
    let catalog = catalog(&[("billing", keyed(charge()))]);
    for (vhost, transport) in both_kinds() {
        let active = Service::start(transport(&vhost), &catalog).await;
        let standby = Service::start(transport(&vhost), &catalog).await;
        let (mut first, mut second) = (
            active.receive("billing", 10).await,
            standby.receive("billing", 10).await,
        );
        send_numbers(&standby, 60).await;
        for number in 0..25 {
            assert_eq!(first.take().await, number.to_string());
        }
        let _running = first.next().await;
        active.transport.close().await;
        for number in 25..60 {
            assert_eq!(second.take().await, number.to_string());
        }
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn what_meets_a_policys_delivery_limit_is_set_aside() {
    let vhost = vhost();
    let policy = json!({ "pattern": "^billing$", "apply-to": "queues", "definition": { "delivery-limit": 2 } });
    vhost.api("PUT", "policies/{vhost}/limit", &policy);
    let service = Service::start(rabbit(&vhost).quorum_queues(), &billing()).await;
    send_numbers(&service, 1).await;
    for _ in 0..3 {
        service.receive("billing", 1).await.next().await;
    }
    assert_eq!(
        Foreign::connect(&vhost)
            .await
            .get("billing_error")
            .await
            .data,
        b"0"
    );
}
