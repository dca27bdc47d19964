//! What an operator reads from a store, and does to it.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

/// Where a message stands at one endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Status {
    /// It is running, or waits for its turn, a retry or an outside job.
    Pending,
    /// Every handler succeeded.
    Completed,
    /// A handler failed for good.
    Failed,
    /// It waits behind a message that blocks its session.
    Deferred,
    /// An operator gave it up, or it is a request that a blocked session refused.
    Skipped,
    /// The endpoint has no handler for its type.
    Unsupported,
    /// It could not be run: it is unreadable, too large or expired, or it kills the process.
    DeadLettered,
}

/// One run of a message's handlers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// Its number, from 1, counting on after a resubmit. A record has one attempt per number.
    pub number: u32,
    /// When it began.
    pub started_at: SystemTime,
    /// When it ended.
    pub finished_at: SystemTime,
    /// The handlers that succeeded in it, which later attempts leave out.
    pub succeeded: Vec<Arc<str>>,
    /// What went wrong.
    pub error: Option<String>,
}

impl Attempt {
    /// An attempt with no handlers and no error yet.
    pub fn new(number: u32, started_at: SystemTime, finished_at: SystemTime) -> Self {
        Self {
            number,
            started_at,
            finished_at,
            succeeded: Vec::new(),
            error: None,
        }
    }
}

/// An outside job that a handler passed its message to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Handoff {
    /// What the handler called it.
    pub label: String,
    /// The handler.
    pub handler: String,
    /// The [`Attempt::number`] in which it did so.
    pub attempt: u32,
    /// When it fails unless it has ended.
    pub deadline: SystemTime,
    /// How it ended.
    pub end: Option<HandoffEnd>,
}

impl Handoff {
    /// One that has not ended.
    pub fn new(label: String, handler: String, attempt: u32, deadline: SystemTime) -> Self {
        Self {
            label,
            handler,
            attempt,
            deadline,
            end: None,
        }
    }
}

/// How a [`Handoff`] ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HandoffEnd {
    /// Why it failed; `None` if it was completed.
    pub error: Option<String>,
    /// Who ended it, as free text.
    pub by: String,
    /// When.
    pub at: SystemTime,
}

impl HandoffEnd {
    /// A completion, or with an error a failure.
    pub fn new(error: Option<String>, by: impl Into<String>, at: SystemTime) -> Self {
        Self {
            error,
            by: by.into(),
            at,
        }
    }
}

/// What an operator can do to a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ActionKind {
    /// Run it again.
    Resubmit,
    /// Give it up.
    Skip,
}

/// Something that an operator did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Action {
    /// What.
    pub kind: ActionKind,
    /// Who, as free text.
    pub by: String,
    /// When.
    pub at: SystemTime,
    /// The [`Summary::attempts`] that the operator saw. If the record has had more since, the
    /// action is refused: a repeated request must not resubmit a message that has failed again.
    /// It is not kept in the history.
    pub seen_attempts: Option<u32>,
}

impl Action {
    /// An action that applies whatever the number of attempts.
    pub fn new(kind: ActionKind, by: impl Into<String>, at: SystemTime) -> Self {
        Self {
            kind,
            by: by.into(),
            at,
            seen_attempts: None,
        }
    }
}

/// A record without its bytes and history.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Its place in the store's order of arrival.
    pub sequence: u64,
    /// The endpoint that received it.
    pub endpoint: String,
    /// The message's id.
    pub message_id: String,
    /// The first URN in the envelope, or empty.
    pub message_type: String,
    /// Its session key.
    pub session: Option<String>,
    /// Its conversation id.
    pub conversation_id: Option<String>,
    /// Where it stands.
    pub status: Status,
    /// Why it was last set aside, until it completes.
    pub reason: Option<String>,
    /// Whether it blocks its session.
    pub blocks_session: bool,
    /// How many attempts it has had.
    pub attempts: u32,
    /// When it first arrived.
    pub received_at: SystemTime,
    /// When it last arrived, ended an attempt, finished or was acted on.
    pub updated_at: SystemTime,
    /// Whether it is unfinished, and the store sees to it that it runs: it is parked, or has an owner.
    pub in_custody: bool,
    /// The replica that owns it.
    pub owner: Option<String>,
    /// When its retry is due, or its handoff's deadline.
    pub waits_until: Option<SystemTime>,
    /// Whether it is a request that did not complete, so that its caller has had a fault or a
    /// timeout, and may have asked again.
    pub caller_answered: bool,
}

impl Summary {
    /// A `Pending` record that has just arrived.
    pub fn new(sequence: u64, endpoint: String, message_id: String, at: SystemTime) -> Self {
        Self {
            sequence,
            endpoint,
            message_id,
            message_type: String::new(),
            session: None,
            conversation_id: None,
            status: Status::Pending,
            reason: None,
            blocks_session: false,
            attempts: 0,
            received_at: at,
            updated_at: at,
            in_custody: false,
            owner: None,
            waits_until: None,
            caller_answered: false,
        }
    }
}

/// Everything that is known about one message at one endpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// Where it stands.
    pub summary: Summary,
    /// The bytes as they arrived.
    pub bytes: Bytes,
    /// Its attempts, oldest first.
    pub attempts: Vec<Attempt>,
    /// What operators did, oldest first.
    pub actions: Vec<Action>,
    /// Its handoffs, oldest first. Only the last may not have ended.
    pub handoffs: Vec<Handoff>,
}

impl Record {
    /// A record with no history yet.
    pub fn new(summary: Summary, bytes: Bytes) -> Self {
        Self {
            summary,
            bytes,
            attempts: Vec::new(),
            actions: Vec::new(),
            handoffs: Vec::new(),
        }
    }
}

/// Which records to find. Each filter that is set must match exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Query {
    /// At this endpoint.
    pub endpoint: Option<String>,
    /// With this message id.
    pub message_id: Option<String>,
    /// With this URN.
    pub message_type: Option<String>,
    /// With this status.
    pub status: Option<Status>,
    /// With this session key.
    pub session: Option<String>,
    /// In this conversation.
    pub conversation_id: Option<String>,
    /// Received at or after this time.
    pub since: Option<SystemTime>,
    /// Received before this time.
    pub until: Option<SystemTime>,
    /// With a lower [`Summary::sequence`] than this: the next page.
    pub before: Option<u64>,
    /// The page's size; 100 if unset.
    pub limit: Option<usize>,
}
