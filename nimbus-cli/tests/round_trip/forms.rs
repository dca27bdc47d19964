//! Each way in which serde can hold a value, around any type, and random values of them all.

use std::collections::BTreeMap;

use chrono::{DateTime, FixedOffset};
use fastrand::Rng;
use nimbus_core::payload;
use rust_decimal::Decimal;

pub(crate) trait Sample {
    fn sample(rng: &mut Rng) -> Self;
}

macro_rules! samples {
    ($rng:ident: $($ty:ty => $make:expr,)*) => {
        $(impl Sample for $ty {
            fn sample($rng: &mut Rng) -> Self {
                $make
            }
        })*
    };
}

fn one_of<T: Copy>(rng: &mut Rng, values: &[T]) -> T {
    values[rng.usize(..values.len())]
}

samples! { rng:
    bool => rng.bool(),
    u8 => rng.u8(..) >> rng.u8(..8),
    i64 => rng.i64(..) >> rng.u8(..64),
    u128 => rng.u128(..) >> rng.u8(..128),
    f32 => one_of(rng, &[0.0, 0.1, -2.0, f32::MAX, f32::MIN_POSITIVE]),
    String => one_of(rng, &["", "5", "true", "Ä\"\n", "null"]).to_owned(),
    Decimal => Decimal::from_i128_with_scale(rng.i128(..) >> rng.u8(33..128), rng.u32(..29)),
    DateTime<FixedOffset> => DateTime::from_timestamp(rng.i64(0..1 << 32), rng.u32(..1_000_000_000))
        .unwrap()
        .with_timezone(&FixedOffset::east_opt(rng.i32(-56..=56) * 900).unwrap()),
    Level => one_of(rng, &[Level::Low, Level::High]),
}

impl<T: Sample> Sample for Option<T> {
    fn sample(rng: &mut Rng) -> Self {
        rng.bool().then(|| T::sample(rng))
    }
}

impl<T: Sample> Sample for Vec<T> {
    fn sample(rng: &mut Rng) -> Self {
        (0..rng.u8(..3)).map(|_| T::sample(rng)).collect()
    }
}

impl<K: Sample + Ord, V: Sample> Sample for BTreeMap<K, V> {
    fn sample(rng: &mut Rng) -> Self {
        let entries = (0..rng.u8(..3)).map(|_| (K::sample(rng), V::sample(rng)));
        entries.collect()
    }
}

#[payload]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Low = 1,
    High,
}

/// Payloads, with a [`Sample`] that fills each field at random.
macro_rules! forms {
    () => {};
    ($(#[$outer:meta])* struct $name:ident $(<$t:ident>)? { $($(#[$meta:meta])* $field:ident: $ty:ty),* } $($rest:tt)*) => {
        #[payload]
        #[derive(Debug, PartialEq)]
        $(#[$outer])*
        pub(crate) struct $name $(<$t>)? { $($(#[$meta])* $field: $ty),* }

        impl $(<$t: Sample>)? Sample for $name $(<$t>)? {
            fn sample(rng: &mut Rng) -> Self {
                Self { $($field: Sample::sample(rng)),* }
            }
        }
        forms!($($rest)*);
    };
    ($(#[$outer:meta])* enum $name:ident $(<$t:ident>)? { $($(#[$meta:meta])* $variant:ident { $($field:ident: $ty:ty),* }),* } $($rest:tt)*) => {
        #[payload]
        #[derive(Debug, PartialEq)]
        $(#[$outer])*
        pub(crate) enum $name $(<$t>)? { $($(#[$meta])* $variant { $($field: $ty),* }),* }

        impl $(<$t: Sample>)? Sample for $name $(<$t>)? {
            fn sample(rng: &mut Rng) -> Self {
                let mut all = vec![$(Self::$variant { $($field: Sample::sample(rng)),* }),*];
                all.swap_remove(rng.usize(..all.len()))
            }
        }
        forms!($($rest)*);
    };
}

// Where a value can stand.
forms! {
    struct Plain<T> { value: T }
    struct Flat<T> { #[serde(flatten)] part: Plain<T> }
    struct Rest<T> { id: u8, #[serde(flatten)] rest: BTreeMap<String, T> }
    enum External<T> { One { value: T }, Other { id: u8 } }
    #[serde(tag = "kind")] enum Internal<T> { One { value: T } }
    #[serde(tag = "kind", content = "value")] enum Adjacent<T> { One { value: T }, Other { id: u8 } }
    #[serde(untagged)] enum Untagged<T> { One { value: T }, Other { id: u8 } }
    struct Beside<T> { serial: u8, #[serde(flatten)] part: T }
}

// Keys that are no strings.
forms! {
    struct ByNumber { map: BTreeMap<i64, u8> }
    struct ByBool { map: BTreeMap<bool, u8> }
    struct ByLevel { map: BTreeMap<Level, u8> }
    struct ByWide { map: BTreeMap<u128, u8> }
}

fn some_level() -> Option<u8> {
    Some(3)
}

// Attributes, each used well and badly.
forms! {
    struct LeftOut { #[serde(skip_serializing_if = "Vec::is_empty")] tags: Vec<String> }
    struct LeftOutWell { #[serde(default, skip_serializing_if = "Vec::is_empty")] tags: Vec<String> }
    struct OptionLeftOut { #[serde(skip_serializing_if = "Option::is_none")] value: Option<u8> }
    struct OtherDefault { #[serde(default = "some_level", skip_serializing_if = "Option::is_none")] value: Option<u8> }
    struct Unwritten { id: u8, #[serde(skip_serializing)] value: u8 }
    struct OneWay { #[serde(rename(serialize = "amount"))] value: u8 }
    struct OneWayOption { #[serde(rename(serialize = "amount"))] value: Option<u8> }
    struct OneWayAliased { #[serde(rename(serialize = "amount"), alias = "amount")] value: u8 }
    struct OneWayRespelled { #[serde(rename(serialize = "VALUE"))] value: u8 }
    #[serde(deny_unknown_fields)] struct Strict { value: u8 }
    #[serde(deny_unknown_fields)] struct StrictUnread { id: u8, #[serde(skip_deserializing)] value: u8 }
    #[serde(deny_unknown_fields)] struct StrictFlat<T> { serial: u8, #[serde(flatten)] part: T }
    struct RepeatsBefore<T> { value: Option<u8>, #[serde(flatten)] part: T }
    struct RepeatsAfter<T> { #[serde(flatten)] part: T, value: Option<u8> }
    struct Twice<T> { #[serde(flatten)] one: T, #[serde(flatten)] other: T }
    struct RepeatsTag { kind: String, #[serde(flatten)] part: Internal<u8> }
    struct Collects<T> { #[serde(flatten)] part: T, #[serde(flatten)] rest: BTreeMap<String, String> }
    struct RestByNumber { id: u8, #[serde(flatten)] rest: BTreeMap<i64, u8> }
    struct OnlyRestByNumber { #[serde(flatten)] rest: BTreeMap<i64, u8> }
    struct Discounted { id: u8, #[serde(flatten)] discount: Option<Plain<Option<u8>>> }
    #[serde(untagged)] enum Shadowed { Short { id: u8 }, Long { id: u8, value: u8 } }
    #[serde(untagged)] enum Ordered { Long { id: u8, value: u8 }, Short { id: u8 } }
    enum UnreadVariant { One { id: u8 }, #[serde(skip_deserializing)] Other { id: u8 } }
    enum OneWayVariant { One { id: u8 }, #[serde(rename(serialize = "Else"))] Other { id: u8 } }
}
