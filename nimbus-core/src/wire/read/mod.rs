//! Reads a body in one pass: a serde deserializer that follows the type's plan, and hands serde
//! each key and value in the spelling that the type expects.

mod key;
mod members;
mod value;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::plan::{Guide, Plan, ROOT};
use super::problem::Problem;
use super::scan::Scanner;
use crate::ReadError;

struct Reader<'de> {
    scanner: Scanner<'de>,
    guide: Guide,
}

/// Reads `json`, whose depth has been checked, as a `T`.
pub(crate) fn decode<T>(json: &str) -> Result<T, ReadError>
where
    T: DeserializeOwned + JsonSchema + 'static,
{
    let mut reader = Reader {
        scanner: Scanner::new(json),
        guide: Guide::new(Plan::for_reading::<T>()),
    };
    T::deserialize(reader.value(ROOT)).map_err(|problem| reader.explain(json, problem))
}

impl Reader<'_> {
    /// serde reads flattened fields and most enums from a buffer of its own, so it reports a bad
    /// field in them against the enclosing object. The plan can point further in.
    #[cold]
    fn explain(&mut self, json: &str, problem: Problem) -> ReadError {
        match self.guide.diagnose(json) {
            Some(closer) if closer.is_inside(&problem) => closer,
            Some(other) => problem.advised_by(&other),
            None => problem,
        }
        .into_read_error()
    }
}
