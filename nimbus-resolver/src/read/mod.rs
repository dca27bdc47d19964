//! What operators read. No query's cost grows with the history that it does not show.

pub(crate) mod find;
pub(crate) mod overview;
