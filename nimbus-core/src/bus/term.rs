//! One unbroken stretch of a replica's lease.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use super::latch::Latch;

/// While it lasts, no other replica can have taken this one's records. It goes by the monotonic
/// clock, and ends well before the store's own clock lets anyone else begin.
pub(crate) struct Term {
    pub(crate) number: u64,
    began: Instant,
    /// In nanoseconds.
    length: AtomicU64,
    /// For those who wait for its end. Others ask the clock, which even a freeze does not stop.
    pub(crate) ended: Latch,
}

impl Term {
    pub(crate) fn new(number: u64, began: Instant, end: Instant) -> Self {
        let term = Self {
            number,
            began,
            length: AtomicU64::new(0),
            ended: Latch::default(),
        };
        term.extend_to(end);
        term
    }

    pub(crate) fn end(&self) -> Instant {
        self.began + Duration::from_nanos(self.length.load(Ordering::Acquire))
    }

    pub(crate) fn lasts(&self, now: Instant) -> bool {
        now < self.end()
    }

    pub(crate) fn extend_to(&self, end: Instant) {
        let length = u64::try_from((end - self.began).as_nanos()).unwrap_or(u64::MAX);
        self.length.store(length, Ordering::Release);
    }
}
