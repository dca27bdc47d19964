//! Transactions on either database. Everything above this module is the same for both.

mod batch;
mod dialect;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
mod value;

use std::time::Duration;

use nimbus_core::{BoxFuture, Result};

pub(crate) use batch::Batch;
pub(crate) use dialect::Dialect;
pub(crate) use value::{Row, Value, values};

use crate::ConnectError;

/// A statement that takes longer has lost its connection without a word.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(120);

/// What to do where there is no store yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// What a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// It sees one moment, and waits for nobody.
    Read,
    /// It sees what others have committed, and its own commit is on disk when it returns.
    Write,
    /// It is about replicas, and never queues behind the others for a connection or a lock.
    Lease,
}

pub(crate) trait Database: Send + Sync {
    /// The URL without its password.
    fn location(&self) -> &str;

    fn dialect(&self) -> Dialect;

    fn begin(&self, access: Access) -> BoxFuture<'_, Result<Transaction>>;

    /// Makes lasting settings for this access, once the database is known to be ours or empty.
    fn adopt(&self, access: Access) -> BoxFuture<'_, Result<()>>;

    fn close(&self) -> BoxFuture<'_, ()>;
}

trait Connection: Send + Sync {
    fn script(&mut self, sql: String) -> BoxFuture<'_, Result<()>>;

    fn fetch(&mut self, sql: String, values: Vec<Value>) -> BoxFuture<'_, Result<Vec<Row>>>;

    fn write<'a>(&'a mut self, batches: &'a [Batch<'a>]) -> BoxFuture<'a, Result<()>>;

    /// Closes the connection when it is dropped, instead of reusing it.
    fn discard(&mut self);
}

/// Connects to the database that a URL names. Errors never repeat the URL: it may hold a password.
pub(crate) async fn connect(
    url: &str,
    if_missing: IfMissing,
) -> Result<Box<dyn Database>, ConnectError> {
    #[cfg(not(feature = "sqlite"))]
    let _ = if_missing;
    let url = url.trim();
    let (scheme, _rest) = url.split_once(':').unwrap_or_default();
    let feature = match scheme.to_ascii_lowercase().as_str() {
        #[cfg(feature = "sqlite")]
        "sqlite" => return Ok(Box::new(sqlite::connect(_rest, if_missing).await?)),
        #[cfg(feature = "postgres")]
        "postgres" | "postgresql" => return Ok(Box::new(postgres::connect(url).await?)),
        #[cfg(not(feature = "sqlite"))]
        "sqlite" => Some("sqlite"),
        #[cfg(not(feature = "postgres"))]
        "postgres" | "postgresql" => Some("postgres"),
        _ => None::<&str>,
    };
    Err(ConnectError::Url(match feature {
        Some(feature) => format!("needs the feature `{feature}` of nimbus-resolver"),
        None => "must look like sqlite://PATH or postgres://USER:PASSWORD@HOST/DATABASE".into(),
    }))
}

/// A transaction. Dropping it rolls it back.
pub(crate) struct Transaction {
    pub(crate) dialect: Dialect,
    connection: Box<dyn Connection>,
    committed: bool,
}

impl Transaction {
    async fn begin(dialect: Dialect, connection: Box<dyn Connection>, sql: &str) -> Result<Self> {
        let mut transaction = Self {
            dialect,
            connection,
            committed: false,
        };
        transaction.script(sql).await?;
        Ok(transaction)
    }

    /// Runs statements that have no parameters.
    pub(crate) async fn script(&mut self, sql: &str) -> Result<()> {
        in_time(self.connection.script(sql.to_owned())).await
    }

    /// Runs one statement. `sql` is never made from a message's or an operator's text.
    pub(crate) async fn fetch(&mut self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        in_time(self.connection.fetch(sql.to_owned(), values)).await
    }

    /// The first column of each row.
    pub(crate) async fn ints(&mut self, sql: &str, values: Vec<Value>) -> Result<Vec<i64>> {
        let rows = self.fetch(sql, values).await?;
        rows.iter().map(|row| row.int(0)).collect()
    }

    /// Whether the store has a table of this name.
    pub(crate) async fn has_table(&mut self, name: &str) -> Result<bool> {
        let tables = self.fetch(self.dialect.tables(), values![]).await?;
        Ok((tables.iter()).any(|row| row.text(0).is_ok_and(|table| table == name)))
    }

    /// Runs the batches that have rows, in few round trips and in any order. None may read or
    /// write a row that another writes.
    pub(crate) async fn write(&mut self, batches: &[Batch<'_>]) -> Result<()> {
        for trip in batch::trips(batches) {
            in_time(self.connection.write(&trip)).await?;
        }
        Ok(())
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        self.script("COMMIT").await?;
        self.committed = true;
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // After an error or a cancellation nothing is known about the connection's state.
        if !self.committed {
            self.connection.discard();
        }
    }
}

async fn in_time<T>(statement: BoxFuture<'_, Result<T>>) -> Result<T> {
    let seconds = STATEMENT_TIMEOUT.as_secs();
    (tokio::time::timeout(STATEMENT_TIMEOUT, statement).await)
        .unwrap_or_else(|_| Err(format!("it did not answer within {seconds} s").into()))
}

/// The driver's error without its wrapping, which says nothing to an operator.
fn plain(error: sqlx::Error) -> nimbus_core::BoxError {
    match error {
        sqlx::Error::Database(error) => error.message().into(),
        sqlx::Error::Io(error) => error.into(),
        sqlx::Error::PoolTimedOut => "no connection to it could be made in time".into(),
        other => other.into(),
    }
}
