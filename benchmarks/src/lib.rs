//! What the measures share. It registers no contract, so each binary has only its own.

pub mod dispatch;
pub mod measure;
pub mod workload;
