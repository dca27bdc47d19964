//! What must stay flat, or linear, as a system grows.

use nimbus_benchmarks::measure::{Target, figures_from, medians, peak_memory, report};
use nimbus_core::Bus;

use crate::in_memory::{bus_rate, keyed_rate};
use crate::system::PackOrder;

/// The argument with which this program runs itself to measure memory.
pub const SLOW_CONSUMER: &str = "--slow-consumer";

pub async fn dispatch() {
    let [many, few, many_keys, few_keys] = medians(9, async || {
        let (many, few) = (
            figures_from::<1>("contracts-1000", &[])[0],
            figures_from::<1>("contracts-10", &[])[0],
        );
        [
            many,
            few,
            keyed_rate(Bus::builder(), 100_000).await,
            keyed_rate(Bus::builder(), 100).await,
        ]
    })
    .await;
    report(
        "1,000 contracts beside 10",
        "messages/s",
        many,
        few,
        Target::AtLeast(0.8),
    );
    report(
        "100,000 keys beside 100",
        "messages/s",
        many_keys,
        few_keys,
        Target::AtLeast(0.8),
    );
}

pub fn memory() {
    let [long, short] = ["5000000", "500000"]
        .map(|count| figures_from::<1>(env!("CARGO_PKG_NAME"), &[SLOW_CONSUMER, count])[0]);
    report(
        "Peak memory, 5,000,000 messages beside 500,000",
        "MiB",
        long,
        short,
        Target::AtMost(1.1),
    );
}

/// Every message has a key of its own, and its handler takes a tick of the timer.
pub async fn print_peak_memory(count: u64) {
    bus_rate(Bus::builder(), count, PackOrder::new).await;
    println!("{}", peak_memory());
}
