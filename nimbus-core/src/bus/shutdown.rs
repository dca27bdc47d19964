//! Stopping a bus, and telling what was left.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

use super::handle::Running;
use super::{Error, endpoint};
use crate::store::Status;

/// What a bus had not finished when it stopped.
///
/// A broker delivers those messages again, and a durable store keeps what it has. Anything that was
/// only in memory ends with the process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShutdownReport {
    /// The endpoints that left something, by name.
    pub left: Vec<LeftBehind>,
}

/// What one endpoint had not finished.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftBehind {
    /// The endpoint's name.
    pub endpoint: String,
    /// The ids of the messages whose handlers were cut off at the deadline, or whose outcome could
    /// not be stored.
    pub interrupted: Vec<String>,
    /// How many messages in this process waited for their turn or for a retry.
    pub waiting: usize,
    /// How many messages were set aside or deferred, and are kept nowhere but in memory.
    pub unresolved: usize,
    /// Whether it did not answer, as when a handler blocks its thread. What it was running and
    /// holding is then not counted.
    pub unresponsive: bool,
}

impl ShutdownReport {
    /// Whether nothing was left.
    pub fn is_clean(&self) -> bool {
        self.left.is_empty()
    }
}

impl fmt::Display for ShutdownReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return formatter.write_str("nothing was left");
        }
        for (position, left) in self.left.iter().enumerate() {
            let LeftBehind {
                endpoint,
                interrupted,
                waiting,
                unresolved,
                unresponsive,
            } = left;
            write!(
                formatter,
                "{}{endpoint}: {} interrupted, {waiting} waiting, {unresolved} unresolved in memory",
                if position == 0 { "" } else { "; " },
                interrupted.len(),
            )?;
            if *unresponsive {
                formatter.write_str(
                    ", and maybe more: it did not answer. Does a handler block its thread?",
                )?;
            }
        }
        Ok(())
    }
}

/// Whether shutdown has begun. Every message asks, so asking writes to nothing that threads share.
#[derive(Default)]
pub(crate) struct Stopping {
    begun: AtomicBool,
    beginning: Notify,
}

impl Stopping {
    fn begin(&self) {
        self.begun.store(true, Ordering::SeqCst);
        self.beginning.notify_waiters();
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.begun.load(Ordering::SeqCst)
    }

    pub(crate) async fn begun(&self) {
        // It hears `notify_waiters` from the moment that it is made.
        let beginning = self.beginning.notified();
        if !self.has_begun() {
            beginning.await;
        }
    }
}

pub(crate) async fn run(bus: &Running) -> Result<ShutdownReport, Error> {
    let shared = &bus.shared;
    shared.stopping.begin();
    // What still runs after the deadline is cut off, and reported, just below.
    let _ = tokio::time::timeout(bus.shutdown_deadline, endpoint::quiet(&bus.endpoints)).await;
    let mut left = endpoint::stop(&bus.endpoints).await;
    bus.pruning.abort();
    shared.requests.close();
    shared.transport.close().await;

    if !shared.store.is_durable() && !shared.transport.is_durable() {
        for each in &mut left {
            for status in [
                Status::Failed,
                Status::DeadLettered,
                Status::Unsupported,
                Status::Deferred,
            ] {
                each.unresolved += shared.count(&each.endpoint, status).await?;
            }
        }
    }
    left.retain(|each| {
        each.unresponsive || each.interrupted.len() + each.waiting + each.unresolved > 0
    });
    let report = ShutdownReport { left };
    if !report.is_clean() {
        tracing::warn!(%report, "the bus stopped with work left");
    }
    Ok(report)
}
