//! What differs between the databases. Everything above this module is the same for both.

use std::borrow::Cow;
use std::time::Duration;

use nimbus_core::BoxFuture;
use sha2::{Digest, Sha256};

/// A database that has an outbox: `sqlx::Postgres` or `sqlx::Sqlite`.
#[diagnostic::on_unimplemented(
    message = "nimbus-sqlx has no outbox for `{Self}`",
    note = "it has one for `Postgres` and for `Sqlite`, each behind the feature of that name"
)]
pub trait Database: Driver {}

/// Nothing outside this crate can name it.
pub trait Driver: sqlx::Database {
    const HAS_ONE_WRITER: bool;
    /// The type of an indexed text.
    const KEY: &str;
    /// A primary key that counts up, and never gives a number twice.
    const SERIAL: &str;
    /// Milliseconds since 1970.
    const NOW: &str;
    /// After a column: it is among the texts of the JSON array `$2`.
    const IN_TEXTS: &str;
    /// The same for numbers.
    const IN_IDS: &str;
    /// Gives a row if the tables exist.
    const FIND_TABLES: &str;
    /// Begins a handler's transaction, with none but the user's settings.
    const BEGIN_HANDLER: &str;
    /// Begins the only transaction that migrates.
    const BEGIN_MIGRATION: &str;
    /// Inserts the mark `$1`, `$2` without waiting. Gives a row with 1 if it did, with 0 if another
    /// transaction has the mark, and none if the mark was committed.
    const INSERT_MARK: &str;
    /// Starts the script that leases entries, and makes it wait for its like. It may give the row 0.
    const BEGIN_LEASE: &str;

    fn fetch<'a>(
        connection: &'a mut Self::Connection,
        sql: String,
        values: &'a [Value<'a>],
    ) -> BoxFuture<'a, sqlx::Result<Vec<Self::Row>>>;

    fn script(
        connection: &mut Self::Connection,
        sql: String,
    ) -> BoxFuture<'_, sqlx::Result<Vec<Self::Row>>>;

    fn int(row: &Self::Row, column: usize) -> sqlx::Result<i64>;

    fn text(row: &Self::Row, column: usize) -> sqlx::Result<Option<String>>;
}

/// A statement's parameter.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Int(i64),
    Text(&'a str),
    MaybeText(Option<&'a str>),
}

/// The methods, whose code is the same and whose types are not.
macro_rules! methods {
    () => {
        fn fetch<'a>(
            connection: &'a mut Self::Connection,
            sql: String,
            values: &'a [Value<'a>],
        ) -> BoxFuture<'a, sqlx::Result<Vec<Self::Row>>> {
            let query = sqlx::query(sqlx::AssertSqlSafe(sql));
            let query = values.iter().fold(query, |query, value| match *value {
                Value::Int(number) => query.bind(number),
                Value::Text(text) => query.bind(text),
                Value::MaybeText(text) => query.bind(text),
            });
            Box::pin(query.fetch_all(connection))
        }

        fn script(
            connection: &mut Self::Connection,
            sql: String,
        ) -> BoxFuture<'_, sqlx::Result<Vec<Self::Row>>> {
            sqlx::Executor::fetch_all(connection, sqlx::raw_sql(sqlx::AssertSqlSafe(sql)))
        }

        fn int(row: &Self::Row, column: usize) -> sqlx::Result<i64> {
            sqlx::Row::try_get(row, column)
        }

        fn text(row: &Self::Row, column: usize) -> sqlx::Result<Option<String>> {
            sqlx::Row::try_get(row, column)
        }
    };
}

#[cfg(feature = "postgres")]
impl Database for sqlx::Postgres {}

// The advisory locks with two numbers have "nimb" in ASCII as their first.
#[cfg(feature = "postgres")]
impl Driver for sqlx::Postgres {
    const HAS_ONE_WRITER: bool = false;
    const KEY: &str = "TEXT COLLATE \"C\"";
    const SERIAL: &str = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY";
    const NOW: &str = "(extract(epoch FROM statement_timestamp()) * 1000)::bigint";
    const IN_TEXTS: &str = "= ANY(ARRAY(SELECT json_array_elements_text($2::json)))";
    const IN_IDS: &str = "= ANY(ARRAY(SELECT json_array_elements_text($2::json)::bigint))";
    // Not `to_regclass`, whose cache may be older than the lock that a migration waited for.
    const FIND_TABLES: &str = "
        SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relname = 'nimbus_outbox_version' AND n.nspname = ANY(current_schemas(false))";
    const BEGIN_HANDLER: &str = "BEGIN";
    const BEGIN_MIGRATION: &str =
        "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(1852403042, 1)";
    // The insert alone would wait for a frozen process, and keep a connection while it did.
    const INSERT_MARK: &str = "
        WITH turn AS (SELECT pg_try_advisory_xact_lock(hashtextextended($1 || ' ' || $2, 0)) AS is_ours),
        inserted AS (
            INSERT INTO nimbus_inbox (endpoint, mark) SELECT $1, $2 FROM turn WHERE is_ours
            ON CONFLICT DO NOTHING RETURNING 1
        )
        SELECT (SELECT count(*) FROM inserted) FROM turn
        WHERE NOT is_ours OR EXISTS (SELECT FROM inserted)";
    // A lease that a crash loses costs only copies, so no message waits for it to reach the disk.
    const BEGIN_LEASE: &str = "
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SET LOCAL synchronous_commit = off;
        SELECT 0::bigint FROM pg_advisory_xact_lock(1852403042, 2);";

    methods!();
}

#[cfg(feature = "sqlite")]
impl Database for sqlx::Sqlite {}

#[cfg(feature = "sqlite")]
impl Driver for sqlx::Sqlite {
    const HAS_ONE_WRITER: bool = true;
    const KEY: &str = "TEXT";
    const SERIAL: &str = "INTEGER PRIMARY KEY AUTOINCREMENT";
    const NOW: &str = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)";
    const IN_TEXTS: &str = "IN (SELECT value FROM json_each($2))";
    const IN_IDS: &str = Self::IN_TEXTS;
    const FIND_TABLES: &str = "SELECT 1 FROM sqlite_schema WHERE name = 'nimbus_outbox_version'";
    const BEGIN_HANDLER: &str = "BEGIN IMMEDIATE";
    const BEGIN_MIGRATION: &str = "BEGIN IMMEDIATE";
    const INSERT_MARK: &str = "
        INSERT INTO nimbus_inbox (endpoint, mark) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1";
    const BEGIN_LEASE: &str = "";

    methods!();
}

/// A connection. In its SQL, `{now}` is the database's clock; no text of a user's ever goes there.
pub(crate) struct Session<'c, DB: Driver>(pub(crate) &'c mut DB::Connection);

pub(crate) struct Row<DB: Driver>(DB::Row);

impl<DB: Driver> Session<'_, DB> {
    pub(crate) async fn fetch(
        &mut self,
        sql: &str,
        values: &[Value<'_>],
    ) -> sqlx::Result<Vec<Row<DB>>> {
        let rows = DB::fetch(self.0, sql.replace("{now}", DB::NOW), values).await?;
        Ok(rows.into_iter().map(Row).collect())
    }

    pub(crate) async fn one(&mut self, sql: &str, values: &[Value<'_>]) -> sqlx::Result<Row<DB>> {
        let row = self.fetch(sql, values).await?.pop();
        row.ok_or(sqlx::Error::RowNotFound)
    }

    /// Runs statements without parameters, in one round trip and without preparing them.
    pub(crate) async fn script(&mut self, sql: &str) -> sqlx::Result<Vec<Row<DB>>> {
        let rows = DB::script(self.0, sql.replace("{now}", DB::NOW)).await?;
        Ok(rows.into_iter().map(Row).collect())
    }
}

impl<DB: Driver> Row<DB> {
    pub(crate) fn int(&self, column: usize) -> sqlx::Result<i64> {
        DB::int(&self.0, column)
    }

    pub(crate) fn maybe_text(&self, column: usize) -> sqlx::Result<Option<String>> {
        DB::text(&self.0, column)
    }

    pub(crate) fn text(&self, column: usize) -> sqlx::Result<String> {
        self.maybe_text(column).map(Option::unwrap_or_default)
    }
}

/// A text as it can be indexed: PostgreSQL takes neither a long one nor a NUL. A key is its own key.
pub(crate) fn key(text: &str) -> Cow<'_, str> {
    if text.len() <= 1024 && !text.contains('\0') {
        return text.into();
    }
    let digest = Sha256::digest(text);
    let digits = digest.iter().map(|byte| format!("{byte:02x}"));
    format!("sha256:{}", String::from_iter(digits)).into()
}

/// A text that is only for reading, as it can be stored.
pub(crate) fn note(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Short enough to be added to the time.
pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().min(1 << 60) as i64
}
