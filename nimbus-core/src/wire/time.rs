//! ISO 8601 dates and times, over .NET's range of the years 1 to 9999.

use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::format::{self, Parsed, StrftimeItems};
use chrono::{
    DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta,
    Timelike, Utc,
};

/// The first and the last whole second that .NET can hold, from 1970.
const FIRST: TimeDelta = TimeDelta::seconds(-62_135_596_800);
const LAST: TimeDelta = TimeDelta::seconds(253_402_300_799);

/// A date and time as it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment {
    /// What the clock showed.
    clock: NaiveDateTime,
    /// Without one, the time counts as UTC.
    pub(crate) offset: Option<FixedOffset>,
    /// Whether it was spelled as RFC 3339 has it, but for a missing offset.
    pub(crate) is_regular: bool,
}

/// Takes what `pattern` matches from the start of `text`, if that has one of these lengths.
/// Left to itself chrono takes numbers of any width, such as `6:7`.
fn take<'a>(
    parsed: &mut Parsed,
    text: &'a str,
    pattern: &str,
    lengths: impl std::ops::RangeBounds<usize>,
) -> Option<&'a str> {
    let rest = format::parse_and_remainder(parsed, text, StrftimeItems::new(pattern)).ok()?;
    let taken = &text[..text.len() - rest.len()];
    (lengths.contains(&taken.len()) && !taken.contains(char::is_whitespace)).then_some(rest)
}

impl Moment {
    /// Reads `2024-03-05`, optionally with `T06:07`, `:08`, `.9` and `Z` or `+01:00`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (date, time) = text.split_at_checked(10)?;
        let date: NaiveDate = date.parse().ok().filter(|_| is_plain_date(date))?;
        if time.is_empty() {
            return Some(Self {
                clock: date.into(),
                offset: None,
                is_regular: false,
            });
        }
        let mut parsed = Parsed::new();
        let mut rest = take(
            &mut parsed,
            time.strip_prefix(['T', 't', ' '])?,
            "%H:%M",
            5..=5,
        )?;
        if rest.starts_with(':') {
            rest = take(&mut parsed, rest, ":%S", 3..=3)?;
            rest = take(&mut parsed, rest, "%.f", ..)?;
        }
        if !rest.is_empty() {
            take(&mut parsed, rest, "%#z", rest.len()..)?;
        }
        let of_day = parsed.to_naive_time().ok()?;
        // chrono counts a leap second among the nanoseconds, and .NET has none.
        let of_day = of_day.with_nanosecond(of_day.nanosecond().min(999_999_999))?;
        Some(Self {
            clock: date.and_time(of_day),
            offset: match rest {
                "" => None,
                _ => Some(parsed.to_fixed_offset().ok()?),
            },
            is_regular: time.starts_with('T')
                && parsed.second().is_some_and(|second| second < 60)
                && (matches!(rest, "" | "Z") || rest.len() == "+01:00".len()),
        })
    }

    /// The same instant, on a clock that shows UTC.
    pub(crate) fn in_utc(self) -> Self {
        Self {
            clock: self.clock - self.offset.unwrap_or(Utc.fix()),
            offset: Some(Utc.fix()),
            ..self
        }
    }

    pub(crate) fn without_offset(self) -> Self {
        Self {
            offset: None,
            ..self
        }
    }

    pub(crate) fn is_midnight(self) -> bool {
        self.clock.time() == NaiveTime::MIN
    }

    /// Whether .NET can hold it.
    pub(crate) fn is_portable(self) -> bool {
        (1..=9999).contains(&self.clock.year())
    }

    /// Whether .NET can hold it with its offset, which there is at most 14 hours.
    pub(crate) fn has_portable_offset(self) -> bool {
        let is_near = |offset: FixedOffset| offset.local_minus_utc().abs() <= 14 * 3600;
        self.is_portable() && self.offset.is_some_and(is_near)
    }

    pub(crate) fn write(self, out: &mut Vec<u8>) {
        // chrono's `Debug` is ISO 8601. Writing to a `Vec` cannot fail.
        let _ = write!(out, "{:?}", self.clock);
        while self.clock.nanosecond() > 0 && out.pop_if(|digit| *digit == b'0').is_some() {}
        match self.offset {
            None => {}
            Some(offset) if offset == Utc.fix() => out.push(b'Z'),
            Some(offset) => out.extend(offset.to_string().bytes()),
        }
    }

    pub(crate) fn text(self) -> String {
        let mut text = Vec::with_capacity(35);
        self.write(&mut text);
        text.into_iter().map(char::from).collect()
    }
}

/// `0000-00-00`. chrono would also take `05-03-24`, as a day in the year 5.
fn is_plain_date(date: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| byte.is_ascii_digit() != matches!(at, 4 | 7);
    date.bytes().enumerate().all(fits)
}

impl From<SystemTime> for Moment {
    /// A time that .NET cannot hold becomes the nearest that it can.
    fn from(time: SystemTime) -> Self {
        let since_1970 = match time.duration_since(UNIX_EPOCH) {
            Ok(after) if after.as_secs() > LAST.num_seconds().unsigned_abs() => LAST,
            Ok(after) => TimeDelta::from_std(after).unwrap_or(LAST),
            Err(before) => TimeDelta::from_std(before.duration()).map_or(FIRST, |span| -span),
        };
        Self {
            clock: DateTime::UNIX_EPOCH.naive_utc() + since_1970.max(FIRST),
            offset: Some(Utc.fix()),
            is_regular: true,
        }
    }
}

/// Spells a time as the envelope does: `2024-03-05T06:07:08.123Z`.
pub fn format_time(time: SystemTime) -> String {
    Moment::from(time).text()
}

/// Reads an ISO 8601 time. One without an offset counts as UTC.
pub fn parse_time(text: &str) -> Option<SystemTime> {
    let since_1970 = Moment::parse(text)?.in_utc().clock - DateTime::UNIX_EPOCH.naive_utc();
    // chrono's own conversion panics where the platform's clock does not reach so far.
    match since_1970.to_std() {
        Ok(after) => UNIX_EPOCH.checked_add(after),
        Err(_) => UNIX_EPOCH.checked_sub(since_1970.abs().to_std().ok()?),
    }
}
