//! An index of the unresolved records by session, so that no operation scans them all.

use std::collections::{BTreeMap, hash_map};
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;

use super::Entry;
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
    heads: BTreeMap<u64, Head>,
}

#[derive(Debug, Default)]
pub(super) struct Session {
    pub(super) live: Line,
    /// Parked and `Pending`.
    pub(super) parked: Line,
    pub(super) deferred: Line,
    blockers: Line,
    leases: BTreeMap<u64, SystemTime>,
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

    fn head(&self) -> Option<u64> {
        self.parked.keys().next().copied()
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
        if let Some(key) = entry.session() {
            self.edit(key, |session| {
                session.line_of(entry).insert(*sequence, message_id.clone());
                if let Some(lease) = state.lease {
                    session.leases.insert(*sequence, lease);
                }
            });
        } else if state.parked {
            let (message_id, lease) = (message_id.clone(), state.lease);
            (self.heads).insert(*sequence, Head::Alone { message_id, lease });
        }
    }

    /// Undoes [`Self::add`], given the entry as it was then.
    pub(super) fn remove(&mut self, entry: &Entry) {
        if !entry.state.is_open() && !entry.state.blocks {
            return;
        }
        if let Some(key) = entry.session() {
            self.edit(key, |session| {
                session.line_of(entry).remove(&entry.sequence);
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

    /// The ids that a claim may take, in order of arrival.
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
                        let earliest = session.parked.iter().take(Claim::PER_SESSION);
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
