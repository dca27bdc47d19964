//! SQLite: one writer at a time, and readers that never wait for it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use nimbus_core::{BoxFuture, Result};
use percent_encoding::percent_decode_str;
use sqlx::pool::PoolConnection;
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{Arguments, AssertSqlSafe, ConnectOptions, Connection as _, Sqlite, SqlitePool};

use super::{
    Access, Batch, Connection, Database, Dialect, IfMissing, Row, Transaction, Value, plain,
};
use crate::ConnectError;

/// How long to wait for another writer.
const PATIENCE: Duration = Duration::from_secs(30);
const SQLITE_BUSY: &str = "5";

pub(super) struct File {
    location: String,
    /// One connection, so that this process's writers queue instead of polling the file's lock.
    writer: SqlitePool,
    readers: SqlitePool,
    /// A second file, beside the first: a long write there must not keep a lease from its renewal.
    leases: SqlitePool,
}

/// Opens the file that the text after `sqlite:` names.
pub(super) async fn connect(rest: &str, if_missing: IfMissing) -> Result<File, ConnectError> {
    let path = path_of(rest).map_err(|problem| ConnectError::Url(problem.into()))?;
    let location = format!("sqlite://{}", path.display());
    let failed = |cause| ConnectError::Database {
        location: location.clone(),
        cause,
    };
    // Connections that are made later must find the same file, wherever the process is by then.
    let path = std::path::absolute(path).map_err(|error| failed(error.into()))?;
    if if_missing == IfMissing::Fail && matches!(path.try_exists(), Ok(false)) {
        return Err(ConnectError::Missing { location });
    }
    if path.is_dir() {
        return Err(failed("it is a folder, not a file".into()));
    }
    if let Some(folder) = path.parent()
        && matches!(folder.try_exists(), Ok(false))
    {
        let folder = folder.display();
        return Err(failed(format!("the folder {folder} does not exist").into()));
    }
    let options = SqliteConnectOptions::new()
        .filename(&path)
        .busy_timeout(PATIENCE)
        .synchronous(SqliteSynchronous::Full)
        .pragma("fullfsync", "ON")
        .pragma("cache_size", "-32768")
        // Else each statement that writes many rows keeps its undo log in a file.
        .pragma("temp_store", "MEMORY")
        .pragma("wal_autocheckpoint", "8192")
        .pragma("journal_size_limit", "67108864")
        .statement_cache_capacity(256)
        .row_buffer_size(512)
        .disable_statement_logging();
    let first = (options.clone()).create_if_missing(if_missing == IfMissing::Create);
    let first = first.connect().await.map_err(|e| failed(plain(e)))?;
    first.close().await.map_err(|e| failed(plain(e)))?;
    let mut side_file = path.into_os_string();
    side_file.push("-replicas");
    let leases = (options.clone().filename(side_file))
        .create_if_missing(true)
        .synchronous(SqliteSynchronous::Normal)
        .pragma("wal_autocheckpoint", "64");
    let pool = |size, options: &SqliteConnectOptions| {
        SqlitePoolOptions::new()
            .max_connections(size)
            .acquire_timeout(PATIENCE)
            .test_before_acquire(false)
            .connect_lazy_with(options.clone())
    };
    Ok(File {
        location,
        writer: pool(1, &options),
        readers: pool(4, &options),
        leases: pool(1, &leases),
    })
}

fn path_of(rest: &str) -> Result<PathBuf, &'static str> {
    let rest = rest.strip_prefix("//").unwrap_or(rest);
    let (path, options) = rest.split_once('?').unwrap_or((rest, ""));
    if path == ":memory:" || options.contains("mode=memory") {
        return Err("names a database in memory, which would keep nothing: name a file");
    }
    // Other programs need `mode=rwc` to create the file, so a shared URL may well have it.
    if !matches!(options, "" | "mode=rw" | "mode=rwc") {
        return Err("has options, and sqlite://PATH takes none: write a `?` in the path as %3F");
    }
    match percent_decode_str(path).decode_utf8() {
        Ok(path) if !path.is_empty() => Ok(PathBuf::from(&*path)),
        Ok(_) => Err("names no file: write sqlite://PATH"),
        Err(_) => Err("has a %-escape that is not UTF-8: write a `%` in the path as %25"),
    }
}

impl File {
    fn pool(&self, access: Access) -> &SqlitePool {
        match access {
            Access::Read => &self.readers,
            Access::Write => &self.writer,
            Access::Lease => &self.leases,
        }
    }
}

impl Database for File {
    fn location(&self) -> &str {
        &self.location
    }

    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn begin(&self, access: Access) -> BoxFuture<'_, Result<Transaction>> {
        Box::pin(async move {
            let sql = match access {
                Access::Read => "BEGIN",
                Access::Write | Access::Lease => "BEGIN IMMEDIATE",
            };
            let connection = self.pool(access).acquire().await.map_err(plain)?;
            Transaction::begin(Dialect::Sqlite, Box::new(connection), sql).await
        })
    }

    fn adopt(&self, access: Access) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            // SQLite does not wait for the lock that this needs.
            let deadline = Instant::now() + PATIENCE;
            loop {
                let switch = sqlx::raw_sql("PRAGMA journal_mode = WAL");
                match switch.execute(self.pool(access)).await {
                    Err(sqlx::Error::Database(error))
                        if error.code().as_deref() == Some(SQLITE_BUSY)
                            && Instant::now() < deadline =>
                    {
                        tokio::time::sleep(Duration::from_millis(20)).await;
                    }
                    outcome => return outcome.map(drop).map_err(plain),
                }
            }
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.leases.close().await;
            self.readers.close().await;
            self.writer.close().await;
        })
    }
}

impl Connection for PoolConnection<Sqlite> {
    fn script(&mut self, sql: String) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let done = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut **self);
            done.await.map(drop).map_err(plain)
        })
    }

    fn fetch(&mut self, sql: String, values: Vec<Value>) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async move {
            let query = sqlx::query_with(AssertSqlSafe(sql), arguments(&values)?);
            let rows = query.fetch_all(&mut **self).await.map_err(plain)?;
            Ok(rows.into_iter().map(|row| Box::new(row) as Row).collect())
        })
    }

    fn write<'a>(&'a mut self, batches: &'a [Batch<'a>]) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for batch in batches {
                let (columns, mut rows, statement) = (batch.columns, batch.rows, batch.statement);
                while let Some(first) = rows.first() {
                    // Powers of two, so that a few prepared statements serve every size of batch.
                    let (chunk, rest) = rows.split_at(1 << rows.len().min(128).ilog2());
                    let row = format!("({})", vec!["?"; first.len()].join(","));
                    let table = vec![row.as_str(); chunk.len()].join(",");
                    let sql = format!("WITH batch({columns}) AS (VALUES {table}) {statement}");
                    let query =
                        sqlx::query_with(AssertSqlSafe(sql), arguments(chunk.iter().flatten())?);
                    query.execute(&mut **self).await.map_err(plain)?;
                    rows = rest;
                }
            }
            Ok(())
        })
    }

    fn discard(&mut self) {
        self.close_on_drop();
    }
}

fn arguments<'a>(values: impl IntoIterator<Item = &'a Value>) -> Result<SqliteArguments> {
    let mut arguments = SqliteArguments::default();
    for value in values {
        match value {
            Value::Int(number) => arguments.add(*number),
            Value::Text(text) => arguments.add(text.as_deref()),
            Value::Blob(bytes) => arguments.add(bytes.as_deref()),
            Value::Ints(list) => arguments.add(serde_json::to_string(list)?),
            Value::Texts(list) => arguments.add(serde_json::to_string(list)?),
        }?;
    }
    Ok(arguments)
}
