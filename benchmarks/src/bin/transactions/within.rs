//! From a transaction with an insert and an event, through the outbox and a confirmed publish, to a
//! reader of the queue.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use nimbus_benchmarks::measure::{Target, medians, percentile, report};
use nimbus_sqlx::{Outbox, Transactional};

use crate::site::{Arrival, Front, OrderBooked, Servers, Site};
use crate::writers::{INSERT, write};

/// How many transactions, and how many microseconds apart.
#[derive(Clone, Copy)]
struct Load(u64, u64);

const FLAT_OUT: Load = Load(4_000, 0);
const STEADY: Load = Load(750, 3_333);

/// The peer's workers, its batch size, and the microseconds between its polls.
type Tuning = [u64; 3];

/// Each worker sends one message at a time. With several, a key's messages lose their order.
const FOR_RATE: [Tuning; 3] = [[8, 100, 10_000], [24, 50, 20_000], [48, 50, 20_000]];
const FOR_DELAY: [Tuning; 3] = [[2, 10, 1_000], [4, 1, 1_000], [8, 1, 2_000]];

async fn with_bus(site: Site, Load(count, interval): Load) -> Vec<Arrival> {
    let (pool, reading) = (site.pool().await, site.read(count).await);
    let outbox = Outbox::open(pool.clone()).await.expect("outbox");
    let bus = site.bus().send_only::<Front>().outbox(outbox).start().await;
    let bus = bus.expect("start");
    let commit = async |number, time| {
        let order = OrderBooked {
            amount_cents: time,
            ..OrderBooked::new(number)
        };
        let mut tx = pool.begin().await.expect("begin");
        let insert = (sqlx::query(INSERT).bind(&order.order_id)).bind(&order.customer);
        insert.execute(&mut *tx).await.expect("insert");
        bus.within(&mut tx).publish(order).await.expect("add");
        tx.commit().await.expect("commit");
    };
    write(count, Duration::from_micros(interval), commit).await;
    let arrivals = reading.await.expect("the reader");
    bus.shutdown().await.expect("shutdown");
    pool.close().await;
    arrivals
}

async fn with_peer(site: Site, peer: &Path, load: Load, tuning: Tuning) -> Vec<Arrival> {
    let Load(count, interval) = load;
    let (reading, mut peer) = (site.read(count).await, Command::new(peer));
    peer.args([&site.database, &site.vhost.url()]);
    peer.args([count, interval].iter().chain(&tuning).map(u64::to_string));
    assert!(peer.status().expect("the peer").success());
    reading.await.expect("the reader")
}

fn build_peer() -> PathBuf {
    let own = std::env::current_exe().expect("own path");
    let target = own.ancestors().nth(2).expect("a target").join("hexeract");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/hexeract"));
    cargo.args(["build", "--release", "--locked", "--target-dir"]);
    assert!(cargo.arg(&target).status().expect("cargo").success());
    target.join("release/hexeract-peer")
}

/// From the first transaction to the last arrival.
fn rate(arrivals: Vec<Arrival>) -> f64 {
    let began = arrivals.iter().map(|each| each.written).min();
    let micros = arrivals[arrivals.len() - 1].read - began.expect("some");
    arrivals.len() as f64 * 1e6 / micros as f64
}

/// In milliseconds, without the first tenth, in which statements are prepared.
fn p99(arrivals: Vec<Arrival>) -> f64 {
    let delay = |each: &Arrival| each.read.saturating_sub(each.written) as f64 / 1e3;
    let warm = &arrivals[arrivals.len() / 10..];
    percentile(&mut Vec::from_iter(warm.iter().map(delay)), 99)
}

async fn best(tunings: [Tuning; 3], cost: impl AsyncFn(Tuning) -> f64) -> Tuning {
    let mut best = (f64::INFINITY, tunings[0]);
    for tuning in tunings {
        let cost = cost(tuning).await;
        if cost < best.0 {
            best = (cost, tuning);
        }
    }
    best.1
}

pub async fn compare() {
    let (peer, servers) = (build_peer(), Servers::start());
    let its_rate = async |tuning| rate(with_peer(servers.site(), &peer, FLAT_OUT, tuning).await);
    let its_p99 = async |tuning| p99(with_peer(servers.site(), &peer, STEADY, tuning).await);
    let for_rate = best(FOR_RATE, async |tuning| -its_rate(tuning).await).await;
    let for_delay = best(FOR_DELAY, &its_p99).await;
    println!("hexeract's workers, batch and poll in µs: {for_rate:?}, and {for_delay:?} for p99");
    let [our_rate, its_rate, our_p99, its_p99] = medians(3, async || {
        [
            rate(with_bus(servers.site(), FLAT_OUT).await),
            its_rate(for_rate).await,
            p99(with_bus(servers.site(), STEADY).await),
            its_p99(for_delay).await,
        ]
    })
    .await;
    let (measure, target) = ("The outbox beside hexeract's", Target::AtLeast(1.5));
    report(measure, "messages/s", our_rate, its_rate, target);
    let measure = format!("{measure}, p99 at 300 a second");
    report(&measure, "ms", our_p99, its_p99, Target::AtMost(1.0));
}
