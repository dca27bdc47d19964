//! ISO 8601 dates and times, over .NET's range of the years 1 to 9999.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

const DAY: i64 = 86_400;
const FIRST_SECOND: i64 = -62_135_596_800;
const LAST_SECOND: i64 = 253_402_300_799;

/// A date and time as it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment {
    /// What the clock showed, in seconds since 1970.
    clock: i64,
    nanos: u32,
    /// Seconds east of UTC. Without one, the time counts as UTC.
    pub(crate) offset: Option<i32>,
    /// Whether it was spelled as RFC 3339 has it, but for a missing offset.
    pub(crate) is_regular: bool,
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn take(&mut self, any_of: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first()?;
        any_of.contains(&first).then(|| {
            self.0 = rest;
            first
        })
    }

    fn number(&mut self, width: usize, max: i64) -> Option<i64> {
        let (digits, rest) = self.0.split_at_checked(width)?;
        let value = digits.iter().try_fold(0, |value, &digit| {
            (digit.is_ascii_digit()).then(|| value * 10 + i64::from(digit - b'0'))
        })?;
        self.0 = rest;
        (value <= max).then_some(value)
    }

    fn number_after(&mut self, separator: u8, max: i64) -> Option<i64> {
        self.take(&[separator])?;
        self.number(2, max)
    }

    fn fraction(&mut self) -> Option<u32> {
        let length = self.0.iter().take_while(|b| b.is_ascii_digit()).count();
        let (digits, rest) = self.0.split_at(length);
        self.0 = rest;
        (length > 0).then(|| nanos_of(digits))
    }
}

/// The nanoseconds that the digits after a decimal point stand for. Further digits are dropped.
pub(crate) fn nanos_of(digits: &[u8]) -> u32 {
    let padded = digits.iter().chain(&[b'0'; 9]).take(9);
    padded.fold(0, |nanos, digit| nanos * 10 + u32::from(digit - b'0'))
}

impl Moment {
    /// Reads `2024-03-05`, optionally with `T06:07`, `:08`, `.9` and `Z` or `+01:00`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut input = Input(text.as_bytes());
        let year = input.number(4, 9999)?;
        let (month, day) = (input.number_after(b'-', 12)?, input.number_after(b'-', 31)?);
        let days = days_since_1970(year, month, day);
        if date_of(days) != (year, month, day) {
            return None;
        }
        let mut moment = Self {
            clock: days * DAY,
            nanos: 0,
            offset: None,
            is_regular: false,
        };
        if let Some(separator) = input.take(b"Tt ") {
            moment.clock += input.number(2, 23)? * 3600 + input.number_after(b':', 59)? * 60;
            if input.take(b":").is_some() {
                let second = input.number(2, 60)?;
                if input.take(b".").is_some() {
                    moment.nanos = input.fraction()?;
                }
                // .NET has no leap seconds.
                if second == 60 {
                    moment.nanos = 999_999_999;
                }
                moment.clock += second.min(59);
                moment.is_regular = separator == b'T' && second < 60;
            }
            moment.read_offset(&mut input)?;
        }
        input.0.is_empty().then_some(moment)
    }

    fn read_offset(&mut self, input: &mut Input<'_>) -> Option<()> {
        let Some(sign) = input.take(b"Zz+-") else {
            return Some(());
        };
        let mut seconds = 0;
        if matches!(sign, b'+' | b'-') {
            seconds = input.number(2, 23)? * 3600;
            self.is_regular &= input.take(b":").is_some();
            if !input.0.is_empty() {
                seconds += input.number(2, 59)? * 60;
            } else {
                self.is_regular = false;
            }
        }
        self.is_regular &= sign != b'z';
        self.offset = i32::try_from(if sign == b'-' { -seconds } else { seconds }).ok();
        Some(())
    }

    /// The same instant, on a clock that shows UTC.
    pub(crate) fn in_utc(self) -> Self {
        Self {
            clock: self.clock - i64::from(self.offset.unwrap_or(0)),
            offset: Some(0),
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
        self.clock.rem_euclid(DAY) == 0 && self.nanos == 0
    }

    /// Whether .NET can hold it.
    pub(crate) fn is_portable(self) -> bool {
        (FIRST_SECOND..=LAST_SECOND).contains(&self.clock)
    }

    pub(crate) fn write(self, out: &mut Vec<u8>) {
        let (year, month, day) = date_of(self.clock.div_euclid(DAY));
        let second = self.clock.rem_euclid(DAY);
        let mut text = *b"0000-00-00T00:00:00.000000000";
        fill(&mut text[0..4], year);
        fill(&mut text[5..7], month);
        fill(&mut text[8..10], day);
        fill(&mut text[11..13], second / 3600);
        fill(&mut text[14..16], second / 60 % 60);
        fill(&mut text[17..19], second % 60);
        fill(&mut text[20..], self.nanos.into());
        let zeros = text.iter().rev().take_while(|&&b| b == b'0').count();
        let length = if self.nanos == 0 { 19 } else { 29 - zeros };
        out.extend_from_slice(&text[..length]);
        match self.offset {
            None => {}
            Some(0) => out.push(b'Z'),
            Some(offset) => {
                let mut text = if offset < 0 { *b"-00:00" } else { *b"+00:00" };
                fill(&mut text[1..3], (offset.abs() / 3600).into());
                fill(&mut text[4..6], (offset.abs() / 60 % 60).into());
                out.extend_from_slice(&text);
            }
        }
    }

    pub(crate) fn text(self) -> String {
        let mut text = Vec::with_capacity(35);
        self.write(&mut text);
        text.into_iter().map(char::from).collect()
    }
}

impl From<SystemTime> for Moment {
    /// A time that .NET cannot hold becomes the nearest that it can.
    fn from(time: SystemTime) -> Self {
        let whole = |span: Duration| i64::try_from(span.as_secs()).unwrap_or(i64::MAX);
        let (clock, nanos) = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => (whole(after), after.subsec_nanos()),
            Err(before) => match before.duration().subsec_nanos() {
                0 => (-whole(before.duration()), 0),
                nanos => (-whole(before.duration()) - 1, 1_000_000_000 - nanos),
            },
        };
        Self {
            clock: clock.clamp(FIRST_SECOND, LAST_SECOND),
            nanos,
            offset: Some(0),
            is_regular: true,
        }
    }
}

#[inline]
fn fill(digits: &mut [u8], value: i64) {
    let mut value = value.unsigned_abs();
    for digit in digits.iter_mut().rev() {
        *digit = b'0' + (value % 10) as u8;
        value /= 10;
    }
}

// Both conversions count years from March, which puts the leap day last, and use the calendar's
// cycle of 400 years, which has 146,097 days. 1970 begins 719,468 days after March of the year 0.

fn days_since_1970(year: i64, month: i64, day: i64) -> i64 {
    let year = year - i64::from(month <= 2);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    let before_month = (153 * ((month + 9) % 12) + 2) / 5;
    year * 365 + leap_days + before_month + day - 1 - 719_468
}

fn date_of(days_since_1970: i64) -> (i64, i64, i64) {
    let days = days_since_1970 + 719_468;
    let (cycle, day) = (days.div_euclid(146_097), days.rem_euclid(146_097));
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let from_march = (5 * day + 2) / 153;
    let month = (from_march + 2) % 12 + 1;
    let year = cycle * 400 + year + i64::from(month <= 2);
    (year, month, day - (153 * from_march + 2) / 5 + 1)
}

/// Spells a time as the envelope does: `2024-03-05T06:07:08.123Z`.
pub fn format_time(time: SystemTime) -> String {
    Moment::from(time).text()
}

/// Reads an ISO 8601 time. One without an offset counts as UTC.
pub fn parse_time(text: &str) -> Option<SystemTime> {
    let moment = Moment::parse(text)?.in_utc();
    let whole = Duration::from_secs(moment.clock.unsigned_abs());
    let second = if moment.clock < 0 {
        UNIX_EPOCH.checked_sub(whole)
    } else {
        UNIX_EPOCH.checked_add(whole)
    };
    second?.checked_add(Duration::from_nanos(moment.nanos.into()))
}
