//! Decimals as .NET and `rust_decimal` hold them: 96 bits, with up to 28 digits after the point.
//!
//! `rust_decimal`'s own reader rounds what does not fit, so it is only ever given text that does.

const MAX_MANTISSA: u128 = (1 << 96) - 1;
const MAX_SCALE: i64 = 28;

const NOT_A_DECIMAL: &str = "is not a decimal";
const DOES_NOT_FIT: &str = "does not fit a decimal (28 digits) without losing digits";

/// Spells `text` with no exponent and every digit, or says why a decimal cannot hold it.
pub(crate) fn exact(text: &str) -> Result<String, &'static str> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, exponent) = match unsigned.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, exponent.parse::<i32>().or(Err(NOT_A_DECIMAL))?),
        None => (unsigned, 0),
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
        return Err(NOT_A_DECIMAL);
    }

    // Zeros at the end are put back afterwards, as far as there is room for them.
    let zeros = digits().rev().take_while(|&digit| digit == b'0').count();
    let append = |mantissa: u128, digit: u8| {
        Some(mantissa * 10 + u128::from(digit - b'0')).filter(|&next| next <= MAX_MANTISSA)
    };
    let mut significant = digits().take(whole.len() + fraction.len() - zeros);
    let mut mantissa = significant.try_fold(0, append).ok_or(DOES_NOT_FIT)?;
    let written_scale = fraction.len() as i64 - i64::from(exponent);
    let mut scale = if mantissa == 0 {
        0
    } else {
        written_scale - zeros as i64
    };
    while scale < written_scale.clamp(0, MAX_SCALE) {
        let Some(next) = append(mantissa, b'0') else {
            break;
        };
        (mantissa, scale) = (next, scale + 1);
    }
    if !(0..=MAX_SCALE).contains(&scale) {
        return Err(DOES_NOT_FIT);
    }

    let scale = scale as usize;
    let mut plain = format!("{mantissa:0width$}", width = scale + 1);
    if scale > 0 {
        plain.insert(plain.len() - scale, '.');
    }
    if text.starts_with('-') && mantissa != 0 {
        plain.insert(0, '-');
    }
    Ok(plain)
}

/// The float from which a decimal would get the value of `plain` back, if there is one.
pub(crate) fn as_float(plain: &str) -> Option<f64> {
    let float: f64 = plain.parse().ok()?;
    let trimmed = match plain.contains('.') {
        true => plain.trim_end_matches('0').trim_end_matches('.'),
        false => plain,
    };
    (float.to_string() == trimmed).then_some(float)
}

/// How `rust_decimal` behaves in this build, where any crate may have turned its features on.
#[cfg(feature = "rust_decimal")]
pub(crate) mod build {
    use std::any::type_name;
    use std::sync::LazyLock;

    use rust_decimal::Decimal;
    use schemars::{JsonSchema, SchemaGenerator};
    use serde_json::Value;

    /// Whether a decimal serializes itself through a float (`serde-float`).
    pub(crate) fn writes_floats() -> bool {
        static ANSWER: LazyLock<bool> = LazyLock::new(|| {
            let json = serde_json::to_string(&Decimal::MAX).unwrap_or_default();
            !json.contains(&Decimal::MAX.to_string())
        });
        *ANSWER
    }

    /// Whether a decimal asks for a float (`serde-float` with `serde-str`), so that serde's
    /// buffers will not give it a string.
    pub(crate) fn reads_floats() -> bool {
        static ANSWER: LazyLock<bool> =
            LazyLock::new(|| serde_json::from_str::<Decimal>("\"1\"").is_err());
        *ANSWER
    }

    pub(crate) fn is_decimal<T>() -> bool {
        type_name::<T>() == type_name::<Decimal>()
    }

    /// The `pattern` by which schemars' description of a decimal is known.
    pub(crate) fn pattern(generator: &mut SchemaGenerator) -> Option<Value> {
        Decimal::json_schema(generator).remove("pattern")
    }
}

#[cfg(not(feature = "rust_decimal"))]
pub(crate) mod build {
    pub(crate) fn writes_floats() -> bool {
        false
    }

    pub(crate) fn reads_floats() -> bool {
        false
    }

    #[expect(clippy::extra_unused_type_parameters, reason = "mirrors the real one")]
    pub(crate) fn is_decimal<T>() -> bool {
        false
    }

    pub(crate) fn pattern(_: &mut schemars::SchemaGenerator) -> Option<serde_json::Value> {
        None
    }
}
