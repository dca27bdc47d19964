//! What operators read.

pub(crate) mod errors;
pub(crate) mod find;
pub(crate) mod kinds;
pub(crate) mod overview;
pub(crate) mod selection;
