//! The envelope and the body codec.
//!
//! These must also pass with the features that a user's build may turn on in `serde_json` and
//! `rust_decimal`, so they compare JSON as text or by value, never by the order of a `Value`.
//! To check, add `--features serde_json/arbitrary_precision,serde_json/preserve_order` or
//! `--features rust_decimal/serde-float`.

mod attributes;
mod captures;
mod decimals;
mod enums;
mod envelope;
mod keys;
mod limits;
mod manual;
mod properties;
mod reading_cases;
mod schemas;
mod support;
mod values;
