//! Turns a budget of bytes into the count of deliveries that is all RabbitMQ can limit.
//!
//! The window is the whole prefetch until the budget overflows. From then on it is what the room
//! holds of the largest recent message, until that is the whole prefetch again.

use std::time::Duration;

use tokio::time::Instant;

/// Each overflow doubles how long a large message is remembered, since a window that keeps
/// growing too early has the same messages sent again and again.
const SHORTEST_MEMORY: Duration = Duration::from_secs(1);
const LONGEST_MEMORY: Duration = Duration::from_secs(64);
/// After this long without an overflow, the next one counts as the first.
const CALM: Duration = Duration::from_secs(600);
/// A few small messages say little about those behind them.
const FASTEST_GROWTH: u16 = 16;

pub(super) struct Window {
    prefetch: u16,
    size: u16,
    /// Whether the next subscription must fit the sizes that were seen.
    narrowed: bool,
    /// The sizes of the latest message, and of the largest in this period and the one before.
    latest: usize,
    largest: [usize; 2],
    period_began: Instant,
    memory: Duration,
    overflowed_at: Option<Instant>,
}

impl Window {
    pub(super) fn new(prefetch: u16, now: Instant) -> Self {
        // To the broker, zero means no limit.
        let prefetch = prefetch.max(1);
        Self {
            prefetch,
            size: prefetch,
            narrowed: false,
            latest: 0,
            largest: [0; 2],
            period_began: now,
            memory: SHORTEST_MEMORY,
            overflowed_at: None,
        }
    }

    pub(super) fn saw(&mut self, bytes: usize) {
        self.latest = bytes;
        self.largest[0] = self.largest[0].max(bytes);
    }

    pub(super) fn overflowed(&mut self, now: Instant) {
        self.memory = match self.overflowed_at.replace(now) {
            Some(before) if now - before < CALM => (self.memory * 2).min(LONGEST_MEMORY),
            _ => SHORTEST_MEMORY,
        };
        self.period_began = now;
        self.narrowed = true;
    }

    /// The size for a new subscription, which has `room` bytes to itself.
    pub(super) fn open(&mut self, room: usize) -> u16 {
        if self.narrowed {
            self.size = self.fitting(room);
            self.narrowed = self.size < self.prefetch;
        }
        self.size
    }

    /// Whether a new subscription could be so much wider that it is worth its cost.
    pub(super) fn should_grow(&mut self, room: usize, now: Instant) -> bool {
        if now - self.period_began >= self.memory {
            self.largest = [self.latest, self.largest[0]];
            self.period_began = now;
        }
        self.size < self.prefetch
            && self.fitting(room) >= self.size.saturating_mul(2).min(self.prefetch)
    }

    fn fitting(&self, room: usize) -> u16 {
        let [one, other] = self.largest;
        let count = u16::try_from(room / one.max(other).max(1)).unwrap_or(u16::MAX);
        let most = self.size.saturating_mul(FASTEST_GROWTH).min(self.prefetch);
        count.clamp(1, most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;
    const ROOM: usize = 64 * MIB;

    struct Reading {
        window: Window,
        now: Instant,
    }

    impl Reading {
        fn new() -> Self {
            let now = Instant::now();
            let window = Window::new(256, now);
            Self { window, now }
        }

        fn overflow_with(&mut self, bytes: usize) -> u16 {
            self.window.saw(bytes);
            self.window.overflowed(self.now);
            self.window.open(ROOM)
        }

        /// How many seconds pass until it grows, and to what.
        fn growth(&mut self) -> Option<(u32, u16)> {
            let seconds = (1..1000).find(|_| {
                self.now += Duration::from_secs(1);
                self.window.should_grow(ROOM, self.now)
            })?;
            Some((seconds, self.window.open(ROOM)))
        }
    }

    #[test]
    fn large_messages_that_never_overflow_change_nothing() {
        let mut reading = Reading::new();
        reading.window.saw(40 * MIB);
        assert_eq!((reading.growth(), reading.window.open(1)), (None, 256));
    }

    #[test]
    fn it_fits_the_largest_message_for_as_long_as_such_messages_come() {
        let mut reading = Reading::new();
        assert_eq!(reading.overflow_with(4 * MIB), 16);
        assert_eq!(reading.growth(), None);
        assert_eq!(reading.overflow_with(100 * MIB), 1);
    }

    #[test]
    fn one_small_message_is_enough_to_grow_back_in_steps() {
        let mut reading = Reading::new();
        reading.overflow_with(100 * MIB);
        reading.window.saw(500);
        assert_eq!(reading.growth(), Some((2, 16)));
        assert_eq!(reading.growth(), Some((1, 256)));
        assert_eq!(reading.growth(), None);
    }

    #[test]
    fn repeated_overflows_make_it_slower_to_grow_until_it_has_been_calm() {
        let mut reading = Reading::new();
        let wait = |reading: &mut Reading| {
            reading.overflow_with(4 * MIB);
            reading.window.saw(500);
            reading.growth().unwrap().0
        };
        let waits = [(); 8].map(|()| wait(&mut reading));
        assert_eq!(waits, [2, 4, 8, 16, 32, 64, 128, 128]);
        reading.now += CALM;
        assert_eq!(wait(&mut reading), 2);
    }
}
