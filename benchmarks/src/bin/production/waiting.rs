//! A store in which a million timers and a million retries wait, beside an empty one.

use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use nimbus_benchmarks::measure::{Target, figures_from, medians, peak_memory, rate, report};
use nimbus_benchmarks::workload::plain_bytes;
use nimbus_core::store::{Arrival, Change, Custody, Owner, Wait};
use nimbus_core::{Retry, SendOptions};
use nimbus_tests::postgres::Cluster;

use crate::system::{Work, a, builder};

/// The argument with which this program runs itself, so that each side has its own memory.
pub const ONE_SIDE: &str = "--side";
const WAITING: u64 = 1_000_000;
const COUNT: u64 = 5_000;
const NEXT_WEEK: Duration = Duration::from_hours(7 * 24);

pub async fn compare() {
    let cluster = Cluster::new("max_wal_size = 8GB");
    let [full, empty] = [(); 2].map(|()| cluster.create_database());
    fill(&cluster, &full).await;
    let [rate, memory, rate_beside, memory_beside] = medians(5, async || {
        let sides = [&full, &empty].map(|url| figures_from::<2>("production", &[ONE_SIDE, url]));
        sides.as_flattened().try_into().expect("four figures")
    })
    .await;
    let measure = "With 1,000,000 timers and as many retries waiting";
    report(
        measure,
        "messages/s",
        rate,
        rate_beside,
        Target::AtLeast(0.9),
    );
    report(
        "The same, peak memory",
        "MiB",
        memory,
        memory_beside,
        Target::AtMost(1.1),
    );
}

async fn fill(cluster: &Cluster, url: &str) {
    let builder = builder(url, Work::Nothing).await.host::<a::A>();
    let bus = builder.start().await.expect("start");
    let later = SendOptions::new().delay(NEXT_WEEK);
    bus.send_with(a::Order::new(0), later).await.expect("send");
    bus.shutdown().await.expect("shutdown");
    let copies = format!(
        "INSERT INTO nimbus.timers SELECT md5(n::text), sender, due + n, n, md5(n::text),
            held_until, is_being_sent, failures, error, content
         FROM nimbus.timers, generate_series(2, {WAITING}) n"
    );
    cluster.sql(url, &copies);

    let store = nimbus_resolver::connect(url).await.expect("store");
    let (now, body) = (SystemTime::now(), plain_bytes(0));
    let owner = Owner::new("gone", now);
    for first in (0..WAITING).step_by(5_000) {
        let changes = (first..first + 5_000).flat_map(|number| {
            let id = format!("waiting-{number}");
            let mut arrival = Arrival::new(&*id, body.clone(), now);
            (arrival.session, arrival.ordered) = (Some((&*id).into()), true);
            let wait = Wait::new(&*id, now + NEXT_WEEK);
            [Change::Admit(arrival), Change::Wait(wait)]
        });
        let changes = Vec::from_iter(changes);
        store.apply_as("a", &owner, &changes).await.expect("park");
    }
    cluster.sql(url, "VACUUM ANALYZE");
    cluster.sql(url, "CHECKPOINT");
}

/// Each message is scheduled, sent when due, failed, parked for its retry, claimed and completed.
pub async fn print_side(url: &str) {
    let builder = builder(url, Work::FailOnce).await.host::<a::A>();
    let retry = Retry::fixed(1, Duration::from_millis(1001));
    let bus = builder.retry(retry).start().await.expect("start");
    let sender = bus.clone();
    let measured = rate(COUNT, async move {
        let send = async |number| {
            let soon = SendOptions::new().delay(Duration::from_millis(100));
            (sender.send_with(a::Order::new(number), soon).await).expect("send");
        };
        stream::iter(0..COUNT).for_each_concurrent(4, send).await;
    });
    println!("{} {}", measured.await, peak_memory());
    bus.shutdown().await.expect("shutdown");
}
