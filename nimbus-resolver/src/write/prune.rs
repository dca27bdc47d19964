//! Drops old history, in short transactions so that the bus's own writes get their turn.

use std::time::SystemTime;

use nimbus_core::Result;
use nimbus_core::store::Status;

use crate::db::{Access, Database, Transaction, values};
use crate::outcomes;
use crate::schema::lock::lock_endpoint;
use crate::table::key::escape;
use crate::table::{BLOCK, nanos};

const STEP: usize = 1000;

/// Drops the endpoint's history that ended before `cutoff`.
pub(crate) async fn prune(db: &dyn Database, endpoint: &str, cutoff: SystemTime) -> Result<()> {
    let (name, cutoff) = (escape(endpoint), nanos(cutoff));
    // What ended before the cutoff also arrived before it.
    let mut tx = db.begin(Access::Read).await?;
    let old = "SELECT block FROM spans WHERE endpoint = $1 AND earliest < $2
        ORDER BY block DESC LIMIT 1";
    let last_block = tx.ints(old, values![&*name, cutoff]).await?.pop();
    let counts = "SELECT stream, status FROM counts WHERE endpoint = $1 AND total > 0";
    let counts = tx.fetch(counts, values![&*name]).await?;
    tx.commit().await?;
    let Some(last_block) = last_block else {
        return Ok(());
    };

    for row in counts {
        let history = History {
            stream: row.text(0)?,
            status: row.text(1)?.parse()?,
            before_id: (last_block + 1) * BLOCK,
            cutoff,
        };
        let mut more = !matches!(history.status, Status::Pending | Status::Deferred);
        while more {
            let mut tx = lock_endpoint(db, endpoint).await?;
            more = history.drop_some(&mut tx).await? == STEP;
            tx.commit().await?;
        }
    }

    let mut tx = lock_endpoint(db, endpoint).await?;
    for table in ["counts", "failure_groups"] {
        let empty = format!("DELETE FROM {table} WHERE endpoint = $1 AND total = 0");
        tx.fetch(&empty, values![&*name]).await?;
    }
    let empty = format!(
        "DELETE FROM spans WHERE endpoint = $1 AND latest < $2 AND NOT EXISTS (
            SELECT 1 FROM messages m
            WHERE m.id >= spans.block * {BLOCK} AND m.id < (spans.block + 1) * {BLOCK}
         )"
    );
    tx.fetch(&empty, values![&*name, cutoff]).await?;
    tx.commit().await
}

/// Drops the endpoint's old outcomes, and the edits of records that are gone, whichever program
/// pruned those.
pub(crate) async fn prune_additions(
    db: &dyn Database,
    endpoint: &str,
    now: SystemTime,
) -> Result<()> {
    let mut tx = lock_endpoint(db, endpoint).await?;
    outcomes::prune(&mut tx, endpoint, now).await?;
    let orphans =
        "DELETE FROM edits WHERE NOT EXISTS (SELECT 1 FROM messages m WHERE m.id = edits.id)";
    tx.fetch(orphans, values![]).await?;
    tx.commit().await
}

/// The old records of one type and status.
struct History<'a> {
    stream: &'a str,
    status: Status,
    before_id: i64,
    cutoff: i64,
}

impl History<'_> {
    async fn drop_some(&self, tx: &mut Transaction) -> Result<usize> {
        let (stream, status) = (self.stream, self.status.as_str());
        // A failure is history only where a broker has the message.
        let kept_by_broker = i64::from(self.status.is_failure());
        let old = "SELECT id FROM messages
            WHERE stream = $1 AND status = $2 AND sequence < $3
                AND updated_at < $4 AND kept_by_broker >= $5
            ORDER BY sequence LIMIT $6";
        let values = values![
            stream,
            status,
            self.before_id,
            self.cutoff,
            kept_by_broker,
            STEP
        ];
        let ids = tx.ints(old, values).await?;
        if !ids.is_empty() {
            for table in ["messages", "bodies"] {
                let delete = format!("DELETE FROM {table} WHERE id {}", tx.dialect.in_list("$1"));
                tx.fetch(&delete, values![ids.clone()]).await?;
            }
            let count = "UPDATE counts SET total = total - $3 WHERE stream = $1 AND status = $2";
            tx.fetch(count, values![stream, status, ids.len()]).await?;
        }
        Ok(ids.len())
    }
}
