//! How leases are taken, renewed and ended.

use std::sync::Arc;
use std::time::SystemTime;

use super::Ledger;
use super::entry::Entry;
use crate::store::{Claim, Claimed, Claims, HandoffEnd, Outlook, Owner};

/// One of the earliest records of a lane that has no lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate<Id> {
    /// How many records of its lane come before it.
    pub rank: usize,
    /// Its place in the order of arrival.
    pub sequence: u64,
    /// The size of its envelope.
    pub bytes: usize,
    /// What its store knows it by.
    pub id: Id,
}

/// Those that a claim takes, in order of arrival. Breadth comes before depth, so that a few long
/// lanes do not use up the claim, and records that must wait for their turn leave half its bytes.
pub fn choose<Id: Ord>(mut candidates: Vec<Candidate<Id>>, claim: &Claim) -> Vec<Id> {
    candidates.sort_unstable();
    let mut bytes = 0;
    let fitting = candidates.iter().take(claim.limit).take_while(|each| {
        let has_room = match each.rank {
            0 => bytes < claim.bytes,
            _ => bytes + each.bytes <= claim.bytes / 2,
        };
        bytes += each.bytes;
        has_room
    });
    candidates.truncate(fitting.count());
    candidates.sort_unstable_by_key(|each| each.sequence);
    candidates.into_iter().map(|each| each.id).collect()
}

impl Ledger {
    /// The most leases that one claim ends, so that it does not write for long.
    pub const MOST_ENDED: usize = 1000;

    /// Renews the leases of what a replica holds, and gives the ids that are no longer its own.
    pub fn renew(&mut self, replica: &str, claim: &Claim) -> Vec<Arc<str>> {
        let mut lost = Vec::new();
        for id in claim.holding.iter().filter(|_| claim.renews) {
            match self.get(id) {
                Some(entry) if entry.state.is_owned_by(replica) => {
                    self.update_open(id, |state| state.lease = Some(claim.lease_until));
                }
                _ => lost.push(Arc::clone(id)),
            }
        }
        lost
    }

    /// Ends the leases that have run out, but for those of replicas that are at work on them.
    /// Says whether it left some for the next claim.
    pub fn end_leases(
        &mut self,
        replica: &str,
        claim: &Claim,
        is_alive: impl Fn(&str) -> bool,
    ) -> bool {
        let is_at_work = |entry: &Entry| match entry.state.kept.owner.as_deref() {
            Some(owner) if owner == replica => claim.holding.contains(&entry.arrival.message_id),
            Some(owner) => is_alive(owner),
            None => false,
        };
        let expired = self.sessions.leases.range(..(claim.now, 0));
        let ending = (expired.map(|(_, id)| id)).filter(|id| !is_at_work(&self.entries[*id]));
        let ending = Vec::from_iter(ending.take(Self::MOST_ENDED).cloned());
        let overdue = "it was not completed by its deadline";
        let overdue = HandoffEnd::new(Some(overdue.to_owned()), "its deadline", claim.now);
        for id in &ending {
            self.update_open(id, |state| {
                state.kept.interrupted |= !state.kept.waits;
                state.parked = true;
                if state.open_handoff().is_some() {
                    state.end_handoff(state.kept.handoffs.len() - 1, &overdue);
                }
                state.end_lease();
            });
        }
        ending.len() == Self::MOST_ENDED
    }

    /// Gives a record that has no lease to a replica.
    pub fn take(&mut self, message_id: &str, owner: &Owner) -> Option<Claimed> {
        let claimed = self.get(message_id).map(Entry::claimed);
        self.update_open(message_id, |state| state.give_to(owner));
        claimed
    }

    /// [`Custody::claim_as`](crate::store::Custody::claim_as), for a ledger that has every record.
    pub(crate) fn claim_as(
        &mut self,
        replica: &Arc<str>,
        claim: &Claim,
        is_alive: impl Fn(&str) -> bool,
    ) -> Claims {
        let lost = self.renew(replica, claim);
        let unsettled = self.end_leases(replica, claim, is_alive);
        let lanes = self
            .sessions
            .free_lanes()
            .take(claim.lanes.min(claim.limit));
        let candidates = (lanes.flat_map(|lane| lane.into_iter().enumerate())).map(|(rank, id)| {
            let entry = &self.entries[id];
            Candidate {
                rank,
                sequence: entry.sequence,
                bytes: entry.arrival.bytes.len(),
                id: Arc::clone(id),
            }
        });
        let owner = Owner::new(Arc::clone(replica), claim.lease_until);
        let chosen = choose(candidates.collect(), claim);
        let records = Vec::from_iter(chosen.iter().filter_map(|id| self.take(id, &owner)));
        let mut later = self.sessions.leases.range((claim.now, 0)..);
        Claims {
            records,
            lost,
            next_due: later.next().map(|((end, _), _)| *end),
            unsettled,
            backlog: Some(self.sessions.backlog),
        }
    }

    /// [`Custody::look`](crate::store::Custody::look), for a ledger that has every record.
    pub(crate) fn look(&self, now: SystemTime) -> Outlook {
        Outlook {
            free_lanes: (self.sessions.free_lanes().take(Outlook::MOST_LANES)).count(),
            unsettled: self.sessions.leases.range(..(now, 0)).next().is_some(),
            paused: false,
        }
    }

    /// [`Store::claim`](crate::store::Store::claim), for a ledger that has every record.
    pub(crate) fn claim(&mut self, claim: &Claim) -> Vec<Claimed> {
        for message_id in &claim.holding {
            self.update_open(message_id, |state| {
                state.lease = state.lease.and(Some(claim.lease_until));
            });
        }
        let mut taken = Vec::new();
        for message_id in self.sessions.claimable(claim.limit, claim.now) {
            taken.extend(self.get(&message_id).map(Entry::claimed));
            self.update_open(&message_id, |state| {
                state.end_lease();
                state.lease = Some(claim.lease_until);
            });
        }
        taken
    }
}
