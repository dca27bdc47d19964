//! The transactions that fill an outbox. The peer includes this file by its path.

use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep_until};

pub const WRITERS: usize = 16;
pub const INSERT: &str = "INSERT INTO orders VALUES ($1, $2)";
pub const EXCHANGE: &str = "Bench:OrderBooked";

/// Microseconds since 1970.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().expect("now").as_micros() as u64
}

/// Calls `commit` with each number and the time, one `interval` apart or as fast as it goes.
pub async fn write<F>(count: u64, interval: Duration, commit: impl Fn(u64, u64) -> F)
where
    F: Future<Output = ()>,
{
    let (began, began_at, commit) = (Instant::now(), now(), &commit);
    let one = |number: u64| async move {
        if interval.is_zero() {
            return commit(number, now()).await;
        }
        // The time is when it was due, so that a stall counts against all that it delays.
        let offset = interval * number as u32;
        sleep_until(began + offset).await;
        commit(number, began_at + offset.as_micros() as u64).await;
    };
    let numbers = stream::iter(0..count);
    numbers.for_each_concurrent(WRITERS, one).await;
}
