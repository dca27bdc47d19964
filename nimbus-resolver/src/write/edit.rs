//! Edit and resubmit. The bytes that an edit replaces are kept as long as their record.

use std::time::SystemTime;

use bytes::Bytes;
use nimbus_core::__tooling::stored::StoredProperties;
use nimbus_core::Result;
use nimbus_core::store::{Action, ActionKind, Record, StoreError};
use nimbus_core::transport::Properties;

use super::{act_in, sweep, working_set::WorkingSet};
use crate::SqlStore;
use crate::db::values;
use crate::table;

#[doc(hidden)]
impl SqlStore {
    /// Whether the store has a place for edits, which a service makes when it starts.
    pub async fn keeps_edits(&self) -> Result<bool, StoreError> {
        self.run(self.has_additions()).await
    }

    /// Gives a failure new bytes and resubmits it, unless anyone has acted on it since it was `seen`.
    pub async fn edit(
        &self,
        seen: &Record,
        bytes: &[u8],
        by: &str,
        at: SystemTime,
    ) -> Result<bool, StoreError> {
        let (message, position) = (&seen.summary, seen.actions.len());
        self.run(async {
            let mut set = WorkingSet::lock(self, &message.endpoint, false).await?;
            let action = Action::new(ActionKind::Resubmit, by, at);
            let (acted, is_unsettled) =
                act_in(&mut set, &[&message.message_id], &action, |_, entry| {
                    (entry.sequence, entry.state.actions.len()) == (message.sequence, position)
                })
                .await?;
            if acted > 0 {
                let id = table::id(message.sequence);
                let keep = "INSERT INTO edits SELECT id, $2, bytes FROM bodies WHERE id = $1";
                set.tx.fetch(keep, values![id, position]).await?;
                let replace = "UPDATE bodies SET bytes = $2 WHERE id = $1";
                (set.tx
                    .fetch(replace, values![id, Bytes::copy_from_slice(bytes)]))
                .await?;
            }
            set.commit().await?;
            if is_unsettled {
                sweep::finish(self, &message.endpoint).await?;
            }
            Ok(acted > 0)
        })
        .await
    }

    /// The bytes that each edit of a record replaced, oldest first, by the position of its resubmit
    /// among the record's actions.
    pub async fn edits(&self, sequence: u64) -> Result<Vec<(usize, Bytes)>, StoreError> {
        self.read_additions(async |tx| {
            let all = "SELECT action, replaced FROM edits WHERE id = $1 ORDER BY action";
            let rows = tx.fetch(all, values![table::id(sequence)]).await?;
            (rows.iter())
                .map(|row| {
                    Ok((
                        row.int(0)?.try_into()?,
                        Bytes::copy_from_slice(row.blob(1)?),
                    ))
                })
                .collect()
        })
        .await
    }

    /// The broker's headers of a record, which say what raw JSON is.
    pub async fn broker_headers(&self, sequence: u64) -> Result<Vec<(String, String)>, StoreError> {
        self.read_additions(async |tx| {
            let sql = "SELECT properties FROM bodies WHERE id = $1 AND properties IS NOT NULL";
            Ok(
                match tx.fetch(sql, values![table::id(sequence)]).await?.pop() {
                    Some(row) => {
                        Properties::from(serde_json::from_slice::<StoredProperties>(row.blob(0)?)?)
                            .headers
                    }
                    None => Vec::new(),
                },
            )
        })
        .await
    }
}
