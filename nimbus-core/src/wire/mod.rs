//! Field types for values that .NET has and Rust does not, and the JSON codec behind every body.
//!
//! The codec is guided by each type's JSON Schema. That is how it knows, even where serde cannot
//! say (under `flatten`, or in a tagged enum), which keys are field names and which are data, and
//! which strings are decimals or dates.

mod base64;
mod decimal;
pub(crate) mod error;
mod forms;
pub(crate) mod guid;
mod lending;
pub(crate) mod limits;
mod map_keys;
mod plan;
pub(crate) mod problem;
pub(crate) mod read;
pub(crate) mod scan;
mod schema;
pub(crate) mod spelling;
pub(crate) mod time;
mod time_span;
pub(crate) mod write;

pub use self::base64::{Base64, ParseBase64Error};
#[doc(hidden)]
pub use schema::schema_of;
pub use time_span::{TimeSpan, TimeSpanError};

/// For generated code only.
#[doc(hidden)]
pub mod __support {
    pub use nimbus_macros::{WireForm, replace_with};
    pub use serde_json::Value;

    pub use super::forms::{Enumeration, Unit, Variant};
    pub use super::lending::{HoldsDecimals, HoldsNone, Probe};
    pub use super::map_keys::key_format;
    pub use crate::{__nimbus_exact_writer as exact_writer, __nimbus_implement as implement};
    pub use {schemars, serde};
}
