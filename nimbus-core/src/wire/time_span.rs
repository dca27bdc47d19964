use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const SECOND: i128 = 10_000_000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;

/// .NET's `TimeSpan`: a signed length of time in ticks of 100 ns, written as `[-][d.]hh:mm:ss[.fffffff]`.
///
/// It also reads ISO 8601 durations (`PT5S`), as Java writes them. What is finer than a tick is
/// dropped.
///
/// ```
/// use std::time::Duration;
/// use nimbus_core::wire::TimeSpan;
///
/// let span = TimeSpan::try_from(Duration::from_millis(90_500))?;
/// assert_eq!(span.to_string(), "00:01:30.5000000");
/// assert_eq!("PT1M30.5S".parse(), Ok(span));
/// # Ok::<(), nimbus_core::wire::TimeSpanError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimeSpan {
    ticks: i64,
}

/// Why a value cannot become a [`TimeSpan`], or a `TimeSpan` a [`Duration`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TimeSpanError {
    /// The text has another form.
    #[error("not a time span such as \"1.02:03:04.5\"")]
    Malformed,
    /// It is longer than about 29,000 years.
    #[error("too long for a time span")]
    TooLong,
    /// A `Duration` cannot be negative.
    #[error("a negative time span is not a duration")]
    Negative,
}

impl TimeSpan {
    /// No time at all.
    pub const ZERO: Self = Self::from_ticks(0);

    /// A span of `ticks` times 100 ns.
    pub const fn from_ticks(ticks: i64) -> Self {
        Self { ticks }
    }

    /// A span of whole seconds.
    pub const fn from_secs(seconds: i32) -> Self {
        Self::from_ticks(seconds as i64 * SECOND as i64)
    }

    /// Its length in units of 100 ns.
    pub const fn ticks(self) -> i64 {
        self.ticks
    }

    fn checked(ticks: i128) -> Result<Self, TimeSpanError> {
        let ticks = i64::try_from(ticks).or(Err(TimeSpanError::TooLong))?;
        Ok(Self { ticks })
    }
}

impl TryFrom<Duration> for TimeSpan {
    type Error = TimeSpanError;

    fn try_from(duration: Duration) -> Result<Self, Self::Error> {
        let fraction = i128::from(duration.subsec_nanos() / 100);
        Self::checked(i128::from(duration.as_secs()) * SECOND + fraction)
    }
}

impl TryFrom<TimeSpan> for Duration {
    type Error = TimeSpanError;

    fn try_from(span: TimeSpan) -> Result<Self, Self::Error> {
        let ticks = u128::try_from(span.ticks).or(Err(TimeSpanError::Negative))?;
        Ok(Self::from_nanos_u128(ticks * 100))
    }
}

impl fmt::Display for TimeSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ticks = i128::from(self.ticks).abs();
        if self.ticks < 0 {
            f.write_str("-")?;
        }
        if ticks >= DAY {
            write!(f, "{}.", ticks / DAY)?;
        }
        let (hours, minutes) = (ticks % DAY / HOUR, ticks % HOUR / MINUTE);
        write!(f, "{hours:02}:{minutes:02}:{:02}", ticks % MINUTE / SECOND)?;
        match ticks % SECOND {
            0 => Ok(()),
            fraction => write!(f, ".{fraction:07}"),
        }
    }
}

impl FromStr for TimeSpan {
    type Err = TimeSpanError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let ticks = signed(text, |text| match text.strip_prefix('P') {
            Some(rest) => iso_8601(rest),
            None => dotnet(text),
        });
        Self::checked(ticks.ok_or(TimeSpanError::Malformed)?)
    }
}

fn signed(text: &str, read: impl Fn(&str) -> Option<i128>) -> Option<i128> {
    match text.strip_prefix('-') {
        Some(unsigned) => read(unsigned).map(|ticks| -ticks),
        None => read(text),
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit())
}

fn whole(text: &str, unit: i128) -> Option<i128> {
    let count: u64 = text.parse().ok().filter(|_| is_digits(text))?;
    Some(i128::from(count) * unit)
}

fn seconds(text: &str) -> Option<i128> {
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let nanos = is_digits(fraction).then(|| nanos_of(fraction.as_bytes()))?;
    Some(whole(seconds, SECOND)? + i128::from(nanos / 100))
}

/// Like .NET, this also takes days alone, and hours and minutes alone.
fn dotnet(text: &str) -> Option<i128> {
    let Some((head, rest)) = text.split_once(':') else {
        return whole(text, DAY);
    };
    let (days, hours) = head.split_once('.').unwrap_or(("0", head));
    let (minutes, rest) = rest.split_once(':').unwrap_or((rest, "0"));
    let hours = whole(hours, HOUR).filter(|&ticks| ticks < DAY)?;
    let minutes = whole(minutes, MINUTE).filter(|&ticks| ticks < HOUR)?;
    let seconds = seconds(rest).filter(|&ticks| ticks < MINUTE)?;
    Some(whole(days, DAY)? + hours + minutes + seconds)
}

/// What follows the `P`. Months and years have no fixed length. Java signs each part.
fn iso_8601(text: &str) -> Option<i128> {
    let (date, mut time) = text.split_once('T').unwrap_or((text, ""));
    let mut ticks = match date {
        "" if time.is_empty() => return None,
        "" => 0,
        days => signed(days.strip_suffix('D')?, |days| whole(days, DAY))?,
    };
    for (letter, unit) in [('H', HOUR), ('M', MINUTE)] {
        if let Some((count, rest)) = time.split_once(letter) {
            ticks += signed(count, |count| whole(count, unit))?;
            time = rest;
        }
    }
    match time {
        "" => Some(ticks),
        rest => Some(ticks + signed(rest.strip_suffix('S')?, seconds)?),
    }
}

impl Serialize for TimeSpan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for TimeSpan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse()
            .map_err(|error| de::Error::custom(format_args!("{text:?} is {error}")))
    }
}

impl JsonSchema for TimeSpan {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "TimeSpan".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "format": "time-span",
            "pattern": r"^-?(\d+\.)?\d{2}:\d{2}:\d{2}(\.\d{1,7})?$",
        })
    }
}

/// The nanoseconds that the digits after a decimal point stand for. Further digits are dropped.
fn nanos_of(digits: &[u8]) -> u32 {
    let padded = digits.iter().chain(&[b'0'; 9]).take(9);
    padded.fold(0, |nanos, digit| nanos * 10 + u32::from(digit - b'0'))
}
