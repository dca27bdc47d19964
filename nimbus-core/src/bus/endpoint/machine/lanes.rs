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
    /// Whether the store has parked more of the session behind these.
    has_more: bool,
}

impl Lanes {
    /// Puts a job at the end of its lane, and gives the one before it.
    pub(super) fn enter(&mut self, session: Option<&Arc<str>>, id: JobId) -> Option<JobId> {
        match session.map(|session| self.lanes.entry(Arc::clone(session))) {
            Some(Entry::Occupied(lane)) => {
                let lane = lane.into_mut();
                let before = lane.followers.back().copied().unwrap_or(lane.first);
                lane.followers.push_back(id);
                return Some(before);
            }
            Some(Entry::Vacant(lane)) => {
                lane.insert(Lane {
                    first: id,
                    followers: VecDeque::new(),
                    has_more: false,
                });
            }
            None => {}
        }
        self.ready.push_back(id);
        None
    }

    /// Takes a job out. If it was first, the next one joins the end of the ready ones, so that a
    /// busy session gets no more turns than any other. If it was the only one, it says whether the
    /// store has more.
    pub(super) fn leave(&mut self, session: &str, id: JobId) -> Option<bool> {
        let lane = self.lanes.get_mut(session)?;
        if lane.first != id {
            lane.followers.retain(|&other| other != id);
            return None;
        }
        let Some(next) = lane.followers.pop_front() else {
            return self.lanes.remove(session).map(|lane| lane.has_more);
        };
        lane.first = next;
        self.ready.push_back(next);
        None
    }

    /// Notes that the store has more of a session, and says whether it has a lane here.
    pub(super) fn note_more(&mut self, session: &str) -> bool {
        (self.lanes.get_mut(session).map(|lane| lane.has_more = true)).is_some()
    }

    pub(super) fn first(&self, session: &str) -> Option<JobId> {
        self.lanes.get(session).map(|lane| lane.first)
    }

    /// The jobs behind one of a session.
    pub(super) fn behind(&self, session: &str, id: JobId) -> Vec<JobId> {
        let lane = self.lanes.get(session).into_iter();
        let jobs = lane.flat_map(|lane| std::iter::once(&lane.first).chain(&lane.followers));
        jobs.copied().skip_while(|&job| job != id).skip(1).collect()
    }

    /// The first job of each lane that has so many followers, with the last of those.
    pub(super) fn long(&self, followers: usize) -> impl Iterator<Item = (JobId, JobId)> {
        let lanes = self.lanes.values();
        lanes.filter_map(move |lane| Some((lane.first, *lane.followers.get(followers - 1)?)))
    }
}
