//! An index of the unresolved records by session, so that no operation scans them all.

use std::collections::{BTreeMap, hash_map};
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;

use super::entry::Entry;
use crate::store::{Claim, Status};

const MOST_SPARE_SESSIONS: usize = 256;

/// Message ids in order of arrival.
type Line = BTreeMap<u64, Arc<str>>;

#[derive(Debug, Default)]
pub(super) struct Sessions {
    by_key: HashMap<Arc<str>, Box<Session>>,
    /// Emptied sessions, for their memory: most live for one message.
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    spare: Vec<Box<Session>>,
    /// Where a claim looks: each session's earliest parked `Pending` record, and every such record
    /// that belongs to no session.
    ///
    /// A lane that waits is left out, since there may be millions.
    heads: BTreeMap<u64, Head>,
    /// How many parked records wait for their turn.
    pub(super) backlog: usize,
    /// Every lease, by its end.
    pub(super) leases: BTreeMap<(SystemTime, u64), Arc<str>>,
}

#[derive(Debug, Default)]
pub(super) struct Session {
    pub(super) live: Line,
    /// Parked and `Pending`.
    pub(super) parked: Line,
    pub(super) deferred: Line,
    blockers: Line,
    leases: BTreeMap<u64, SystemTime>,
    /// How many of its records wait until they are due.
    waiting: usize,
}

#[derive(Debug)]
enum Head {
    Session(Arc<str>),
    Alone {
        message_id: Arc<str>,
        lease: Option<SystemTime>,
    },
}

impl Session {
    pub(super) fn is_blocked(&self) -> bool {
        !self.blockers.is_empty()
    }

    pub(super) fn is_held(&self) -> bool {
        self.is_blocked() || !self.parked.is_empty() || !self.deferred.is_empty()
    }

    /// All live records with a lease have one owner.
    pub(super) fn last_live_with_lease(&self) -> Option<&Arc<str>> {
        (self.leases.keys().rev()).find_map(|sequence| self.live.get(sequence))
    }

    fn head(&self) -> Option<u64> {
        let first = self.parked.keys().next().copied();
        first.filter(|_| self.waiting == 0)
    }

    fn earliest(&self) -> impl Iterator<Item = (&u64, &Arc<str>)> {
        self.parked.iter().take(Claim::PER_SESSION)
    }

    fn line_of(&mut self, entry: &Entry) -> &mut Line {
        match entry.state.status {
            Status::Pending if entry.state.parked => &mut self.parked,
            Status::Pending => &mut self.live,
            Status::Deferred => &mut self.deferred,
            _ => &mut self.blockers,
        }
    }
}

impl Sessions {
    pub(super) fn get(&self, key: &str) -> Option<&Session> {
        self.by_key.get(key).map(Box::as_ref)
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        let Entry {
            sequence, state, ..
        } = entry;
        if !state.is_open() && !state.blocks {
            return;
        }
        let message_id = &entry.arrival.message_id;
        self.backlog += usize::from(state.awaits_turn());
        if let Some(lease) = state.lease {
            self.leases.insert((lease, *sequence), message_id.clone());
        }
        if let Some(key) = entry.session() {
            self.edit(key, |session| {
                session.line_of(entry).insert(*sequence, message_id.clone());
                session.waiting += usize::from(state.kept.waits);
                if let Some(lease) = state.lease {
                    session.leases.insert(*sequence, lease);
                }
            });
        } else if state.parked && !state.kept.waits {
            let (message_id, lease) = (message_id.clone(), state.lease);
            (self.heads).insert(*sequence, Head::Alone { message_id, lease });
        }
    }

    /// Undoes [`Self::add`], given the entry as it was then.
    pub(super) fn remove(&mut self, entry: &Entry) {
        if !entry.state.is_open() && !entry.state.blocks {
            return;
        }
        self.backlog -= usize::from(entry.state.awaits_turn());
        if let Some(lease) = entry.state.lease {
            self.leases.remove(&(lease, entry.sequence));
        }
        if let Some(key) = entry.session() {
            self.edit(key, |session| {
                session.line_of(entry).remove(&entry.sequence);
                session.waiting -= usize::from(entry.state.kept.waits);
                session.leases.remove(&entry.sequence);
            });
        } else if entry.state.parked {
            self.heads.remove(&entry.sequence);
        }
    }

    fn edit(&mut self, key: &Arc<str>, change: impl FnOnce(&mut Session)) {
        let mut slot = match self.by_key.entry(key.clone()) {
            hash_map::Entry::Occupied(slot) => slot,
            hash_map::Entry::Vacant(slot) => {
                slot.insert_entry(self.spare.pop().unwrap_or_default())
            }
        };
        let session = slot.get_mut();
        let before = session.head();
        change(session);
        let after = session.head();
        if before != after {
            if let Some(before) = before {
                self.heads.remove(&before);
            }
            if let Some(after) = after {
                self.heads.insert(after, Head::Session(key.clone()));
            }
        }
        if session.live.is_empty() && !session.is_held() {
            let session = slot.remove();
            if self.spare.len() < MOST_SPARE_SESSIONS && session.leases.is_empty() {
                self.spare.push(session);
            }
        }
    }

    /// The earliest records of each lane that has no lease, the earliest lane first.
    pub(super) fn free_lanes(&self) -> impl Iterator<Item = Vec<&Arc<str>>> {
        self.heads.values().filter_map(|head| match head {
            Head::Alone { message_id, lease } => lease.is_none().then(|| vec![message_id]),
            Head::Session(key) => {
                let session = &self.by_key[key];
                let is_leased = session.last_live_with_lease().is_some()
                    || (session.earliest()).any(|(at, _)| session.leases.contains_key(at));
                (!is_leased).then(|| session.earliest().map(|(_, id)| id).collect())
            }
        })
    }

    /// The ids that a claim without custody may take, in order of arrival.
    pub(super) fn claimable(&self, limit: usize, now: SystemTime) -> Vec<Arc<str>> {
        let mut found = BTreeMap::new();
        for (sequence, head) in &self.heads {
            if found.len() == limit && found.keys().next_back().is_none_or(|last| last < sequence) {
                break;
            }
            match head {
                Head::Alone { message_id, lease } => {
                    if lease.is_none_or(|end| end < now) {
                        found.insert(*sequence, message_id);
                    }
                }
                Head::Session(key) => {
                    let session = &self.by_key[key];
                    if session.leases.values().all(|end| *end < now) {
                        let earliest = session.earliest();
                        found.extend(earliest.map(|(sequence, id)| (*sequence, id)));
                    }
                }
            }
            while found.len() > limit {
                found.pop_last();
            }
        }
        found.into_values().cloned().collect()
    }
}
