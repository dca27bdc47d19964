//! Three nodes, of which one at a time dies. These tests take turns on one cluster.

use std::sync::LazyLock;
use std::time::Duration;

use nimbus_core::transport::{Destination, Outgoing, Transport};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::drill::is_full_size;
use nimbus_tests::rabbitmq::Node;
use tokio::sync::{Mutex, MutexGuard};

use crate::drill::broker::Broker;
use crate::drill::faults::{Fault, Handlers, run};
use crate::support::*;

async fn own_cluster() -> MutexGuard<'static, &'static [Node; 3]> {
    static NODES: LazyLock<[Node; 3]> = LazyLock::new(Node::start_cluster);
    static TURN: LazyLock<Mutex<&[Node; 3]>> = LazyLock::new(|| Mutex::new(&NODES));
    TURN.lock().await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs RabbitMQ 4"]
async fn on_rabbitmq_4_a_dead_node_takes_only_its_own_classic_queues_with_it() {
    let nodes = own_cluster().await;
    let [doomed, survivor, _] = *nodes;
    let vhost = doomed.vhost();
    let elsewhere = vhost.on(survivor);
    let anywhere = || RabbitMq::new(vhost.url_of_all(nodes.iter().map(|node| node.port)));

    // The first node gets this service's queue, its reply queue and the lock.
    let stranded = Service::start(anywhere(), &billing().with_message(paid())).await;
    let mut own = stranded.receive("billing", 1).await;
    let (address, replies) = stranded.transport.receive_replies().await.unwrap();
    let other = Service::start(rabbit(&elsewhere), &catalog(&[("mail", paid())])).await;
    let holder = Foreign::connect(&vhost).await;
    holder.take_the_lock().await;
    doomed.kill();

    stranded.send(&paid(), "sent").await.unwrap();
    assert_eq!(other.receive("mail", 1).await.take().await, "sent");

    let (mut replies, reply_to) = (Inbox(replies), None);
    let reply = Outgoing::new(Destination::Address { address, reply_to }, "reply".into());
    eventually("a reply reaches the same address", async || {
        other.transport.send(reply.clone()).await.unwrap();
        let next = tokio::time::timeout(Duration::from_millis(500), replies.take());
        next.await.is_ok()
    })
    .await;

    Service::start(anywhere(), &catalog(&[("refunds", refund())])).await;
    let rival = catalog(&[("rival", refund())]);
    assert_mentions(
        &Service::refusal(anywhere(), &rival).await,
        &["belongs to the endpoint `refunds`"],
    );
    stranded.degraded("down").await;

    doomed.resume();
    stranded.healthy().await;
    stranded.send(&charge(), "back").await.unwrap();
    assert_eq!(own.take().await, "back");
}

/// With `NIMBUS_DRILL=full`, each node dies twice, among faults of the replicas.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs RabbitMQ 4 and PostgreSQL"]
async fn on_rabbitmq_4_keys_keep_their_order_and_requests_go_on_while_nodes_die_in_turn() {
    let mut faults = Vec::from_iter((0..3).map(Fault::KillNode));
    if is_full_size() {
        faults = faults.repeat(2);
        faults.extend([Fault::Kill, Fault::Freeze, Fault::HalfClose, Fault::Deploy]);
    }
    let nodes = own_cluster().await;
    run(Broker::rabbit(*nodes), Handlers::Plain, faults).await;
}
