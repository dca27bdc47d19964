//! The order in which jobs may run: one at a time per session, and sessions in turn.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::job::JobId;

#[derive(Default)]
pub(super) struct Lanes {
    /// Each session's jobs in order. Only the first is ever ready or begun.
    lanes: HashMap<Arc<str>, VecDeque<JobId>>,
    /// The jobs that only wait for a slot. It may name jobs that have gone.
    pub(super) ready: VecDeque<JobId>,
}

impl Lanes {
    pub(super) fn enter(&mut self, session: Option<&Arc<str>>, id: JobId) {
        let Some(session) = session else {
            return self.ready.push_back(id);
        };
        match self.lanes.entry(Arc::clone(session)) {
            Entry::Occupied(lane) => lane.into_mut().push_back(id),
            Entry::Vacant(lane) => {
                lane.insert(VecDeque::from([id]));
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
        if lane.front() != Some(&id) {
            return lane.retain(|&other| other != id);
        }
        lane.pop_front();
        match lane.front() {
            Some(&next) => self.ready.push_back(next),
            None => drop(self.lanes.remove(session)),
        }
    }

    pub(super) fn contains(&self, session: &str) -> bool {
        self.lanes.contains_key(session)
    }

    /// The jobs behind the first one of a session.
    pub(super) fn followers(&self, session: &str) -> Vec<JobId> {
        self.lanes
            .get(session)
            .into_iter()
            .flatten()
            .skip(1)
            .copied()
            .collect()
    }

    /// The first and the last job of each lane that is at least this long.
    pub(super) fn long(&self, length: usize) -> impl Iterator<Item = (JobId, JobId)> {
        let long = self.lanes.values().filter(move |lane| lane.len() >= length);
        long.filter_map(move |lane| Some((*lane.front()?, *lane.get(length - 1)?)))
    }
}
