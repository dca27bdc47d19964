//! How contracts change over time: the comparison of two versions, and the lock.
//!
//! This serves `nb` and the gates. It is not part of the public API.

mod contract;
mod diff;
mod lock;
mod parties;
mod view;

pub use diff::{
    ChangeKind, Consequence, Diff, Direction, Effect, Finding, First, Part, Unchecked, diff,
};
pub use lock::{LOCK_FILE, Lock, LockCheck, LockError, check_lock};
pub use view::View;
