//! The time of day, as the bus sees it.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

/// The wall clock, moved by as much as tokio's clock was paused or advanced, so that messages
/// expire in a test as they would in real time.
pub(crate) fn now() -> SystemTime {
    /// One pair of readings for all, so that a paused clock gives the same time again.
    static ORIGIN: LazyLock<(SystemTime, Instant)> =
        LazyLock::new(|| (SystemTime::now(), Instant::now()));

    let (before, tokio) = (Instant::now(), tokio::time::Instant::now().into_std());
    if (before..=Instant::now()).contains(&tokio) {
        return SystemTime::now();
    }
    let (wall, real) = *ORIGIN;
    wall + tokio.saturating_duration_since(real) - real.saturating_duration_since(tokio)
}

/// Both clocks at one moment, from which a later time of day takes one reading instead of four.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) wall: SystemTime,
    pub(crate) instant: tokio::time::Instant,
}

impl Reading {
    pub(crate) fn wall_now(self) -> SystemTime {
        self.wall + self.instant.elapsed()
    }
}

/// A century: as good as for ever, and still a date that every peer can hold.
pub(crate) const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// Shortens a user's duration so that adding it to a time cannot overflow.
pub(crate) fn bounded(duration: Duration) -> Duration {
    duration.min(LONGEST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_paused_clock_moves_only_when_it_is_moved() {
        let (start, minute) = (now(), Duration::from_secs(60));
        assert!((0..1000).all(|_| now() == start));
        tokio::time::advance(minute).await;
        assert_eq!(now(), start + minute);
    }
}
