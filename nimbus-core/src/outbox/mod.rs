//! The seam between the bus and a service's own database. `nimbus-sqlx` fills it for sqlx.
//!
//! The database keeps two tables for the bus, and never needs to read the texts in them:
//!
//! - The **inbox** has a row for each message that a handler's transaction has dealt with, under
//!   its [`Mark`], with what the handler sent.
//! - The **outbox** has an [`Entry`] for each message that was sent [`Within`](crate::Within)
//!   another transaction, until a relay has passed it on.
//!
//! All times are by the database's clock. The bus cancels any call that takes too long, and repeats
//! any that failed. No error's text may hold a password.

mod lent;
mod rows;

use std::ops::DerefMut;
use std::time::Duration;

pub use lent::{Lent, Loan};
pub use rows::{Backlog, Entry, Handled, Leased, Mark, Settlement};

use crate::{BoxError, BoxFuture, Result};

/// A database in whose transactions handlers run. See [`BusBuilder::outbox`](crate::BusBuilder::outbox).
pub trait Outbox: Tables {
    /// What a handler takes as a [`Lent`]. Dropping it rolls it back.
    type Transaction: DerefMut + Send + 'static;

    /// How many handlers may have a transaction at once.
    fn capacity(&self) -> Capacity;

    /// Begins a transaction and puts the mark in the inbox, unless it is there.
    ///
    /// With `beyond_pool` it must not wait for a connection that another handler has, since that
    /// one waits for this one's reply.
    fn begin<'a>(
        &'a self,
        mark: &'a Mark,
        beyond_pool: bool,
    ) -> BoxFuture<'a, Result<Begun<Self::Transaction>>>;

    /// Writes `handled` in the mark's row, and commits.
    fn commit<'a>(
        &'a self,
        transaction: Self::Transaction,
        mark: &'a Mark,
        handled: &'a Handled,
    ) -> BoxFuture<'a, Result<(), CommitError>>;

    /// Rolls back. An error means that the connection was lost.
    fn rollback(&self, transaction: Self::Transaction) -> BoxFuture<'_, Result<()>>;
}

/// What the bus does with the two tables outside transactions.
///
/// A process may freeze in any of these calls, so none may hold a lock between two round trips.
pub trait Tables: Send + Sync + 'static {
    /// Adds an entry to the outbox.
    fn add<'a>(&'a self, entry: &'a Entry) -> BoxFuture<'a, Result<()>>;

    /// Looks at the outbox without writing. An idle relay does so a few times a second.
    fn backlog(&self) -> BoxFuture<'_, Result<Backlog>>;

    /// Leases the oldest entries of the lanes in which none is leased or held, and gives them
    /// oldest first. Calls from all processes take effect one after another.
    fn take(&self, most: usize, lease: Duration) -> BoxFuture<'_, Result<Vec<Leased>>>;

    /// Ends the leases of entries, by their ids.
    fn settle<'a>(&'a self, entries: &'a [(i64, Settlement)]) -> BoxFuture<'a, Result<()>>;

    /// Clears [`Handled::unsent`] in these rows of the inbox.
    fn mark_sent<'a>(&'a self, marks: &'a [Mark]) -> BoxFuture<'a, Result<()>>;

    /// Gives some of an endpoint's marks that have had an [`unsent`](Handled::unsent) for `age`,
    /// each with that text. A mark's age starts anew when it is given, and the oldest come first.
    fn unsent<'a>(
        &'a self,
        endpoint: &'a str,
        age: Duration,
    ) -> BoxFuture<'a, Result<Vec<(Mark, String)>>>;

    /// Deletes some old rows of the inbox that have nothing unsent, and tells whether more are left.
    fn prune(&self) -> BoxFuture<'_, Result<bool>>;
}

/// A user's own transaction, to which [`Within`](crate::Within) adds entries.
pub trait Enlisted: Send {
    /// The kind of outbox whose relay sends them.
    type Outbox: Outbox;

    /// Adds an entry to the outbox, in this transaction.
    fn add<'a>(&'a mut self, entry: &'a Entry) -> BoxFuture<'a, Result<()>>;
}

/// How many handlers may have a transaction at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capacity {
    /// This many, which leave a connection for everything else.
    Pool(usize),
    /// One, and nothing else can write meanwhile.
    OneWriter,
}

/// What [`Outbox::begin`] found.
#[derive(Debug)]
#[non_exhaustive]
pub enum Begun<T> {
    /// The mark is new, and is now in this transaction.
    Fresh(T),
    /// The mark was committed before, with this.
    Handled(Handled),
    /// Another transaction has the mark, and has not ended. The bus asks again.
    Busy,
}

/// Why [`Outbox::commit`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CommitError {
    /// The database answered that it has not committed.
    #[error("{0}")]
    Refused(BoxError),
    /// It gave no answer, and may have committed.
    #[error("{0}")]
    Unknown(BoxError),
}
