//! The bus on a private RabbitMQ node, which shares the machine with it.

use std::time::Instant;

use futures_util::{StreamExt, stream};
use nimbus_benchmarks::measure::{Target, medians, percentile, rate, report};
use nimbus_core::{Bus, BusBuilder};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::postgres::Cluster;
use nimbus_tests::rabbitmq::Node;

use crate::bare_amqp::{self, Route};
use crate::system::{EchoOrder, Orders, PlaceOrder};

/// How many sends wait for their confirmation at once.
pub const IN_FLIGHT: usize = 256;
const COUNT: u64 = 30_000;
const REQUESTS: u64 = 2_000;
const RUNS: usize = 7;

fn on_broker(url: &str) -> BusBuilder {
    Bus::builder()
        .host::<Orders>()
        .transport(RabbitMq::new(url))
}

async fn bus_rate(builder: BusBuilder) -> f64 {
    let bus = builder.start().await.expect("start");
    let sender = bus.clone();
    let measured = rate(COUNT, async move {
        let sender = &sender;
        let send =
            |number| async move { sender.send(PlaceOrder::new(number)).await.expect("send") };
        stream::iter(0..COUNT)
            .for_each_concurrent(IN_FLIGHT, send)
            .await;
    })
    .await;
    assert!(bus.shutdown().await.expect("shutdown").is_clean());
    measured
}

/// Its rate, and this process's CPU seconds per 100,000 messages.
async fn with_cpu(run: impl Future<Output = f64>) -> (f64, f64) {
    let cpu_seconds = || {
        let stat = std::fs::read_to_string("/proc/self/stat").expect("this measure needs Linux");
        let fields = stat
            .rsplit(')')
            .next()
            .unwrap_or_default()
            .split_whitespace();
        fields
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().expect("ticks") / 100.0)
            .sum::<f64>()
    };
    let before = cpu_seconds();
    let measured = run.await;
    (
        measured,
        (cpu_seconds() - before) * 100_000.0 / COUNT as f64,
    )
}

pub async fn throughput() {
    let node = Node::start_unthrottled();
    let bare =
        async |route| with_cpu(bare_amqp::throughput(&node.vhost().url(), route, COUNT)).await;
    let [ours, our_cpu, direct, direct_cpu, routed, routed_cpu] = medians(RUNS, async || {
        let (ours, our_cpu) = with_cpu(bus_rate(on_broker(&node.vhost().url()))).await;
        let (direct, direct_cpu) = bare(Route::Direct).await;
        let (routed, routed_cpu) = bare(Route::Conventional).await;
        [ours, our_cpu, direct, direct_cpu, routed, routed_cpu]
    })
    .await;
    for (beside, rate, cpu) in [
        ("a bare client", direct, direct_cpu),
        ("one on the same exchanges", routed, routed_cpu),
    ] {
        let measure = format!("RabbitMQ beside {beside}");
        report(&measure, "messages/s", ours, rate, Target::AtLeast(0.95));
        report(
            &format!("{measure}, CPU"),
            "s per 100,000",
            our_cpu,
            cpu,
            Target::AtMost(1.1),
        );
    }
}

pub async fn audit() {
    let (node, cluster) = (Node::start_unthrottled(), Cluster::new(""));
    let audited = async |url: String| {
        let store = nimbus_resolver::connect(&url).await.expect("store");
        bus_rate(on_broker(&node.vhost().url()).store(store)).await
    };
    let [sqlite, postgres, without] = medians(RUNS, async || {
        let folder = tempfile::tempdir().expect("a folder");
        let sqlite = audited(format!("sqlite://{}/audit.db", folder.path().display())).await;
        [
            sqlite,
            audited(cluster.create_database()).await,
            bus_rate(on_broker(&node.vhost().url())).await,
        ]
    })
    .await;
    report(
        "RabbitMQ with the SQLite audit beside none",
        "messages/s",
        sqlite,
        without,
        Target::AtLeast(0.8),
    );
    report(
        "RabbitMQ with the PostgreSQL audit beside none",
        "messages/s",
        postgres,
        without,
        Target::AtLeast(0.7),
    );
}

pub async fn requests() {
    let node = Node::start_unthrottled();
    let bare = async |route| {
        let vhost = node.vhost();
        let url = vhost.url();
        p50_and_p99(async move { bare_amqp::round_trips(&url, route, REQUESTS).await }).await
    };
    let figures: [f64; 6] = medians(RUNS, async || {
        let sides = [
            p50_and_p99(round_trips(on_broker(&node.vhost().url()))).await,
            bare(Route::Direct).await,
            bare(Route::Conventional).await,
        ];
        sides.as_flattened().try_into().expect("six figures")
    })
    .await;
    let (ours, others) = figures.split_at(2);
    let names = ["a bare client", "one that confirms"];
    for (beside, theirs) in names.into_iter().zip(others.chunks(2)) {
        for (index, rank) in ["p50", "p99"].into_iter().enumerate() {
            report(
                &format!("Request and reply beside {beside}, {rank}"),
                "microseconds",
                ours[index],
                theirs[index],
                Target::AtMost(1.3),
            );
        }
    }
}

/// Each round trip in microseconds.
async fn round_trips(builder: BusBuilder) -> Vec<f64> {
    let bus = builder.start().await.expect("start");
    let mut times = Vec::new();
    for number in 0..REQUESTS {
        let began = Instant::now();
        bus.request(EchoOrder::new(number)).await.expect("a reply");
        times.push(began.elapsed().as_secs_f64() * 1e6);
    }
    bus.shutdown().await.expect("shutdown");
    times
}

async fn p50_and_p99(times: impl Future<Output = Vec<f64>> + Send + 'static) -> [f64; 2] {
    let mut times = tokio::spawn(times).await.expect("requests");
    [50, 99].map(|rank| percentile(&mut times, rank))
}
