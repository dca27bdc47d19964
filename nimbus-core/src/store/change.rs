//! What the bus tells a store, and what the store answers.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use super::{Attempt, Handoff, Status};
use crate::transport::Properties;

/// One step in the life of a record.
///
/// Every change but `Admit` is ignored unless its record is `Pending` or `Deferred`.
/// A store refuses a batch with a kind of change that it does not know.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// A delivery arrived.
    ///
    /// - A new id gets a live `Pending` record, and the answer [`Admission::Run`]. So does the
    ///   redelivery of a live record, which keeps its place and history.
    /// - So does a record that finished with [`Outcome::kept_by_broker`]: an operator has moved
    ///   the message back to its queue.
    /// - But if it is ordered and its session is held, it is parked instead: as `Deferred` where
    ///   the session is blocked, else as `Pending`.
    /// - Any other known id is a [`Admission::Duplicate`], and nothing changes.
    Admit(Arrival),
    /// A handler is about to run a message that was interrupted before: adds one to its `starts`.
    Start {
        /// The record.
        message_id: Arc<str>,
    },
    /// An attempt failed and will be retried: adds it to the history, and resets `starts`.
    Retry {
        /// The record.
        message_id: Arc<str>,
        /// What happened.
        attempt: Attempt,
    },
    /// The message has its outcome. Its lease ends, and `starts` is reset.
    Finish(Outcome),
    /// Parks this ordered record and the later `Pending` ones of its session, so that one busy key
    /// does not fill the endpoint's prefetch. This record is running, and is leased to the caller.
    Park {
        /// The first record to park.
        message_id: Arc<str>,
        /// When its lease ends unless it is renewed.
        lease_until: SystemTime,
    },
    /// Ends the lease on a parked record that the caller will not run, as at shutdown, and resets
    /// the `starts` of any record.
    Release {
        /// The record.
        message_id: Arc<str>,
    },
    /// Parks a record until it is due, with no owner, and resets its `starts`. Only
    /// [`Custody::apply_as`](super::Custody::apply_as) is given this change.
    Wait(Wait),
}

impl Change {
    /// The record that it is about.
    pub fn message_id(&self) -> &str {
        match self {
            Self::Admit(arrival) => &arrival.message_id,
            Self::Finish(outcome) => &outcome.message_id,
            Self::Wait(wait) => &wait.message_id,
            Self::Start { message_id }
            | Self::Retry { message_id, .. }
            | Self::Park { message_id, .. }
            | Self::Release { message_id } => message_id,
        }
    }
}

/// A delivery, as a store first sees it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Arrival {
    /// The envelope's id, or a new one where it has none. Any text, of any length.
    pub message_id: Arc<str>,
    /// The first URN in the envelope, or empty.
    pub message_type: Arc<str>,
    /// Its session key.
    pub session: Option<Arc<str>>,
    /// Whether it belongs to that session.
    pub ordered: bool,
    /// Its conversation id.
    pub conversation_id: Option<Arc<str>>,
    /// The bytes as they arrived, whatever they are.
    pub bytes: Bytes,
    /// When it arrived.
    pub received_at: SystemTime,
    /// What travelled beside the bytes.
    pub properties: Properties,
    /// Whether a caller waits for its answer.
    pub is_request: bool,
}

/// A store's answer to [`Change::Admit`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Admission {
    /// Run it.
    Run {
        /// Whether its record was there already.
        redelivered: bool,
        /// The runs that began, by [`Change::Start`], and never ended.
        starts: u32,
        /// Its attempts so far.
        attempts: Vec<Attempt>,
    },
    /// The store has parked it behind its session: acknowledge it.
    Parked {
        /// Whether the session is blocked, not just held.
        blocked: bool,
    },
    /// The store has it already: acknowledge it.
    Duplicate,
}

/// How a message ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The record.
    pub message_id: Arc<str>,
    /// `Completed`, `Failed`, `DeadLettered` or `Unsupported`.
    pub status: Status,
    /// Why, unless it completed.
    pub reason: Option<String>,
    /// The last attempt, if a handler ran.
    pub attempt: Option<Attempt>,
    /// Whether it blocks its session, if it is ordered. Then every later `Pending` record of the
    /// session becomes `Deferred` and loses its lease. Otherwise the record stops being ordered.
    pub blocks: bool,
    /// Whether a broker's `_error` or `_skipped` queue keeps the message. The record is then only
    /// history: it can be pruned, and allows no action.
    pub kept_by_broker: bool,
    /// When it ended.
    pub at: SystemTime,
}

/// A message that waits for a retry or for an outside job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wait {
    /// The record.
    pub message_id: Arc<str>,
    /// When it is due.
    pub until: SystemTime,
    /// The attempt that led to it, for the history.
    pub attempt: Option<Attempt>,
    /// How far the bus has come with it, in a form that only the bus reads. They are kept until
    /// the record waits again or has its outcome.
    pub notes: Option<Arc<str>>,
    /// The outside job, for the record's list. If that has [ended](super::Custody::end_handoff)
    /// already, the record is due at once; if it has not when the record is due, it has failed.
    pub handoff: Option<Handoff>,
}

/// A request for parked work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Claim {
    /// The records that the caller still holds, whose leases are renewed first. So is one that has
    /// expired, but a record whose lease was ended gets none.
    pub holding: Vec<Arc<str>>,
    /// The most records to take; 0 only renews.
    pub limit: usize,
    /// The time: a lease that ended before it has expired.
    pub now: SystemTime,
    /// When the new and renewed leases end.
    pub lease_until: SystemTime,
    /// Under [`Custody`](super::Custody): whether to renew `holding` at all.
    pub renews: bool,
    /// Under [`Custody`](super::Custody): the most lanes to take from.
    pub lanes: usize,
    /// Under [`Custody`](super::Custody): it takes no more once the records have this many bytes.
    pub bytes: usize,
}

impl Claim {
    /// The most records that one claim takes from one session, so that others get their turn.
    pub const PER_SESSION: usize = 16;
}

/// A parked record that is leased to the caller.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Claimed {
    /// Its id.
    pub message_id: Arc<str>,
    /// Its session key.
    pub session: Option<Arc<str>>,
    /// Whether it belongs to that session.
    pub ordered: bool,
    /// The bytes as they arrived.
    pub bytes: Bytes,
    /// Whether an operator has ever resubmitted it.
    pub resubmitted: bool,
    /// Whether it was under a lease that expired.
    pub interrupted: bool,
    /// The runs that began, by [`Change::Start`], and never ended.
    pub starts: u32,
    /// Its attempts so far.
    pub attempts: Vec<Attempt>,
    /// Under [`Custody`](super::Custody): what travelled beside the bytes.
    pub properties: Properties,
    /// Under [`Custody`](super::Custody): its [`Wait::notes`].
    pub notes: Option<Arc<str>>,
    /// Under [`Custody`](super::Custody): its handoffs so far.
    pub handoffs: Vec<Handoff>,
}
