//! Everything that changes records. Each transaction holds its endpoint's lock.

pub(crate) mod bulk;
pub(crate) mod claim;
pub(crate) mod custody;
mod edit;
pub(crate) mod prune;
mod save;
mod sweep;
mod working_set;

use std::collections::HashMap;

use nimbus_core::__tooling::ledger::{Effect, Entry};
use nimbus_core::Result;
use nimbus_core::store::{Action, Admission, Change, HandoffEnd, Owner};

use crate::SqlStore;
use crate::table::{BLOCKING, DEFERRED, LIVE, PARKED};
use working_set::WorkingSet;

/// New records are numbered from here until they are saved: after every stored one.
const UNSAVED: u64 = 1 << 62;

pub(crate) async fn apply(
    store: &SqlStore,
    endpoint: &str,
    owner: Option<&Owner>,
    changes: &[Change],
) -> Result<Vec<Admission>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let mut set = WorkingSet::lock(store, endpoint, owner.is_some()).await?;
    set.load(changes.iter().map(Change::message_id)).await?;

    // The sessions that an arrival asks about, and those in which a change moves later records.
    let (mut asked, mut parked, mut blocked) = (Vec::new(), Vec::new(), Vec::new());
    let mut arriving = HashMap::new();
    for change in changes {
        let id = change.message_id();
        let stored = set.ledger.get(id).map(|entry| &entry.arrival);
        if let Change::Admit(arrival) = change {
            arriving.entry(id).or_insert(arrival);
        }
        let session = (stored.or(arriving.get(id).copied())).and_then(|a| a.session.clone());
        match change {
            Change::Admit(_) => asked.extend(session),
            Change::Park { .. } => parked.extend(session),
            Change::Finish(outcome) if outcome.blocks => blocked.extend(session),
            _ => {}
        }
    }
    set.load_all(&[&parked[..], &blocked].concat(), LIVE)
        .await?;
    let is_unsettled = set.load_some(&blocked, PARKED).await?;
    set.load_holders(&asked).await?;

    let mut answers = Vec::new();
    let mut last_sequence = UNSAVED;
    for change in changes {
        if let Effect::Answer(answer) = set.ledger.apply(change, owner, &mut last_sequence) {
            answers.push(answer);
        }
    }
    set.commit().await?;
    // An owner goes on with it in its claims, between its other work.
    if is_unsettled && owner.is_none() {
        sweep::finish(store, endpoint).await?;
    }
    Ok(answers)
}

/// Takes an action on each of these records that allows it and is still `wanted`, and counts them.
pub(crate) async fn act(
    store: &SqlStore,
    endpoint: &str,
    message_ids: &[&str],
    action: &Action,
    wanted: impl Fn(usize, &Entry) -> bool,
) -> Result<u64> {
    let mut set = WorkingSet::lock(store, endpoint, false).await?;
    let (acted, is_unsettled) = act_in(&mut set, message_ids, action, wanted).await?;
    set.commit().await?;
    if is_unsettled {
        sweep::finish(store, endpoint).await?;
    }
    Ok(acted)
}

/// Gives how many it changed, and whether it leaves a session to be swept.
async fn act_in(
    set: &mut WorkingSet<'_>,
    message_ids: &[&str],
    action: &Action,
    wanted: impl Fn(usize, &Entry) -> bool,
) -> Result<(u64, bool)> {
    set.load(message_ids.iter().copied()).await?;
    let blockers = set.ledger.entries().filter(|entry| entry.state.blocks);
    let blocked = Vec::from_iter(blockers.filter_map(Entry::session).cloned());
    set.load_all(&blocked, BLOCKING).await?;
    let is_unsettled = set.load_some(&blocked, DEFERRED).await?;
    let mut acted = 0;
    for (index, id) in message_ids.iter().enumerate() {
        if set.ledger.get(id).is_some_and(|entry| wanted(index, entry)) {
            acted += u64::from(set.ledger.act(id, action).is_some());
        }
    }
    Ok((acted, is_unsettled))
}

pub(crate) async fn end_handoff(
    store: &SqlStore,
    endpoint: &str,
    message_id: &str,
    position: usize,
    end: &HandoffEnd,
) -> Result<bool> {
    let mut set = WorkingSet::lock(store, endpoint, true).await?;
    set.load([message_id].into_iter()).await?;
    let has_ended = set.ledger.end_handoff(message_id, position, end);
    set.commit().await?;
    Ok(has_ended)
}
