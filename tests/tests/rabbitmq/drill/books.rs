//! The database of the worker's transactional handlers, which is the only witness of what they did.

#[path = "../../../src/bin/rabbit-worker/book_contracts.rs"]
#[allow(unreachable_pub)]
mod contracts;

use std::sync::Arc;

use contracts::BookEntry;
use nimbus_core::{BusBuilder, SendOptions};
use nimbus_sqlx::{Outbox, Transactional};
use sqlx::{AssertSqlSafe, PgPool, Postgres, Transaction};

use super::*;

/// The trigger lets a test hold the commits of the entries with one number.
const TABLES: &str = "
    CREATE TABLE entries (id BIGSERIAL, account INT, number INT);
    CREATE TABLE follow_ups (id BIGSERIAL, account INT, number INT);
    CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_advisory_xact_lock_shared(0, NEW.number); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON entries
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pass()";

/// How long a frozen replica keeps its transactions.
const IDLE_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct Books {
    pub cluster: Arc<Cluster>,
    pub url: String,
    pool: PgPool,
    /// It has stopped, so what it adds to the outbox is left to the replicas' relays.
    clerk: Bus,
}

/// Keeps some commits waiting inside the database, where they outlive their clients.
pub struct Hold(Transaction<'static, Postgres>);

impl Books {
    pub async fn open(cluster: Arc<Cluster>, url: String, bus: BusBuilder) -> Self {
        let timeout = format!(
            "ALTER ROLE nimbus SET idle_in_transaction_session_timeout = {}",
            IDLE_TIMEOUT.as_millis()
        );
        cluster.sql(&url, &format!("{TABLES}; {timeout}"));
        let pool = PgPool::connect(&url).await.unwrap();
        let outbox = Outbox::open(pool.clone()).await.unwrap();
        let clerk = bus.outbox(outbox);
        let clerk = clerk.send_only::<Teller>().start().await.unwrap();
        clerk.shutdown().await.unwrap();
        Self {
            cluster,
            url,
            pool,
            clerk,
        }
    }

    /// One account in five goes through the outbox.
    pub async fn send(&self, teller: &Bus, account: u32, number: u32) {
        let entry = || BookEntry {
            account,
            number,
            // Some are slow, so that a fault finds transactions that are open.
            sleeps_millis: if account.is_multiple_of(4) { 20 } else { 0 },
        };
        if !account.is_multiple_of(5) {
            return teller.send(entry()).await.unwrap();
        }
        // A commit that was cut off is made again, so the id must stay the same.
        let id = format!("{account:08}-0000-4000-8000-{number:012}");
        let commit = async || -> nimbus_core::Result<()> {
            let (mut tx, options) = (self.pool.begin().await?, SendOptions::new().message_id(&id));
            let mut within = self.clerk.within(&mut tx);
            within.send_with(entry(), options).await?;
            drop(within);
            Ok(tx.commit().await?)
        };
        let began = std::time::Instant::now();
        while let Err(error) = commit().await {
            assert!(began.elapsed() < 5 * PATIENCE, "{error}");
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// Holds the commits of the entries with this number.
    pub async fn hold(&self, number: u32) -> Hold {
        let mut tx = self.pool.begin().await.unwrap();
        let sql = format!(
            "SET LOCAL idle_in_transaction_session_timeout = 0;
             SELECT pg_advisory_xact_lock(0, {number})"
        );
        let lock = sqlx::raw_sql(AssertSqlSafe(sql));
        lock.execute(&mut *tx).await.unwrap();
        Hold(tx)
    }

    /// A process whose commit is held, once there is one.
    pub async fn committer(&self, journal: &Journal) -> u32 {
        let sql = "
            SELECT coalesce(max(application_name::bigint), 0) FROM pg_stat_activity
            WHERE wait_event = 'advisory' AND query = 'COMMIT'";
        let mut process = 0;
        let found = async || {
            process = self.number(sql).await;
            process > 0
        };
        journal.until("a commit is held", found).await;
        process
    }

    /// Waits for as long as there is progress.
    pub async fn until_rows(&self, journal: &Journal, stream: Stream, count: u32) {
        let sql = format!("SELECT count(*) FROM {}", table(stream));
        let mut rows = self.number(&sql).await;
        while rows < count {
            let (before, what) = (rows, format!("{stream:?} go on from {rows} to {count}"));
            let has_grown = async || {
                // Counting is slow, and takes from the replicas.
                tokio::time::sleep(Duration::from_micros(3 * u64::from(rows))).await;
                rows = self.number(&sql).await;
                rows > before
            };
            journal.until(&what, has_grown).await;
        }
    }

    pub async fn is_relayed(&self) -> bool {
        self.number("SELECT count(*) FROM nimbus_outbox").await == 0
    }

    /// Each account's rows must have the numbers from 0, in the order of their inserts.
    pub async fn assert_once_and_in_order(&self, count: u32) {
        for table in [Stream::Entries, Stream::FollowUps].map(table) {
            let sql = format!(
                "SELECT DISTINCT ON (account) format('account %s has %s for %s', account, number, due)
                 FROM (SELECT *, rank() OVER (PARTITION BY account ORDER BY id) - 1 AS due
                       FROM {table}) AS rows
                 WHERE number <> due ORDER BY account, id"
            );
            assert_eq!(self.cluster.sql(&self.url, &sql), "", "in {table}");
            let rows = self.number(&format!("SELECT count(*) FROM {table}")).await;
            assert_eq!(rows, count, "in {table}");
        }
    }

    async fn number(&self, sql: &str) -> u32 {
        let query = sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql.to_owned()));
        query.fetch_one(&self.pool).await.unwrap() as u32
    }
}

impl Hold {
    pub async fn release(self) {
        self.0.rollback().await.unwrap();
    }
}

fn table(stream: Stream) -> &'static str {
    match stream {
        Stream::Entries => "entries",
        _ => "follow_ups",
    }
}
