//! The ability to keep a message until it is due.

use std::time::SystemTime;

use super::StoreError;
use crate::BoxFuture;

/// What a [`Store`](super::Store) offers through [`Store::timers`](super::Store::timers).
pub trait Timers: Send + Sync {
    /// Keeps a timer, unless there is one with its id already.
    fn schedule<'a>(&'a self, timer: &'a Timer) -> BoxFuture<'a, Result<(), StoreError>>;

    /// The timer with this id, if it is still waiting: it has not been taken, or was put back.
    fn waiting<'a>(
        &'a self,
        message_id: &'a str,
    ) -> BoxFuture<'a, Result<Option<Timer>, StoreError>>;

    /// The first `limit` timers of any sender, by due time.
    fn upcoming(&self, limit: usize) -> BoxFuture<'_, Result<Vec<Timer>, StoreError>>;

    /// Drops a timer that is still waiting, and says whether there was one.
    fn cancel<'a>(&'a self, message_id: &'a str) -> BoxFuture<'a, Result<bool, StoreError>>;

    /// Takes up to `limit` due timers of these senders, by due time and then in the order in which
    /// they were scheduled, and holds them until `held_until`. It takes none from a lane in which
    /// one is held. The bus calls this about twice a second, so finding nothing must be cheap.
    fn take_due<'a>(
        &'a self,
        senders: &'a [String],
        now: SystemTime,
        held_until: SystemTime,
        limit: usize,
    ) -> BoxFuture<'a, Result<DueTimers, StoreError>>;

    /// Drops timers that were sent.
    fn sent<'a>(&'a self, message_ids: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>>;

    /// Puts back timers that could not be sent: counts the failure, notes why, and holds them
    /// until `held_until`.
    fn put_back<'a>(
        &'a self,
        message_ids: &'a [String],
        error: &'a str,
        held_until: SystemTime,
    ) -> BoxFuture<'a, Result<(), StoreError>>;
}

/// A scheduled message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timer {
    /// The message's id, a GUID.
    pub message_id: String,
    /// The endpoint whose replicas send it.
    pub sender: String,
    /// Its URN.
    pub message_type: String,
    /// Its session key, or else its id. Any text, of any length.
    pub lane: String,
    /// When it is to be sent.
    pub due: SystemTime,
    /// The message and its destination, in a form that only the bus reads.
    pub parcel: String,
    /// How often it was put back.
    pub failures: u32,
    /// Why it was last put back.
    pub error: Option<String>,
}

impl Timer {
    /// A timer in a lane of its own, with no type, that has not been tried.
    pub fn new(message_id: String, sender: String, due: SystemTime, parcel: String) -> Self {
        Self {
            lane: message_id.clone(),
            message_id,
            sender,
            message_type: String::new(),
            due,
            parcel,
            failures: 0,
            error: None,
        }
    }
}

/// The answer to [`Timers::take_due`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DueTimers {
    /// What the caller is to send.
    pub timers: Vec<Timer>,
    /// When the senders' next timer comes due.
    pub next_due: Option<SystemTime>,
    /// The error of one of their timers that was put back and is still there.
    pub error: Option<String>,
}
