//! The time of day, as the bus sees it.

use std::time::{Duration, Instant, SystemTime};

/// The wall clock, moved by as much as tokio's clock was paused or advanced, so that messages
/// expire in a test as they would in real time.
pub(crate) fn now() -> SystemTime {
    let (wall, real) = (SystemTime::now(), Instant::now());
    let tokio = tokio::time::Instant::now().into_std();
    if tokio >= real {
        wall + (tokio - real)
    } else {
        wall - (real - tokio)
    }
}

/// Both clocks at one moment, from which a later time of day takes one reading instead of three.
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
