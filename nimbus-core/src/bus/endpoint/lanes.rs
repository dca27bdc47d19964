//! The order in which jobs may run: one at a time per session, and sessions in turn.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use super::job::JobId;

#[derive(Default)]
pub(super) struct Lanes {
    lanes: HashMap<Arc<str>, Lane>,
    /// The jobs that only wait for a slot. It may name jobs that have gone.
    pub(super) ready: VecDeque<JobId>,
}

/// One session's jobs, in order.
struct Lane {
    /// The only one that is ever ready or begun.
    first: JobId,
    followers: VecDeque<JobId>,
}

impl Lanes {
    pub(super) fn enter(&mut self, session: Option<&Arc<str>>, id: JobId) {
        let Some(session) = session else {
            return self.ready.push_back(id);
        };
        match self.lanes.entry(Arc::clone(session)) {
            Entry::Occupied(lane) => lane.into_mut().followers.push_back(id),
            Entry::Vacant(lane) => {
                lane.insert(Lane {
                    first: id,
                    followers: VecDeque::new(),
                });
                self.ready.push_back(id);
            }
        }
    }

    /// Takes a job out. If it was first, the next one joins the end of the ready ones, so that a
    /// busy session gets no more turns than any other.
    pub(super) fn leave(&mut self, session: &str, id: JobId) {
        let Some(lane) = self.lanes.get_mut(session) else {
            return;
        };
        if lane.first != id {
            return lane.followers.retain(|&other| other != id);
        }
        match lane.followers.pop_front() {
            Some(next) => {
                lane.first = next;
                self.ready.push_back(next);
            }
            None => drop(self.lanes.remove(session)),
        }
    }

    pub(super) fn contains(&self, session: &str) -> bool {
        self.lanes.contains_key(session)
    }

    /// The jobs behind the first one of a session.
    pub(super) fn followers(&self, session: &str) -> Vec<JobId> {
        let lane = self.lanes.get(session);
        lane.map_or_else(Vec::new, |lane| lane.followers.iter().copied().collect())
    }

    /// The first job of each lane that has so many followers, with the last of those.
    pub(super) fn long(&self, followers: usize) -> impl Iterator<Item = (JobId, JobId)> {
        let lanes = self.lanes.values();
        lanes.filter_map(move |lane| Some((lane.first, *lane.followers.get(followers - 1)?)))
    }
}
