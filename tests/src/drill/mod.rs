//! Services in processes of their own, for tests to kill, freeze and deploy.
//!
//! A [`Worker`] is any program that takes [`Settings`] as its argument and notes its runs in the
//! [`Journal`], as `src/bin/rabbit-worker/service.rs` does on whatever transport it is given. The
//! test notes its faults there too, so one file has all that happened, in order, for the [`Audit`].

mod audit;
mod journal;
mod protocol;
mod released;
mod worker;

pub use audit::Audit;
pub use journal::Journal;
pub use protocol::{Entry, Event, Run, Settings, Stream, note};
pub use released::released_worker;
pub use worker::Worker;

/// How long a test waits for anything.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(120);

/// Whether `NIMBUS_DRILL=full` asks for the sizes that take too long for every run.
pub fn is_full_size() -> bool {
    std::env::var_os("NIMBUS_DRILL").is_some_and(|size| size == "full")
}

/// Prints past the test harness, which would keep it from a run that passes.
pub fn report(line: impl std::fmt::Display) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("{line}\n").as_bytes()).unwrap();
}
