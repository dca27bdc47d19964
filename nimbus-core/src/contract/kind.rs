//! The two kinds of message.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Whether a message asks for work or reports a fact.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    /// Has exactly one consumer.
    Command,
    /// Has any number of consumers.
    #[default]
    Event,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Command => "command",
            Self::Event => "event",
        })
    }
}
