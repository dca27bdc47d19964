//! Values with no parts, and which of them holds which.

use serde::{Deserialize, Serialize};

/// A value with no parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "most are named after their Rust types")]
pub enum Scalar {
    /// Any JSON.
    Any,
    /// No value at all: an enum without variants.
    Never,
    Null,
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    /// An integer whose width the schema does not give.
    Integer,
    /// The same, and not negative.
    Unsigned,
    F32,
    F64,
    Decimal,
    /// Any JSON number.
    Number,
    String,
    Char,
    Uuid,
    /// An instant.
    DateTime,
    /// A date and a time with no offset.
    LocalDateTime,
    Date,
    Time,
    /// .NET's `TimeSpan`.
    TimeSpan,
    /// Bytes, as base64.
    Base64,
}

impl Scalar {
    /// The scalar with this JSON Schema `type` and `format`.
    pub(crate) fn from_schema(json_type: &str, format: Option<&str>) -> Option<Self> {
        Some(match (json_type, format) {
            ("null", None) => Self::Null,
            ("boolean", None) => Self::Bool,
            ("integer", None) => Self::Integer,
            ("integer", Some("int8")) => Self::I8,
            ("integer", Some("int16")) => Self::I16,
            ("integer", Some("int32")) => Self::I32,
            ("integer", Some("int64" | "int")) => Self::I64,
            ("integer", Some("int128")) => Self::I128,
            ("integer", Some("uint8")) => Self::U8,
            ("integer", Some("uint16")) => Self::U16,
            ("integer", Some("uint32")) => Self::U32,
            ("integer", Some("uint64" | "uint")) => Self::U64,
            ("integer", Some("uint128")) => Self::U128,
            ("number", None) => Self::Number,
            ("number", Some("float")) => Self::F32,
            ("number", Some("double")) => Self::F64,
            ("number", Some("decimal")) => Self::Decimal,
            ("string", None) => Self::String,
            ("string", Some("uuid")) => Self::Uuid,
            ("string", Some("date-time")) => Self::DateTime,
            ("string", Some("partial-date-time")) => Self::LocalDateTime,
            ("string", Some("date")) => Self::Date,
            ("string", Some("partial-time")) => Self::Time,
            ("string", Some("time-span")) => Self::TimeSpan,
            ("string", Some("byte")) => Self::Base64,
            _ => return None,
        })
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> Option<(i128, u128)> {
        let signed = |bits: u32| (i128::MIN >> (128 - bits), u128::MAX >> (129 - bits));
        let unsigned = |bits: u32| (0, u128::MAX >> (128 - bits));
        Some(match self {
            Self::I8 => signed(8),
            Self::I16 => signed(16),
            Self::I32 => signed(32),
            Self::I64 => signed(64),
            Self::I128 => signed(128),
            Self::U8 => unsigned(8),
            Self::U16 => unsigned(16),
            Self::U32 => unsigned(32),
            Self::U64 => unsigned(64),
            Self::U128 | Self::Unsigned => unsigned(128),
            Self::Integer => (i128::MIN, u128::MAX),
            _ => return None,
        })
    }

    /// Whether it is a JSON number.
    pub fn is_number(self) -> bool {
        self.range().is_some()
            || matches!(self, Self::F32 | Self::F64 | Self::Decimal | Self::Number)
    }

    /// Whether it is a JSON string.
    pub fn is_text(self) -> bool {
        !self.is_number() && !matches!(self, Self::Any | Self::Never | Self::Null | Self::Bool)
    }

    /// Whether this type reads every value of `written`, with nothing lost.
    pub fn holds(self, written: Self) -> bool {
        if let (Some(own), Some((least, greatest))) = (self.range(), written.range()) {
            return own.0 <= least && greatest <= own.1;
        }
        let exact_within = |bits: u32| written.range().is_some_and(|range| range.1 < 1 << bits);
        match (self, written) {
            _ if self == written => true,
            (Self::Any, _) | (_, Self::Never) => true,
            (Self::F64, Self::F32) | (Self::Number, Self::F32 | Self::F64) => true,
            (Self::F32, _) => exact_within(f32::MANTISSA_DIGITS),
            (Self::F64, _) => exact_within(f64::MANTISSA_DIGITS),
            (Self::Number, _) => exact_within(64),
            (Self::Decimal, _) => exact_within(96),
            (Self::String, _) => written.is_text(),
            _ => false,
        }
    }
}
