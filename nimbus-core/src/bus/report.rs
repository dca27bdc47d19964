//! What a bus had not finished when it stopped.

use std::fmt;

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
