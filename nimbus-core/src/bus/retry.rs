//! When a failed handler runs again.

use std::time::Duration;

use super::clock;

/// How often, and after how long, a failed handler runs again.
///
/// The default is `Retry::exponential(5, 100 ms, 5 s)`: about three seconds in all. A message
/// that waits for a retry holds up its own session, and no other message.
///
/// ```
/// use std::time::Duration;
/// use nimbus_core::{Bus, Retry};
///
/// let builder = Bus::builder().retry(Retry::fixed(3, Duration::from_secs(1)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retry {
    retries: u32,
    first: Duration,
    longest: Duration,
    jitter: bool,
    later: Vec<Duration>,
}

impl Retry {
    /// The first failure is final.
    pub const fn none() -> Self {
        Self::fixed(0, Duration::ZERO)
    }

    /// Up to `retries` more runs, each after `delay`.
    pub const fn fixed(retries: u32, delay: Duration) -> Self {
        Self {
            retries,
            first: delay,
            longest: delay,
            jitter: false,
            later: Vec::new(),
        }
    }

    /// Up to `retries` more runs. The delay starts at `first` and doubles up to `longest`. Each is
    /// cut by up to a fifth, so that messages that failed together do not return together.
    pub const fn exponential(retries: u32, first: Duration, longest: Duration) -> Self {
        Self {
            retries,
            first,
            longest,
            jitter: true,
            later: Vec::new(),
        }
    }

    /// After the quick tries, one more run after each of these delays. The message waits for them in
    /// the store, so on a broker the bus needs a durable one, and says so as it starts.
    ///
    /// ```
    /// use std::time::Duration;
    /// use nimbus_core::Retry;
    ///
    /// let minute = Duration::from_secs(60);
    /// let patient = Retry::default().then_later([minute, 10 * minute, 60 * minute]);
    /// ```
    #[must_use]
    pub fn then_later(mut self, delays: impl IntoIterator<Item = Duration>) -> Self {
        self.later.extend(delays.into_iter().map(clock::bounded));
        self
    }

    pub(crate) fn has_later_tries(&self) -> bool {
        !self.later.is_empty()
    }

    /// The wait after failure number `failures` (from 1), or `None` if that one is final.
    pub(crate) fn delay(&self, failures: u32) -> Option<Duration> {
        if failures > self.retries {
            let position = usize::try_from(failures - self.retries - 1).ok()?;
            return self.later.get(position).copied();
        }
        let delay = self.longest_delay(failures);
        let cut = if self.jitter {
            fastrand::f64() / 5.0
        } else {
            0.0
        };
        Some(delay - delay.mul_f64(cut))
    }

    /// The wait after one of the quick tries, before it is cut.
    pub(crate) fn longest_delay(&self, failures: u32) -> Duration {
        let factor = 2u32.saturating_pow(failures.saturating_sub(1));
        clock::bounded(self.first.saturating_mul(factor).min(self.longest))
    }

    /// The wait before the bus tries a transport or a store again, which it does for ever.
    pub(crate) fn after_outage(failures: u32) -> Duration {
        Self::exponential(u32::MAX, Duration::from_millis(50), Duration::from_secs(2))
            .longest_delay(failures)
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self::exponential(5, Duration::from_millis(100), Duration::from_secs(5))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delays(retry: &Retry) -> Vec<u128> {
        let delays = (1..).map_while(|failures| retry.delay(failures));
        delays.map(|delay| delay.as_millis()).collect()
    }

    #[test]
    fn each_policy_gives_its_delays_and_then_stops() {
        let ms = Duration::from_millis;
        assert_eq!(delays(&Retry::none()), [0u128; 0]);
        assert_eq!(delays(&Retry::fixed(2, ms(7))), [7, 7]);
        let later = Retry::fixed(1, ms(7)).then_later([ms(60), ms(9)]);
        assert_eq!(delays(&later.then_later([ms(1)])), [7, 60, 9, 1]);
    }

    #[test]
    fn growing_delays_are_cut_by_up_to_a_fifth() {
        fastrand::seed(1);
        let retry = Retry::exponential(4, Duration::from_millis(100), Duration::from_millis(500));
        let draws = Vec::from_iter((0..2000).map(|_| delays(&retry)));
        let range = |at: usize| {
            let column = || draws.iter().map(|delays| delays[at]);
            (column().min().unwrap(), column().max().unwrap())
        };
        assert_eq!(
            [0, 1, 2, 3].map(range),
            [(80, 99), (160, 199), (320, 399), (400, 499)]
        );
        assert_eq!(draws[0].len(), 4);
    }

    #[test]
    fn extreme_settings_do_not_overflow() {
        let retry = Retry::fixed(u32::MAX - 1, Duration::MAX).then_later([Duration::MAX]);
        for failures in [u32::MAX - 1, u32::MAX] {
            assert_eq!(retry.delay(failures), Some(clock::LONGEST));
        }
        let growing = Retry::exponential(u32::MAX, Duration::MAX, Duration::MAX);
        assert!(growing.delay(u32::MAX) > Some(clock::LONGEST / 2));
    }
}
