//! Waiting for a broker.

use std::time::Duration;

/// Pauses that double up to a limit, with jitter so that replicas do not return all at once.
#[derive(Debug)]
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// Starts at a few hundredths of a second.
    pub fn up_to(longest: Duration) -> Self {
        let next = Duration::from_millis(40);
        Self { next, longest }
    }

    /// Waits, for longer than the last time.
    pub async fn pause(&mut self) {
        tokio::time::sleep(self.next * fastrand::u32(50..=100) / 100).await;
        self.next = (self.next * 2).min(self.longest);
    }
}
