//! What an operator does with the outbox. `nb outbox` calls these.

use std::time::{Duration, SystemTime};

use crate::driver::Value::Int;
use crate::driver::{Database, Row};
use crate::{Error, Outbox};

/// An entry of the outbox that has not left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waiting {
    /// Its number in the outbox.
    pub id: i64,
    /// Its session key, or else its message's id. Later entries with the same key wait for it.
    pub key: String,
    /// The message's type and id.
    pub summary: String,
    /// When it was added.
    pub added_at: SystemTime,
    /// How often a relay could not send it.
    pub failures: u64,
    /// Why, the last time.
    pub reason: Option<String>,
}

impl<DB: Database> Outbox<DB> {
    /// Up to `most` entries: first those that could not be sent, then the others, oldest first.
    pub async fn waiting(&self, most: u32) -> Result<Vec<Waiting>, Error> {
        let sql = "
            SELECT id, lane, summary, added_at, failures, reason FROM nimbus_outbox
            ORDER BY reason IS NULL, id LIMIT $1";
        let waiting = |row: Row<DB>| {
            let since_1970 = Duration::from_millis(row.int(3)?.unsigned_abs());
            Ok(Waiting {
                id: row.int(0)?,
                key: row.text(1)?,
                summary: row.text(2)?,
                added_at: SystemTime::UNIX_EPOCH + since_1970,
                failures: row.int(4)?.unsigned_abs(),
                reason: row.maybe_text(5)?,
            })
        };
        let rows = self.fetch(sql, &[Int(most.into())]).await?;
        rows.into_iter().map(waiting).collect()
    }

    /// Has a relay try an entry again now, instead of after its wait.
    /// Gives `false`, and does nothing, unless that entry is there and could not be sent.
    pub async fn retry(&self, id: i64) -> Result<bool, Error> {
        self.act("UPDATE nimbus_outbox SET not_before = NULL", id)
            .await
    }

    /// Deletes an entry for good, which lets those behind it leave.
    /// Gives `false`, and does nothing, unless that entry is there and could not be sent.
    pub async fn discard(&self, id: i64) -> Result<bool, Error> {
        self.act("DELETE FROM nimbus_outbox", id).await
    }

    async fn act(&self, statement: &str, id: i64) -> Result<bool, Error> {
        let sql = format!("{statement} WHERE id = $1 AND reason IS NOT NULL RETURNING 1");
        Ok(!self.fetch(&sql, &[Int(id)]).await?.is_empty())
    }
}
