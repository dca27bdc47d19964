//! Blocks or releases a long session in short steps, so that other sessions never wait for it.

use std::time::Instant;

use nimbus_core::Result;

use super::working_set::{STEP, WorkingSet};
use crate::SqlStore;
use crate::db::values;
use crate::table::key::escape;
use crate::table::{BLOCKING, DEFERRED, PARKED};

/// Takes one step, and says whether another may be needed.
pub(super) async fn step(set: &mut WorkingSet<'_>) -> Result<bool> {
    const LANES: usize = 32;
    let endpoint = escape(set.endpoint);
    let unsettled = format!(
        "SELECT lane, (
            SELECT m.sequence FROM messages m
            WHERE m.endpoint = $1 AND m.lane = sweeps.lane AND m.place = {BLOCKING}
            ORDER BY m.sequence LIMIT 1
         ) FROM sweeps WHERE endpoint = $1 ORDER BY lane LIMIT {LANES}"
    );
    let lanes = set.tx.fetch(&unsettled, values![&*endpoint]).await?;
    let mut room = STEP;
    for row in &lanes {
        let (lane, blocker) = (row.text(0)?, row.maybe_int(1)?);
        let place = if blocker.is_some() { PARKED } else { DEFERRED };
        let misplaced = "endpoint = $1 AND lane = $2 AND place = $3 AND sequence > $4
            ORDER BY sequence LIMIT $5";
        let values = values![&*endpoint, lane, place, blocker.unwrap_or(0), room];
        let ids = set.add(misplaced, values).await?;
        for id in &ids {
            match blocker {
                Some(_) => set.ledger.defer(id),
                None => set.ledger.release(id),
            }
        }
        room -= ids.len();
        if room == 0 {
            return Ok(true);
        }
        set.settle(lane).await?;
    }
    Ok(lanes.len() == LANES)
}

/// Takes steps until none is needed, for a caller after whom nobody else might.
pub(super) async fn finish(store: &SqlStore, endpoint: &str) -> Result<()> {
    loop {
        let mut set = WorkingSet::lock(store, endpoint, true).await?;
        let began = Instant::now();
        let is_unsettled = step(&mut set).await?;
        set.commit().await?;
        if !is_unsettled {
            return Ok(());
        }
        // SQLite's lock has no queue, so the others need a gap to find it free.
        tokio::time::sleep(began.elapsed()).await;
    }
}
