//! Whether a store still has work that newer messages must not overtake.

use super::{Query, Status, Store, StoreError};

/// The statuses are read one after another, and a record may go either way between them.
const UNFINISHED: [Status; 5] = [
    Status::Pending,
    Status::Failed,
    Status::DeadLettered,
    Status::Deferred,
    Status::Pending,
];

/// Whether any of these records has yet to run, or blocks its session.
pub(crate) async fn has_unfinished(store: &dyn Store, among: &Query) -> Result<bool, StoreError> {
    for status in UNFINISHED {
        let mut query = among.clone();
        query.status = Some(status);
        while let page @ [.., oldest] = &store.find(&query).await?[..] {
            if !status.is_failure() || page.iter().any(|record| record.blocks_session) {
                return Ok(true);
            }
            query.before = Some(oldest.sequence);
        }
    }
    Ok(false)
}
