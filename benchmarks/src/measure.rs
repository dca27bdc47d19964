//! Counting handled messages, repeating runs, and printing a ratio.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use tokio::sync::Notify;

static OUTSTANDING: AtomicU64 = AtomicU64::new(0);
static ALL_HANDLED: Notify = Notify::const_new();

/// Every consumer calls this once per message.
pub fn handled<T>(message: T) {
    std::hint::black_box(message);
    if OUTSTANDING.fetch_sub(1, Ordering::Relaxed) == 1 {
        ALL_HANDLED.notify_one();
    }
}

/// Runs `send` in a task, and gives the messages per second until the last of `count` is handled.
pub async fn rate(count: u64, send: impl Future<Output = ()> + Send + 'static) -> f64 {
    OUTSTANDING.store(count, Ordering::Relaxed);
    let began = Instant::now();
    tokio::spawn(send).await.expect("the sender failed");
    ALL_HANDLED.notified().await;
    count as f64 / began.elapsed().as_secs_f64()
}

/// Takes all sides' figures `runs` times over, so that they meet the same machine, and gives the
/// median of each.
pub async fn medians<const N: usize>(
    runs: usize,
    mut run: impl AsyncFnMut() -> [f64; N],
) -> [f64; N] {
    let mut rounds = Vec::new();
    for _ in 0..runs {
        rounds.push(run().await);
    }
    std::array::from_fn(|side| {
        percentile(
            &mut rounds.iter().map(|round| round[side]).collect::<Vec<_>>(),
            50,
        )
    })
}

pub fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}

pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

pub fn report(measure: &str, unit: &str, ours: f64, beside: f64, target: Target) {
    let ratio = ours / beside;
    let (words, limit, met) = match target {
        Target::AtLeast(limit) => ("at least", limit, ratio >= limit),
        Target::AtMost(limit) => ("at most", limit, ratio <= limit),
    };
    let digits = if beside < 100.0 { 1 } else { 0 };
    println!(
        "{measure:<52} {ours:>8.digits$} beside {beside:>8.digits$} {unit:<14} {ratio:5.2}x  ({words} {limit}x: {})",
        if met { "met" } else { "MISSED" }
    );
}

/// A binary of this package, which `run` has built. Each has a catalog of its own.
pub fn sibling(binary: &str) -> Command {
    Command::new(
        std::env::current_exe()
            .expect("own path")
            .with_file_name(binary),
    )
}

/// Runs a binary of this package, and gives the numbers that it prints.
pub fn figures_from<const N: usize>(binary: &str, arguments: &[&str]) -> [f64; N] {
    let output = sibling(binary).args(arguments).output().expect(binary);
    let text = String::from_utf8_lossy(&output.stdout);
    let figures = text.split_whitespace().filter_map(|word| word.parse().ok());
    (Vec::from_iter(figures).try_into())
        .unwrap_or_else(|_| panic!("{binary}: {}", String::from_utf8_lossy(&output.stderr)))
}

/// The most memory that this process has held, in MiB.
pub fn peak_memory() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this measure needs Linux");
    let mut lines = status.lines();
    let peak = lines.find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    peak.expect("VmHWM").trim().parse::<f64>().expect("a size") / 1024.0
}
