//! Handlers whose writes and sends commit together, in the service's own PostgreSQL or SQLite.
//!
//! Give the bus an [`Outbox`] on your pool. A handler then takes a [`Tx`], and other code sends
//! [`within`](Transactional::within) a transaction of its own.
//!
//! | Feature | Gives |
//! |---|---|
//! | `postgres` (default) | `Outbox<Postgres>` |
//! | `sqlite` (default) | `Outbox<Sqlite>` |
#![cfg_attr(not(any(feature = "postgres", feature = "sqlite")), allow(unused))]

mod driver;
mod error;
mod operate;
mod schema;
mod tables;
mod transactions;
mod within;

use std::fmt;
use std::time::Duration;

use nimbus_core::outbox::Lent;
use sqlx::{Pool, Transaction};

pub use driver::Database;
pub use error::Error;
pub use operate::Waiting;
pub use within::{InTransaction, Transactional};

/// The most requests that run beyond the pool, each for a handler that waits for its reply.
const SPARE_CONNECTIONS: u32 = 8;

/// A handler argument: the transaction in which its writes, what it sends, its reply and "this
/// message was handled" commit together, once it returns `Ok`. Run queries on `&mut *tx`.
///
/// To call such a handler from a unit test, make one with [`Tx::new`](Lent::new).
pub type Tx<DB> = Lent<Transaction<'static, DB>>;

/// The bus's tables in a service's own database, for
/// [`BusBuilder::outbox`](nimbus_core::BusBuilder::outbox). Clones are cheap.
///
/// The tables' names start with `nimbus_`. On PostgreSQL they follow the pool's search path.
pub struct Outbox<DB: Database> {
    pool: Pool<DB>,
    /// Like `pool`, and empty except where waiting for that would never end.
    spare: Pool<DB>,
    keep_for: Duration,
}

impl<DB: Database> Outbox<DB> {
    /// Creates the tables, or brings them up to date, if they need it.
    pub async fn open(pool: Pool<DB>) -> Result<Self, Error> {
        schema::migrate(&pool).await?;
        Ok(Self::on(pool))
    }

    /// Only checks the tables, for a team whose own migrations run the [`schema`](Self::schema).
    pub async fn open_existing(pool: Pool<DB>) -> Result<Self, Error> {
        schema::check(&pool).await?;
        Ok(Self::on(pool))
    }

    /// The SQL that creates the tables.
    pub fn schema() -> String {
        schema::script::<DB>(0)
    }

    /// How long the inbox remembers a handled message: 7 days by default. A copy that comes later
    /// than that, and that the store has forgotten too, runs again.
    #[must_use]
    pub fn keep_for(mut self, duration: Duration) -> Self {
        self.keep_for = duration;
        self
    }

    fn on(pool: Pool<DB>) -> Self {
        let spare = (pool.options().clone())
            .min_connections(0)
            .max_connections(SPARE_CONNECTIONS)
            .idle_timeout(Duration::from_secs(10))
            .connect_lazy_with((*pool.connect_options()).clone());
        Self {
            pool,
            spare,
            keep_for: Duration::from_secs(7 * 24 * 60 * 60),
        }
    }
}

impl<DB: Database> Clone for Outbox<DB> {
    fn clone(&self) -> Self {
        Self {
            pool: self.pool.clone(),
            spare: self.spare.clone(),
            keep_for: self.keep_for,
        }
    }
}

impl<DB: Database> fmt::Debug for Outbox<DB> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Outbox")
            .field("database", &DB::NAME)
            .field("keep_for", &self.keep_for)
            .finish_non_exhaustive()
    }
}
