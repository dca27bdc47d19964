//! The rules of the [`Store`](super::Store) seam, as a pure state machine over one endpoint's records.
//!
//! [`MemoryStore`](super::MemoryStore) keeps every record in a ledger. The SQL stores load the
//! records that a batch can touch into one, and write back what changed. Not a public API.

mod entry;
mod leases;
mod sessions;

use std::collections::hash_map;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;

pub use entry::{Entry, Kept, State};
pub use leases::{Candidate, choose};
use sessions::Sessions;

use super::{Action, Admission, Arrival, Change, HandoffEnd, Outcome, Owner, Status};

/// The records of one endpoint.
#[derive(Debug, Default)]
pub struct Ledger {
    entries: HashMap<Arc<str>, Box<Entry>>,
    sessions: Sessions,
    /// The requests that have become history by being refused, until their store takes note.
    pub(super) refused: Vec<Arc<str>>,
}

/// What a change did, besides changing records.
#[derive(Debug)]
pub enum Effect<'a> {
    /// Nothing that the caller needs to know.
    None,
    /// The answer to [`Change::Admit`].
    Answer(Admission),
    /// This record got its outcome.
    Finished(&'a Entry),
}

impl Ledger {
    /// Adds a record as it was stored, unless it is here already.
    pub fn load(&mut self, entry: Entry) {
        if let hash_map::Entry::Vacant(slot) = self.entries.entry(entry.arrival.message_id.clone())
        {
            self.sessions.add(slot.insert(Box::new(entry)));
        }
    }

    /// One record.
    pub fn get(&self, message_id: &str) -> Option<&Entry> {
        self.entries.get(message_id).map(Box::as_ref)
    }

    /// Every record, in no order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values().map(Box::as_ref)
    }

    /// Drops a record that became history at that time, unless it has been reopened since.
    pub(super) fn forget(&mut self, message_id: Arc<str>, ended_at: SystemTime) {
        if let hash_map::Entry::Occupied(slot) = self.entries.entry(message_id)
            && slot.get().state.is_history()
            && slot.get().state.updated_at == ended_at
        {
            slot.remove();
        }
    }

    /// Applies one change, behind the fence if it has an `owner`. A new record takes the sequence
    /// after `last_sequence`.
    pub fn apply(
        &mut self,
        change: &Change,
        owner: Option<&Owner>,
        last_sequence: &mut u64,
    ) -> Effect<'_> {
        let id = change.message_id();
        let is_fenced_off = |owner: &Owner| {
            (self.get(id)).is_none_or(|entry| !entry.state.is_owned_by(&owner.replica))
        };
        match change {
            Change::Admit(arrival) => {
                return Effect::Answer(self.admit(arrival, owner, last_sequence));
            }
            _ if owner.is_some_and(is_fenced_off) => {
                if let Change::Release { .. } | Change::Wait(_) | Change::Finish(_) = change {
                    self.update_open(id, |state| state.starts = state.starts.saturating_sub(1));
                }
            }
            Change::Finish(outcome) => {
                return self.finish(outcome).map_or(Effect::None, Effect::Finished);
            }
            Change::Start { .. } => self.update_open(id, |state| {
                state.starts = state.starts.saturating_add(1);
            }),
            Change::Retry { attempt, .. } => self.update_open(id, |state| {
                state.add_attempt(attempt);
                state.clear_suspicion();
                state.updated_at = attempt.finished_at;
            }),
            Change::Park { lease_until, .. } => self.park(id, *lease_until),
            Change::Release { .. } => self.update_open(id, |state| {
                state.parked |= owner.is_some();
                state.end_lease();
                state.clear_suspicion();
            }),
            Change::Wait(wait) => self.update_open(id, |state| state.wait(wait)),
        }
        Effect::None
    }

    fn admit(
        &mut self,
        arrival: &Arrival,
        owner: Option<&Owner>,
        last_sequence: &mut u64,
    ) -> Admission {
        let is_foreign = |state: &State| {
            owner.is_some_and(|owner| {
                state.kept.owner.is_some() && !state.is_owned_by(&owner.replica)
            })
        };
        let is_foreign_session = (arrival.session.as_deref())
            .and_then(|key| self.sessions.get(key)?.last_live_with_lease())
            .is_some_and(|id| is_foreign(&self.entries[id].state));
        let (entry, redelivered) = match self.entries.entry(arrival.message_id.clone()) {
            hash_map::Entry::Vacant(slot) => {
                *last_sequence += 1;
                let entry = Entry::new(*last_sequence, arrival.clone());
                (slot.insert(Box::new(entry)), false)
            }
            hash_map::Entry::Occupied(slot) => {
                let entry = slot.into_mut();
                if entry.state.kept_by_broker {
                    entry.state.kept_by_broker = false;
                    entry.state.status = Status::Pending;
                    entry.state.ordered = arrival.ordered && entry.arrival.session.is_some();
                } else if entry.state.status != Status::Pending || entry.state.parked {
                    return Admission::Duplicate;
                } else if is_foreign(&entry.state) {
                    // The delivery is acknowledged, so the store's copy is now the only one.
                    self.update_open(&arrival.message_id, |state| state.parked = true);
                    return Admission::Duplicate;
                } else {
                    self.sessions.remove(entry);
                    entry.state.end_lease();
                }
                entry.state.updated_at = arrival.received_at;
                (entry, true)
            }
        };
        entry.state.kept.is_request = arrival.is_request && owner.is_some();
        let session = entry.session().and_then(|key| self.sessions.get(key));
        let answer = match session.filter(|session| session.is_held() || is_foreign_session) {
            Some(session) if session.is_blocked() => {
                entry.state.defer(true);
                self.refused
                    .extend(entry.state.is_history().then(|| arrival.message_id.clone()));
                Admission::Parked { blocked: true }
            }
            Some(_) => {
                entry.state.parked = true;
                Admission::Parked { blocked: false }
            }
            None => {
                if let Some(owner) = owner {
                    entry.state.give_to(owner);
                }
                Admission::Run {
                    redelivered,
                    starts: entry.state.starts,
                    attempts: entry.state.attempts.clone(),
                }
            }
        };
        self.sessions.add(entry);
        answer
    }

    fn finish(&mut self, outcome: &Outcome) -> Option<&Entry> {
        // With no action to lift it, a block would last for ever.
        let may_block = outcome.blocks && outcome.status.is_failure() && !outcome.kept_by_broker;
        if may_block {
            for later in self.later_pending(&outcome.message_id, true) {
                self.defer(&later);
            }
        }
        let entry = self.entries.get_mut(&outcome.message_id)?;
        if !entry.state.is_open() {
            return None;
        }
        self.sessions.remove(entry);
        let state = &mut entry.state;
        state.status = outcome.status;
        state.blocks = may_block && state.ordered;
        state.ordered = state.blocks;
        state.parked = false;
        state.kept_by_broker = outcome.kept_by_broker;
        state.end_lease();
        state.clear_suspicion();
        state.kept.notes = None;
        // After a resubmit the job runs anew, unless it has succeeded.
        state.kept.early_end.take_if(|end| end.error.is_some());
        state.kept.is_request &= outcome.status != Status::Completed;
        state.updated_at = outcome.at;
        state.reason = (outcome.reason.clone()).filter(|_| outcome.status != Status::Completed);
        if let Some(attempt) = &outcome.attempt {
            state.add_attempt(attempt);
        }
        self.sessions.add(entry);
        Some(entry)
    }

    fn park(&mut self, message_id: &str, lease_until: SystemTime) {
        for later in self.later_pending(message_id, false) {
            self.update_open(&later, |state| {
                state.parked = true;
                if state.kept.owner.is_some() {
                    state.end_lease();
                }
            });
        }
        self.update_open(message_id, |state| {
            if state.ordered {
                state.parked = true;
                state.lease = Some(lease_until);
            }
        });
    }

    /// The `Pending` records behind an open one in its session.
    fn later_pending(&self, message_id: &str, parked_too: bool) -> Vec<Arc<str>> {
        let Some(entry) = self.get(message_id).filter(|entry| entry.state.is_open()) else {
            return Vec::new();
        };
        let Some(session) = entry.session().and_then(|key| self.sessions.get(key)) else {
            return Vec::new();
        };
        let later = entry.sequence + 1..;
        let live = session.live.range(later.clone());
        let parked = session.parked.range(later).take_while(|_| parked_too);
        live.chain(parked).map(|(_, id)| id.clone()).collect()
    }

    fn update_open(&mut self, message_id: &str, change: impl FnOnce(&mut State)) {
        if let Some(entry) = self.entries.get_mut(message_id)
            && entry.state.is_open()
        {
            self.sessions.remove(entry);
            change(&mut entry.state);
            self.sessions.add(entry);
        }
    }

    /// Puts a `Pending` record behind the failure that blocks its session.
    pub fn defer(&mut self, message_id: &str) {
        let mut is_refused = false;
        self.update_open(message_id, |state| {
            state.defer(state.kept.owner.is_some());
            is_refused = state.is_history();
        });
        self.refused.extend(is_refused.then(|| message_id.into()));
    }

    /// Makes a `Deferred` record `Pending`, now that nothing blocks its session.
    pub fn release(&mut self, message_id: &str) {
        self.update_open(message_id, |state| state.status = Status::Pending);
    }

    /// See [`Custody::end_handoff`](super::Custody::end_handoff).
    pub fn end_handoff(&mut self, message_id: &str, position: usize, end: &HandoffEnd) -> bool {
        let mut ended = false;
        self.update_open(message_id, |state| ended = state.end_handoff(position, end));
        ended
    }

    /// Gives the record if it allowed the action.
    pub fn act(&mut self, message_id: &str, action: &Action) -> Option<&Entry> {
        let entry = self.entries.get_mut(message_id)?;
        let was_blocking = entry.state.blocks;
        self.sessions.remove(entry);
        let acted = entry.state.act(action);
        self.sessions.add(entry);
        if !acted {
            return None;
        }
        let session = entry.session().and_then(|key| self.sessions.get(key));
        if let Some(session) = session.filter(|session| was_blocking && !session.is_blocked()) {
            for waiting in Vec::from_iter(session.deferred.values().cloned()) {
                self.release(&waiting);
            }
        }
        self.get(message_id)
    }
}
