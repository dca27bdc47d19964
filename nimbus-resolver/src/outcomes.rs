//! Outcomes by the hour. They are counted as they are written, since counting a busy day's records
//! takes too long for a page, and a failure that was resubmitted would leave no trace.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nimbus_core::Result;
use nimbus_core::store::{Status, StoreError};

use crate::SqlStore;
use crate::db::{Transaction, Value, values};
use crate::table::key::escape;

const HOURS_KEPT: i64 = 48;

/// What became of messages in one hour, at all endpoints.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hour {
    /// When it began.
    pub start: SystemTime,
    /// How many were completed.
    pub completed: u64,
    /// How many were set aside. One that is resubmitted and fails again counts again.
    pub failed: u64,
    /// How many were given up.
    pub skipped: u64,
}

/// The outcomes of one transaction.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<(i64, Status), i64>);

impl Tally {
    pub(crate) fn note(&mut self, before: Option<Status>, after: Status, at: SystemTime) {
        if before != Some(after) && !matches!(after, Status::Pending | Status::Deferred) {
            *self.0.entry((hour(at), after)).or_default() += 1;
        }
    }

    pub(crate) fn rows(&self, endpoint: &str) -> Vec<Vec<Value>> {
        Vec::from_iter((self.0.iter()).map(|((hour, status), total)| {
            values![escape(endpoint), *hour, status.as_str(), *total]
        }))
    }
}

pub(crate) async fn prune(tx: &mut Transaction, endpoint: &str, now: SystemTime) -> Result<()> {
    let old = "DELETE FROM outcomes WHERE endpoint = $1 AND hour < $2";
    let values = values![escape(endpoint), hour(now) - HOURS_KEPT];
    tx.fetch(old, values).await.map(drop)
}

fn hour(time: SystemTime) -> i64 {
    let seconds = time
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs();
    i64::try_from(seconds / 3600).unwrap_or(i64::MAX)
}

impl SqlStore {
    /// The last `count` hours, ending with that of `now`; none if no service counts outcomes yet.
    #[doc(hidden)]
    pub async fn hours(&self, count: u8, now: SystemTime) -> Result<Vec<Hour>, StoreError> {
        self.read_additions(async |tx| {
            let range = (hour(now) + 1 - i64::from(count)).max(0)..=hour(now);
            let mut hours = Vec::from_iter(range.clone().map(|hour| Hour {
                start: UNIX_EPOCH + Duration::from_hours(hour.unsigned_abs()),
                completed: 0,
                failed: 0,
                skipped: 0,
            }));
            let sql = "SELECT hour - $1, status, total FROM outcomes WHERE hour BETWEEN $1 AND $2";
            for row in tx.fetch(sql, values![*range.start(), *range.end()]).await? {
                let hour = &mut hours[usize::try_from(row.int(0)?)?];
                *match row.text(1)?.parse()? {
                    Status::Completed => &mut hour.completed,
                    Status::Skipped => &mut hour.skipped,
                    _ => &mut hour.failed,
                } += row.count(2)?;
            }
            Ok(hours)
        })
        .await
    }
}
