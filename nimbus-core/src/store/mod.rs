//! The seam between the bus and its audit trail.
//!
//! A store keeps one record per endpoint and message id, in order of arrival, and is the one
//! authority on sessions, so that order holds across restarts and replicas.
//!
//! - A `Pending` record is **live** while the transport still holds its delivery unacknowledged.
//!   It is **parked** once the store alone holds it; it then runs through [`Store::claim`].
//!   A `Deferred` record is always parked.
//! - Only **ordered** records belong to their session. The others show its key, and nothing more.
//! - A session is **blocked** while it has a record that finished with [`Outcome::blocks`], and
//!   **held** while it is blocked or has a parked record.
//! - A **lane** is a session, or one record that belongs to none.
//!
//! A store may offer more than it must: [`Custody`] and [`Timers`]. Both of Nimbus's own do.

mod change;
#[cfg(feature = "conformance")]
pub mod conformance;
mod construct;
mod custody;
pub(crate) mod ledger;
mod memory;
mod record;
mod status;
mod timers;
pub(crate) mod unfinished;

use std::collections::HashSet;
use std::time::SystemTime;

pub use change::{Admission, Arrival, Change, Claim, Claimed, Outcome, Wait};
pub use custody::{Claims, Custody, Outlook, Owner, Replica};
pub use memory::MemoryStore;
pub use record::{
    Action, ActionKind, Attempt, Handoff, HandoffEnd, Query, Record, Status, Summary,
};
pub use status::UnknownStatus;
pub use timers::{DueTimers, Timer, Timers};

use crate::catalog::Catalog;
use crate::{BoxError, BoxFuture};

/// Keeps every message's status and history, and the messages that wait for an operator.
///
/// A store never reads a clock for these methods: each is given the time.
pub trait Store: Send + Sync + 'static {
    /// Whether records outlive the process.
    fn is_durable(&self) -> bool;

    /// Notes the catalog of a process that is starting, for the console. It replaces what was
    /// noted for the same `endpoints`, which are those that the process hosts or sends as.
    fn register<'a>(
        &'a self,
        endpoints: &'a [String],
        catalog: &'a Catalog,
    ) -> BoxFuture<'a, Result<(), StoreError>>;

    /// Applies the changes of one endpoint in order, all or none, and gives one answer per
    /// [`Change::Admit`].
    ///
    /// After an error the bus repeats the same call, which may in fact have been committed:
    /// repeating it must not add a second record or a second copy of an attempt.
    fn apply<'a>(
        &'a self,
        endpoint: &'a str,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Admission>, StoreError>>;

    /// Renews the leases that the caller holds, and leases parked `Pending` records to it, in order
    /// of arrival.
    ///
    /// It takes nothing from a session in which any record has an unexpired lease, whoever holds
    /// it, and at most [`Claim::PER_SESSION`] records from one session: always its earliest.
    /// The bus calls this several times a second, so finding nothing must be cheap.
    fn claim<'a>(
        &'a self,
        endpoint: &'a str,
        claim: &'a Claim,
    ) -> BoxFuture<'a, Result<Vec<Claimed>, StoreError>>;

    /// Resubmits or skips one record and adds the action to its history. It gives `false`, and
    /// changes nothing, where the record is missing or its status does not allow the action, so
    /// that a repeated request acts once.
    ///
    /// - Resubmit takes a `Failed`, `DeadLettered` or `Unsupported` record, and makes it parked and
    ///   `Pending` at its original place in the order.
    /// - Skip takes those and a `Deferred` record, and makes it `Skipped`.
    ///
    /// Where that unblocks a session, its `Deferred` records become `Pending`.
    fn act<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
        action: &'a Action,
    ) -> BoxFuture<'a, Result<bool, StoreError>>;

    /// One page of the records that match, newest first.
    fn find<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Vec<Summary>, StoreError>>;

    /// One record, whole.
    fn record<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
    ) -> BoxFuture<'a, Result<Option<Record>, StoreError>>;

    /// Drops completed history that is past the store's retention. The bus calls it now and then.
    /// Unresolved records are never dropped.
    fn prune(&self, now: SystemTime) -> BoxFuture<'_, Result<(), StoreError>>;

    /// How many sessions of an endpoint are blocked, for a metric. By default it reads every
    /// failure through [`find`](Self::find).
    fn count_blocked_sessions<'a>(
        &'a self,
        endpoint: &'a str,
    ) -> BoxFuture<'a, Result<u64, StoreError>> {
        Box::pin(async move {
            let mut sessions = HashSet::new();
            for status in [Status::Failed, Status::DeadLettered, Status::Unsupported] {
                let mut query = Query {
                    endpoint: Some(endpoint.to_owned()),
                    status: Some(status),
                    limit: Some(1000),
                    ..Query::default()
                };
                while let page @ [.., last] = &self.find(&query).await?[..] {
                    query.before = Some(last.sequence);
                    let blockers = page.iter().filter(|each| each.blocks_session);
                    sessions.extend(blockers.map(|each| each.session.clone()));
                }
            }
            Ok(sessions.len() as u64)
        })
    }

    /// Its ability to fence replicas and to hold messages that wait, which handoffs and
    /// [`Retry::then_later`](crate::Retry::then_later) need. The bus asks once it has registered,
    /// and then calls it in place of [`apply`](Self::apply) and [`claim`](Self::claim).
    fn custody(&self) -> Option<&dyn Custody> {
        None
    }

    /// Its ability to keep scheduled messages. The bus asks once it has registered.
    fn timers(&self) -> Option<&dyn Timers> {
        None
    }
}

/// Why a store could not do something. The bus waits and tries again, so no message's content may
/// cause one. No text holds a password.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct StoreError(BoxError);

impl StoreError {
    /// Wraps a cause or a message.
    pub fn new(cause: impl Into<BoxError>) -> Self {
        Self(cause.into())
    }
}
