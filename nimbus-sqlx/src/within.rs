//! Sending in a transaction that the user began.

use nimbus_core::outbox::{Enlisted, Entry};
use nimbus_core::{BoxFuture, Bus, Result, Within};
use sqlx::Transaction;

use crate::driver::{Database, Session};
use crate::{Outbox, Tx, tables};

/// Gives a [`Bus`] the method [`within`](Self::within).
pub trait Transactional {
    /// Sends in `transaction`: the messages leave once it has committed, and never if it does not.
    ///
    /// The transaction must be in the database of the bus's [`Outbox`].
    fn within<'a, T: InTransaction>(&'a self, transaction: &'a mut T) -> Within<'a>;
}

impl Transactional for Bus {
    fn within<'a, T: InTransaction>(&'a self, transaction: &'a mut T) -> Within<'a> {
        Within::new(self, Session::<T::Database>(transaction.connection()))
    }
}

impl<DB: Database> Enlisted for Session<'_, DB> {
    type Outbox = Outbox<DB>;

    fn add<'a>(&'a mut self, entry: &'a Entry) -> BoxFuture<'a, Result<()>> {
        Box::pin(tables::add(Session::<DB>(self.0), entry))
    }
}

/// A transaction, or the connection on which one is open.
#[diagnostic::on_unimplemented(
    message = "the bus cannot send within a `{Self}`",
    label = "not a transaction",
    note = "begin one with `let mut tx = pool.begin().await?`, and write `bus.within(&mut tx)`"
)]
pub trait InTransaction {
    /// Its database.
    type Database: Database;

    /// Its connection.
    fn connection(&mut self) -> &mut <Self::Database as sqlx::Database>::Connection;
}

impl<DB: Database> InTransaction for Transaction<'_, DB> {
    type Database = DB;

    fn connection(&mut self) -> &mut DB::Connection {
        self
    }
}

impl<DB: Database> InTransaction for Tx<DB> {
    type Database = DB;

    fn connection(&mut self) -> &mut DB::Connection {
        self
    }
}

#[cfg(feature = "postgres")]
impl InTransaction for sqlx::PgConnection {
    type Database = sqlx::Postgres;

    fn connection(&mut self) -> &mut Self {
        self
    }
}

#[cfg(feature = "sqlite")]
impl InTransaction for sqlx::SqliteConnection {
    type Database = sqlx::Sqlite;

    fn connection(&mut self) -> &mut Self {
        self
    }
}
