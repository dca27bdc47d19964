//! What more replicas, and more endpoints, add.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use nimbus_benchmarks::measure::{Target, medians, rate, report};
use nimbus_core::{Bus, Command};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::postgres::Cluster;
use nimbus_tests::rabbitmq::Node;

use crate::system::{Work, a, b, builder, c};

const KEYS: u64 = 500;

async fn send<C: Command>(bus: Bus, count: u64, make: fn(u64) -> C) {
    let send = async |number| bus.send(make(number % KEYS)).await.expect("send");
    stream::iter(0..count).for_each_concurrent(256, send).await;
}

pub async fn replicas() {
    let (node, cluster) = (Node::start_unthrottled(), Cluster::new(""));
    let with = async |replicas: u64| {
        let (vhost, store, mut buses) = (node.vhost(), cluster.create_database(), Vec::new());
        for _ in 0..replicas {
            let builder = builder(&store, Work::Wait(Duration::from_millis(100))).await;
            let builder = builder.host::<a::A>().concurrency(8);
            let started = builder.transport(RabbitMq::new(vhost.url())).start();
            buses.push(started.await.expect("start"));
        }
        // Until each has heard of the others.
        tokio::time::sleep(Duration::from_secs(2)).await;
        let count = 1_000 * replicas;
        let measured = rate(count, send(buses[0].clone(), count, a::Order::new)).await;
        for bus in buses {
            bus.shutdown().await.expect("shutdown");
        }
        measured
    };
    let [three, one] = medians(3, async || [with(3).await, with(1).await]).await;
    let measure = "Keyed, 100 ms handlers: three replicas beside one";
    report(measure, "messages/s", three, one, Target::AtLeast(2.7));
}

/// The queues are in memory. Slow commits stand in for a database on another machine, where an
/// endpoint waits for its one call and no processor is full.
pub async fn ceiling() {
    let near = Cluster::new("");
    let far = Cluster::new("commit_delay = 50000\ncommit_siblings = 0");
    let with = async |cluster: &Cluster, endpoints: u64, prefetch, count| {
        let builder = builder(&cluster.create_database(), Work::Nothing).await;
        let bus = builder.prefetch(prefetch).start().await.expect("start");
        let sender = bus.clone();
        let measured = rate(count * endpoints, async move {
            let others = count * u64::from(endpoints == 3);
            tokio::join!(
                send(sender.clone(), count, a::Order::new),
                send(sender.clone(), others, b::Order::new),
                send(sender, others, c::Order::new),
            );
        });
        let measured = measured.await;
        bus.shutdown().await.expect("shutdown");
        measured
    };
    let [alone, one, three, deeper] = medians(3, async || {
        [
            with(&near, 1, 256, 20_000).await,
            with(&far, 1, 256, 3_000).await,
            with(&far, 3, 256, 3_000).await,
            with(&far, 1, 1024, 3_000).await,
        ]
    })
    .await;
    println!("One keyed endpoint on a local PostgreSQL: {alone:.0} messages/s");
    let measure = "With 50 ms commits: three endpoints beside one";
    report(measure, "messages/s", three, one, Target::AtLeast(2.0));
    println!("With 50 ms commits, one endpoint with a prefetch of 1,024: {deeper:.0} messages/s");
}
