//! The locks that writers take.

use std::pin::pin;
use std::time::Duration;

use nimbus_core::Result;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::{VERSION, only_version};
use crate::db::{Access, Database, Dialect, Transaction, values};

/// How often one who waits for a lock looks at who holds it.
const SUSPICION: Duration = Duration::from_secs(3);

/// Ends the session of a frozen process that holds lock `$1`. No timeout of the server's does that
/// while it is stuck sending to that process, or in the middle of reading from it.
const EVICT: &str = "
    SELECT count(pg_terminate_backend(pid)) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND datname = current_database()
        AND (classid::bigint << 32 | objid::bigint) = $1
        AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '10 s'";

/// Begins a transaction that is the only one to change this endpoint's records.
///
/// One lock for the endpoint, not one per session: a batch touches hundreds of sessions, and with
/// a single lock no two transactions can wait for each other.
pub(crate) async fn lock_endpoint(db: &dyn Database, endpoint: &str) -> Result<Transaction> {
    lock_to_write(db, lock_id("endpoint", endpoint)).await
}

/// Begins a transaction that is the only one to take this sender's timers.
pub(crate) async fn lock_timers(db: &dyn Database, sender: &str) -> Result<Transaction> {
    lock_to_write(db, lock_id("timers", sender)).await
}

/// Begins a transaction that is the only one to change the schema.
pub(super) async fn lock_schema(db: &dyn Database) -> Result<Transaction> {
    let mut tx = db.begin(Access::Write).await?;
    if tx.dialect == Dialect::Postgres {
        let lock = "SELECT count(pg_advisory_xact_lock($1))";
        wait_for(db, &mut tx, lock, lock_id("schema", "")).await?;
    }
    Ok(tx)
}

async fn lock_to_write(db: &dyn Database, id: i64) -> Result<Transaction> {
    let mut tx = db.begin(Access::Write).await?;
    let versions = match tx.dialect {
        Dialect::Sqlite => (tx.ints("SELECT version FROM nimbus_store", values![])).await?,
        Dialect::Postgres => {
            let lock = "SELECT version, pg_advisory_xact_lock($1) FROM nimbus_store";
            wait_for(db, &mut tx, lock, id).await?
        }
    };
    match only_version(versions)? {
        VERSION => Ok(tx),
        found => Err(format!(
            "its schema is now version {found}, and this program writes version {VERSION}: \
             upgrade Nimbus in this program"
        )
        .into()),
    }
}

/// Runs a statement that takes PostgreSQL's lock `id`.
async fn wait_for(
    db: &dyn Database,
    tx: &mut Transaction,
    lock: &str,
    id: i64,
) -> Result<Vec<i64>> {
    let mut locking = pin!(tx.ints(lock, values![id]));
    loop {
        if let Ok(locked) = timeout(SUSPICION, &mut locking).await {
            return locked;
        }
        let evict = async {
            let mut other = db.begin(Access::Lease).await?;
            other.fetch(EVICT, values![id]).await?;
            other.commit().await
        };
        // Another role's session cannot be ended, and is left to the server's own timeout.
        let _ = timeout(SUSPICION, evict).await;
    }
}

/// The same in every version, since old and new programs must exclude each other.
fn lock_id(kind: &str, name: &str) -> i64 {
    let digest = Sha256::digest(format!("nimbus {kind} {name}"));
    i64::from_be_bytes(std::array::from_fn(|index| digest[index]))
}
