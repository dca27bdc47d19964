//! Strings that have a form of their own.

use crate::schema::Scalar;
use crate::wire::problem::Problem;
use crate::wire::time::Moment;
use crate::wire::{Base64, TimeSpan, guid};

/// `hh:mm:ss.fffffff`. .NET refuses a time of day with more digits.
const LONGEST_TIME: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::wire) enum Format {
    Plain,
    Uuid,
    DateTime,
    LocalDateTime,
    Date,
    Time,
    TimeSpan,
    Base64,
}

impl Format {
    pub(super) fn named(name: &str) -> Self {
        match Scalar::from_schema("string", Some(name)) {
            Some(Scalar::Uuid) => Self::Uuid,
            Some(Scalar::DateTime) => Self::DateTime,
            Some(Scalar::LocalDateTime) => Self::LocalDateTime,
            Some(Scalar::Date) => Self::Date,
            Some(Scalar::Time) => Self::Time,
            Some(Scalar::TimeSpan) => Self::TimeSpan,
            Some(Scalar::Base64) => Self::Base64,
            _ => Self::Plain,
        }
    }

    pub(in crate::wire) fn is_temporal(self) -> bool {
        matches!(
            self,
            Self::DateTime | Self::LocalDateTime | Self::Date | Self::Time
        )
    }

    pub(super) fn expectation(self) -> &'static str {
        match self {
            Self::Plain => "a string",
            Self::Uuid => "a GUID",
            Self::DateTime | Self::LocalDateTime => "a time such as \"2024-03-05T06:07:08Z\"",
            Self::Date => "a date such as \"2024-03-05\"",
            Self::Time => "a time of day such as \"06:07:08\"",
            Self::TimeSpan => "a time span such as \"1.02:03:04.5\"",
            Self::Base64 => "base64",
        }
    }

    /// Whether the field's type will take `text`, once [`for_reading`](Self::for_reading) has.
    pub(super) fn accepts(self, text: &str) -> bool {
        match self {
            Self::Uuid => guid::parse(text).is_some(),
            Self::Time => {
                Moment::parse(&format!("2000-01-01T{text}")).is_some_and(|t| t.offset.is_none())
            }
            Self::TimeSpan => text.parse::<TimeSpan>().is_ok(),
            Self::Base64 => text.parse::<Base64>().is_ok(),
            _ => true,
        }
    }

    /// The spelling that chrono reads, where it is not the one that was sent.
    pub(in crate::wire) fn for_reading(self, text: &str) -> Result<Option<String>, Problem> {
        if !matches!(self, Self::DateTime | Self::LocalDateTime | Self::Date) {
            return Ok(None);
        }
        let refuse = || {
            Problem::new(format_args!(
                "expected {}, found {text:?}",
                self.expectation()
            ))
        };
        let moment = Moment::parse(text).ok_or_else(refuse)?;
        Ok(match (self, moment.offset, moment.is_regular) {
            (Self::Date, ..) if !moment.is_midnight() => return Err(refuse()),
            (Self::Date, ..) => (text.len() > 10).then(|| text[..10].to_owned()),
            (Self::DateTime, Some(_), true) | (Self::LocalDateTime, None, true) => None,
            (Self::DateTime, Some(_), false) => Some(moment.text()),
            _ if !moment.in_utc().is_portable() => return Err(refuse()),
            (Self::DateTime, ..) => Some(moment.in_utc().text()),
            _ => Some(moment.in_utc().without_offset().text()),
        })
    }

    /// The spelling that the peers read, where it is not the one that chrono wrote.
    pub(in crate::wire) fn for_writing(self, text: &str) -> Result<Option<String>, Problem> {
        if self == Self::Time {
            return Ok(match text.get(..LONGEST_TIME) {
                _ if text.get(6..8) == Some("60") => {
                    text.get(..6).map(|t| format!("{t}59.9999999"))
                }
                Some(kept) if text.len() > LONGEST_TIME => Some(kept.to_owned()),
                _ => None,
            });
        }
        let Some(moment) = Moment::parse(text).filter(|it| it.in_utc().is_portable()) else {
            let reason = format_args!("{text} is outside the years 1 to 9999, which .NET can read");
            return Err(Problem::new(reason));
        };
        Ok(match self {
            Self::DateTime if !moment.has_portable_offset() => Some(moment.in_utc().text()),
            Self::DateTime if !moment.is_regular || text.ends_with("00:00") => Some(moment.text()),
            Self::LocalDateTime if !moment.is_regular => {
                Some(moment.in_utc().without_offset().text())
            }
            _ => None,
        })
    }
}
