//! Values with no parts. The bus's own reader judges them, so that the two cannot disagree.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use nimbus_core::__tooling::schema::Scalar;
use nimbus_core::Envelope;
use nimbus_core::wire::{Base64, TimeSpan};
use rust_decimal::Decimal;
use uuid::Uuid;

pub(super) fn is_read(scalar: Scalar, json: &str) -> bool {
    let envelope = format!(r#"{{"message":[{json}]}}"#);
    let Ok(envelope) = Envelope::from_slice(envelope.as_bytes()) else {
        return false;
    };
    macro_rules! reads {
        ($($scalar:pat => $ty:ty,)*) => {
            match scalar {
                Scalar::Never => false,
                $($scalar => envelope.message::<($ty,)>().is_ok(),)*
            }
        };
    }
    reads! {
        Scalar::Any => serde_json::Value,
        Scalar::Null => (),
        Scalar::Bool => bool,
        Scalar::I8 => i8,
        Scalar::I16 => i16,
        Scalar::I32 => i32,
        Scalar::I64 => i64,
        Scalar::I128 | Scalar::Integer => i128,
        Scalar::U8 => u8,
        Scalar::U16 => u16,
        Scalar::U32 => u32,
        Scalar::U64 => u64,
        Scalar::U128 | Scalar::Unsigned => u128,
        Scalar::F32 => f32,
        Scalar::F64 | Scalar::Number => f64,
        Scalar::Decimal => Decimal,
        Scalar::String => String,
        Scalar::Char => char,
        Scalar::Uuid => Uuid,
        Scalar::DateTime => DateTime<Utc>,
        Scalar::LocalDateTime => NaiveDateTime,
        Scalar::Date => NaiveDate,
        Scalar::Time => NaiveTime,
        Scalar::TimeSpan => TimeSpan,
        Scalar::Base64 => Base64,
    }
}

pub(super) fn expectation(scalar: Scalar) -> String {
    if let Some((least, greatest)) = scalar.range() {
        return format!("a whole number from {least} to {greatest}");
    }
    let words = match scalar {
        Scalar::Any => "JSON with finite numbers and whole characters",
        Scalar::Never => "nothing, as the enum has no variants",
        Scalar::Null => "null",
        Scalar::Bool => "true or false",
        Scalar::F32 => "a number that a 32-bit float holds",
        Scalar::Decimal => "a decimal of at most 28 digits",
        Scalar::String => "a string",
        Scalar::Char => "one character",
        Scalar::Uuid => "a GUID",
        Scalar::DateTime => "a time such as \"2024-03-05T06:07:08Z\"",
        Scalar::LocalDateTime => "a time such as \"2024-03-05T06:07:08\"",
        Scalar::Date => "a date such as \"2024-03-05\"",
        Scalar::Time => "a time of day such as \"06:07:08\"",
        Scalar::TimeSpan => "a time span such as \"1.02:03:04.5\"",
        Scalar::Base64 => "base64",
        _ => "a number",
    };
    words.to_owned()
}
