//! What crosses the outbox seam.

use std::time::Duration;

/// What the inbox knows one handler's work on one message by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The endpoint's name.
    pub endpoint: String,
    /// Unique within the endpoint. It holds the message's id, which can be any text of any length.
    pub key: String,
}

/// What the inbox keeps with a [`Mark`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Handled {
    /// What the handler sent, until that is known to have left.
    pub unsent: Option<String>,
    /// Its reply or its handoff, which every copy of the message gets.
    pub answer: Option<String>,
}

/// A message for the outbox.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Entries of one lane leave in order. It can be any text of any length.
    pub lane: String,
    /// What it is, for an operator.
    pub summary: String,
    /// All that the bus needs to send it.
    pub content: String,
}

/// An entry that one relay has taken.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leased {
    /// Greater than that of every entry that was added before it.
    pub id: i64,
    /// Equal for entries with the same [`Entry::lane`].
    pub lane: String,
    /// [`Entry::content`].
    pub content: String,
    /// How often it has been [held](Settlement::Held).
    pub failures: u32,
}

impl Leased {
    /// One that has never been held.
    pub fn new(id: i64, lane: String, content: String) -> Self {
        Self {
            id,
            lane,
            content,
            failures: 0,
        }
    }
}

/// What becomes of a [`Leased`] entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Settlement {
    /// It has left: delete it.
    Sent,
    /// It was not tried: any relay may take it.
    Released,
    /// It could not leave: nobody takes its lane for a while.
    Held {
        /// For how long.
        wait: Duration,
        /// Why.
        reason: String,
    },
}

/// What waits in the outbox.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// Whether [`take`](super::Tables::take) would give anything.
    pub is_due: bool,
    /// The age of the oldest entry, or zero if there is none.
    pub lag: Duration,
    /// How many entries were [held](Settlement::Held) and are still there.
    pub held: u64,
    /// The reason of the oldest of those.
    pub reason: Option<String>,
}
