//! The variables from which both `nb` and a service learn where the broker and the store are.

use std::env::{self, VarError};

/// The broker's URL or connection string.
pub const BROKER: &str = "NIMBUS_BROKER";
/// The broker's management API.
pub const MANAGEMENT: &str = "NIMBUS_MANAGEMENT";
/// The store's URL.
pub const STORE: &str = "NIMBUS_STORE";

/// A blank value is none, since templates leave those. No error quotes a value, which may be secret.
pub fn optional(name: &str) -> Result<Option<String>, String> {
    match env::var(name) {
        // A secret that was made from a file ends with that file's line break.
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(format!("{name} is not Unicode text")),
    }
}

/// As [`optional`]. The error for none says to set it to `form`.
pub fn required(name: &str, form: &str) -> Result<String, String> {
    optional(name)?.ok_or_else(|| format!("{name} is not set. Set it to {form}"))
}
