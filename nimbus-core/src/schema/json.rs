//! A body as JSON Schema, which is how a catalog holds it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A body's JSON Schemas. Each is complete, with its own `$defs`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Schema {
    /// What a sender writes.
    pub written: Value,
    /// What a consumer needs: a field with a default is not required here.
    pub read: Value,
}

impl Schema {
    /// The JSON Schemas of what a sender writes and of what a consumer needs.
    pub fn new(written: Value, read: Value) -> Self {
        Self { written, read }
    }
}
