//! What provisioning reports.

use std::fmt;

use serde::Serialize;

use crate::catalog::Report;
use crate::text::printable;
use crate::transport::TransportError;

/// How a broker differs from a catalog: what would change or has changed, and what was noticed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The changes, in the order in which they are made.
    pub changes: Vec<Change>,
    /// The findings, conflicts first.
    pub findings: Vec<Finding>,
    /// Whether the changes have been made.
    pub applied: bool,
}

/// One thing that is added to the broker, or removed from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Whether it is added or removed.
    pub action: Action,
    /// `queue` or `claim`; on RabbitMQ also `exchange`, `binding` or `marker`; on Service Bus also
    /// `topic`, `subscription` or `rule`.
    pub kind: &'static str,
    /// Its name. A binding is `SOURCE -> DESTINATION`, and a claim `COMMAND -> ENDPOINT`.
    pub name: String,
}

/// What a [`Change`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Action {
    /// It is declared.
    Add,
    /// It is deleted.
    Remove,
}

/// Something about the broker that a person should know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Whether it stops provisioning.
    pub severity: Severity,
    /// A stable id, such as `foreign-consumer`.
    pub id: &'static str,
    /// What it is, and what to do.
    pub message: String,
}

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Severity {
    /// Nothing is changed until it is resolved.
    Conflict,
    /// It does not stop provisioning.
    Warning,
    /// A check that could not be made.
    Unchecked,
}

/// Why the broker was not provisioned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProvisionError {
    /// The catalog breaks a rule. The broker was not contacted.
    #[error(transparent)]
    Catalog(Report),
    /// The plan has conflicts. Nothing was changed.
    #[error("{0}")]
    Conflicts(Plan),
    /// What was asked for does not fit the catalog. Nothing was changed.
    #[error("{0}")]
    Usage(String),
    /// The broker or its management API could not be used. Running the step again is safe.
    #[error(transparent)]
    Broker(#[from] TransportError),
}

impl Plan {
    /// Whether any finding stops provisioning.
    pub fn has_conflicts(&self) -> bool {
        self.findings.iter().any(Finding::is_conflict)
    }
}

#[doc(hidden)]
impl Plan {
    /// A plan that has not been carried out. The changes of one phase keep their order.
    pub fn new(
        changes: impl IntoIterator<Item = (Phase, Change)>,
        mut findings: Vec<Finding>,
    ) -> Self {
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|(phase, _)| *phase);
        findings.sort();
        findings.dedup();
        Self {
            changes: changes.into_iter().map(|(_, change)| change).collect(),
            findings,
            applied: false,
        }
    }

    pub fn unless_conflicts(self) -> Result<Self, ProvisionError> {
        if self.has_conflicts() {
            return Err(ProvisionError::Conflicts(self));
        }
        Ok(self)
    }

    pub fn carried_out(self) -> Self {
        Self {
            applied: true,
            ..self
        }
    }
}

/// The order of every run, and so of a move: the old subscription goes, then the old claim, and
/// only the new claim's holder subscribes. Wherever a run is cut short, no command has two consumers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Topics.
    Topics,
    /// Queues.
    Queues,
    /// What leads into a queue, and routes nothing yet.
    Inlets,
    /// Subscriptions end.
    Unsubscribe,
    /// Claims are given up.
    Release,
    /// Claims are made.
    Claim,
    /// Subscriptions begin.
    Subscribe,
}

impl Phase {
    /// Whether its changes route no contract's messages anywhere.
    pub fn is_groundwork(self) -> bool {
        self <= Self::Inlets
    }

    /// A change of this phase.
    pub fn change(self, kind: &'static str, name: String) -> Change {
        let action = match self {
            Self::Unsubscribe | Self::Release => Action::Remove,
            _ => Action::Add,
        };
        Change { action, kind, name }
    }
}

#[doc(hidden)]
impl Finding {
    pub fn conflict(id: &'static str, message: String) -> Self {
        let severity = Severity::Conflict;
        Self {
            severity,
            id,
            message,
        }
    }

    pub fn warning(id: &'static str, message: String) -> Self {
        let severity = Severity::Warning;
        Self {
            severity,
            id,
            message,
        }
    }

    pub fn unchecked(id: &'static str, message: String) -> Self {
        let severity = Severity::Unchecked;
        Self {
            severity,
            id,
            message,
        }
    }

    pub fn is_conflict(&self) -> bool {
        self.severity == Severity::Conflict
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in &self.changes {
            writeln!(f, "{change}")?;
        }
        for finding in &self.findings {
            writeln!(f, "{finding}")?;
        }
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let conflicts = self
            .findings
            .iter()
            .filter(|finding| finding.is_conflict())
            .count();
        match (conflicts, self.changes.len(), self.applied) {
            (1.., _, _) => write!(
                f,
                "{}. Nothing was changed.",
                counted(conflicts, "conflict")
            ),
            (_, 0, _) => write!(f, "No changes."),
            (_, changes, true) => write!(f, "{} made.", counted(changes, "change")),
            (_, changes, false) => write!(f, "{} to make.", counted(changes, "change")),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = match self.action {
            Action::Add => '+',
            Action::Remove => '-',
        };
        write!(f, "{sign} {:<8} {}", self.kind, printable(&self.name))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Conflict => "conflict",
            Severity::Warning => "warning",
            Severity::Unchecked => "unchecked",
        };
        write!(f, "{severity}[{}]: {}", self.id, printable(&self.message))
    }
}
