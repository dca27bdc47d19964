//! How contracts change over time: their normal form, the comparison of two versions, and the lock.
//!
//! This serves `nb` and the gates. It is not part of the public API.

mod path;
mod reading;
pub mod shape;

pub use reading::{Mismatch, unreadable};
pub use shape::Shape;
