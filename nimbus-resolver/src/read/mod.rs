//! What operators read.

pub(crate) mod find;
pub(crate) mod overview;
