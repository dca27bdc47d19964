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
        }
    }

    /// The wait after failure number `failures` (from 1), or `None` if that one is final.
    pub(crate) fn delay(&self, failures: u32, random: u8) -> Option<Duration> {
        if failures > self.retries {
            return None;
        }
        let factor = 2u32.saturating_pow(failures.saturating_sub(1));
        let delay = clock::bounded(self.first.saturating_mul(factor).min(self.longest));
        let cut = if self.jitter {
            delay / (5 * 255) * u32::from(random)
        } else {
            Duration::ZERO
        };
        Some(delay - cut)
    }

    /// The wait before the bus tries a transport or a store again, which it does for ever.
    pub(crate) fn after_outage(failures: u32) -> Duration {
        Self::exponential(u32::MAX, Duration::from_millis(50), Duration::from_secs(2))
            .delay(failures, 0)
            .unwrap_or_default()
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

    fn delays(retry: Retry, random: u8) -> Vec<u128> {
        (1..)
            .map_while(|failures| retry.delay(failures, random))
            .map(|d| d.as_millis())
            .collect()
    }

    #[test]
    fn each_policy_gives_its_delays_and_then_stops() {
        let ms = Duration::from_millis;
        assert_eq!(delays(Retry::none(), 0), [0u128; 0]);
        assert_eq!(delays(Retry::fixed(2, ms(7)), 255), [7, 7]);
        assert_eq!(
            delays(Retry::exponential(4, ms(100), ms(500)), 0),
            [100, 200, 400, 500]
        );
        assert_eq!(
            delays(Retry::exponential(2, ms(100), ms(500)), 255),
            [80, 160]
        );
    }

    #[test]
    fn extreme_settings_do_not_overflow() {
        let retry = Retry::exponential(u32::MAX, Duration::MAX, Duration::MAX);
        assert_eq!(
            retry.delay(u32::MAX, 0),
            Some(clock::bounded(Duration::MAX))
        );
    }
}
