//! The envelope and the body codec.
//!
//! These must also pass with the features that a user's build may turn on in `serde_json` and
//! `rust_decimal`, so they compare JSON as text or by value, never by the order of a `Value`.
//! `.ci/run` runs them with each.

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
