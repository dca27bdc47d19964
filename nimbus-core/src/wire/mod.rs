//! Field types for values that .NET has and Rust does not, and the JSON codec behind every body.
//!
//! The codec is guided by each type's JSON Schema. That is how it knows, even where serde cannot
//! say (under `flatten`, or in a tagged enum), which keys are field names and which are data, and
//! which strings are decimals or dates.

mod base64;
mod decimal;
pub(crate) mod error;
pub(crate) mod flattened;
pub(crate) mod forms;
pub(crate) mod guid;
pub(crate) mod lending;
pub(crate) mod limits;
pub(crate) mod map_keys;
mod plan;
pub(crate) mod problem;
pub(crate) mod read;
pub(crate) mod scan;
pub(crate) mod schema;
pub(crate) mod spelling;
pub(crate) mod time;
mod time_span;
pub(crate) mod write;

pub use self::base64::{Base64, ParseBase64Error};
pub use time_span::{TimeSpan, TimeSpanError};
