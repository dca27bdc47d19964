//! The names of statuses and actions, and what each status allows.

use std::fmt;
use std::str::FromStr;

use super::{ActionKind, Status};

impl Status {
    /// Every status.
    pub const ALL: &[Self] = &[
        Self::Pending,
        Self::Completed,
        Self::Failed,
        Self::Deferred,
        Self::Skipped,
        Self::Unsupported,
        Self::DeadLettered,
    ];

    /// Its name, such as `DeadLettered`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Completed => "Completed",
            Self::Failed => "Failed",
            Self::Deferred => "Deferred",
            Self::Skipped => "Skipped",
            Self::Unsupported => "Unsupported",
            Self::DeadLettered => "DeadLettered",
        }
    }

    /// Whether the message was set aside: `Failed`, `Unsupported` or `DeadLettered`.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Unsupported | Self::DeadLettered)
    }

    /// Whether an operator can do this to a message with this status.
    pub fn allows(self, action: ActionKind) -> bool {
        self.is_failure() || (self, action) == (Self::Deferred, ActionKind::Skip)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Reads a name in any letter case, with or without a hyphen or underscore.
///
/// ```
/// use nimbus_core::store::Status;
///
/// assert_eq!("dead-lettered".parse(), Ok(Status::DeadLettered));
/// assert!("done".parse::<Status>().is_err());
/// ```
impl FromStr for Status {
    type Err = UnknownStatus;

    fn from_str(text: &str) -> Result<Self, UnknownStatus> {
        let name = text.replace(['-', '_'], "");
        (Self::ALL.iter().copied())
            .find(|status| status.as_str().eq_ignore_ascii_case(&name))
            .ok_or_else(|| UnknownStatus(text.to_owned()))
    }
}

/// A text that names no [`Status`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a status: use {known}",
    known = Vec::from_iter(Status::ALL.iter().map(|status| status.as_str())).join(", ")
)]
pub struct UnknownStatus(String);

impl fmt::Display for ActionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Resubmit => "resubmit",
            Self::Skip => "skip",
        })
    }
}
