//! PostgreSQL: the store is the schema `nimbus`, and rows travel as one array per column.

mod connect;
mod trust;
mod tunnel;

use nimbus_core::{BoxFuture, Result};
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgArguments;
use sqlx::{Arguments, AssertSqlSafe, PgPool, Postgres};

pub(super) use connect::connect;

use super::{Access, Batch, Connection, Database, Dialect, Row, Transaction, Value, plain};

/// Set in each transaction, not on the connection, which a pooler may share.
///
/// Every query here is written for one index. A store grows from nothing faster than its
/// statistics follow, so the planner is kept from the scans that suit an empty table. The timeout
/// frees the locks of a process that vanished in the middle of a transaction.
const SETTINGS: &str = "
    SET LOCAL search_path = nimbus;
    SET LOCAL enable_seqscan = off;
    SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_hashjoin = off;
    SET LOCAL enable_mergejoin = off;
    SET LOCAL jit = off;
    SET LOCAL max_parallel_workers_per_gather = 0;
    SET LOCAL plan_cache_mode = force_custom_plan;
    SET LOCAL idle_in_transaction_session_timeout = '20s';";

/// Any stronger setting, such as `remote_apply`, stays.
const DURABLE: &str = "SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Server {
    location: String,
    pool: PgPool,
    /// For [`Access::Lease`].
    leases: PgPool,
    _tunnel: Option<tunnel::Tunnel>,
}

impl Database for Server {
    fn location(&self) -> &str {
        &self.location
    }

    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn begin(&self, access: Access) -> BoxFuture<'_, Result<Transaction>> {
        Box::pin(async move {
            let sql = match access {
                Access::Read => {
                    format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {SETTINGS}")
                }
                Access::Write | Access::Lease => {
                    format!("BEGIN ISOLATION LEVEL READ COMMITTED; {SETTINGS} {DURABLE}")
                }
            };
            let pool = match access {
                Access::Read | Access::Write => &self.pool,
                Access::Lease => &self.leases,
            };
            let connection = pool.acquire().await.map_err(plain)?;
            Transaction::begin(Dialect::Postgres, Box::new(connection), &sql).await
        })
    }

    fn adopt(&self, _: Access) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.leases.close().await;
            self.pool.close().await;
        })
    }
}

impl Connection for PoolConnection<Postgres> {
    fn script(&mut self, sql: String) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let done = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut **self);
            done.await.map(drop).map_err(plain)
        })
    }

    fn fetch(&mut self, sql: String, values: Vec<Value>) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async move {
            let mut arguments = PgArguments::default();
            for value in values {
                match value {
                    Value::Int(number) => arguments.add(number),
                    Value::Text(text) => arguments.add(text),
                    Value::Blob(bytes) => arguments.add(bytes.as_deref()),
                    Value::Ints(list) => arguments.add(list),
                    Value::Texts(list) => arguments.add(list),
                }?;
            }
            let query = sqlx::query_with(AssertSqlSafe(sql), arguments);
            let rows = query.fetch_all(&mut **self).await.map_err(plain)?;
            Ok(rows.into_iter().map(|row| Box::new(row) as Row).collect())
        })
    }

    fn write<'a>(&'a mut self, batches: &'a [Batch<'a>]) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let (mut arguments, mut parts) = (PgArguments::default(), Vec::new());
            for (number, batch) in batches.iter().enumerate() {
                let mut arrays = Vec::new();
                for column in 0..batch.rows.first().map_or(0, Vec::len) {
                    add_column(&mut arguments, batch.rows.iter().map(|row| &row[column]))?;
                    arrays.push(format!("${}", arguments.len()));
                }
                let (columns, arrays) = (batch.columns, arrays.join(","));
                let rows = format!("WITH batch({columns}) AS (SELECT * FROM unnest({arrays}))");
                parts.push(format!("part{number} AS ({rows} {})", batch.statement));
            }
            // A part that writes is run though nothing reads it.
            let sql = format!("WITH {} SELECT", parts.join(", "));
            let done = sqlx::query_with(AssertSqlSafe(sql), arguments).execute(&mut **self);
            done.await.map(drop).map_err(plain)
        })
    }

    fn discard(&mut self) {
        self.close_on_drop();
    }
}

fn add_column<'a>(
    arguments: &mut PgArguments,
    column: impl Iterator<Item = &'a Value>,
) -> Result<()> {
    let (mut ints, mut texts, mut blobs) = (Vec::new(), Vec::new(), Vec::new());
    for value in column {
        match value {
            Value::Int(number) => ints.push(*number),
            Value::Text(text) => texts.push(text.as_deref()),
            Value::Blob(bytes) => blobs.push(bytes.as_deref()),
            Value::Ints(_) | Value::Texts(_) => return Err("a row cannot hold a list".into()),
        }
    }
    match (ints.len(), texts.len(), blobs.len()) {
        (_, 0, 0) => arguments.add(ints),
        (0, _, 0) => arguments.add(texts),
        (0, 0, _) => arguments.add(blobs),
        _ => Err("a column cannot mix types".into()),
    }
}
