//! How contracts change over time: their normal form, the comparison of two versions, and the lock.
//!
//! This serves `nb` and the gates. It is not part of the public API.

mod contract;
mod diff;
mod lock;
mod parties;
mod path;
mod places;
mod reading;
pub mod shape;

pub use diff::{Change, Diff, Direction, Effect, Finding, First, Outcome, Part, Unchecked, diff};
pub use lock::{LOCK_FILE, Lock, LockCheck, LockError, View, check_lock};
pub(crate) use reading::mismatches;
pub use reading::{Mismatch, unreadable};
pub use shape::Shape;
