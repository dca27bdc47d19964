//! Leaving work to the store: what waits, what fills the prefetch, and what others could run.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::job::{Job, JobId, Level, Stage};
use super::{Action, Machine};
use crate::bus::clock::Reading;
use crate::store::{Arrival, Change, Outlook, Wait};

/// A long lane is parked only once its messages wait this long, so that a fast one never is.
const PATIENCE: Duration = Duration::from_millis(100);
/// And a short one after this long.
const LONG_PATIENCE: Duration = Duration::from_secs(1);
/// Past this backlog in a store that is only memory, back-pressure wins over fairness.
const MOST_PARKED_IN_MEMORY: usize = 10_000;

#[derive(Default)]
pub(super) struct Backlog {
    /// About how many parked records wait for their turn.
    records: usize,
    /// Deliveries that were parked past the limit in memory. They keep their queue full.
    withheld: Vec<JobId>,
}

impl Backlog {
    pub(super) fn finished(&mut self, was_parked: bool) {
        self.records = self.records.saturating_sub(was_parked.into());
    }
}

/// Why an endpoint takes no more deliveries, though it has free slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hindrance {
    Paused,
    /// Messages that wait for a retry fill its prefetch, and the store cannot hold them.
    RetriesFillPrefetch,
    /// The backlog of busy keys fills the store in memory.
    BacklogFillsMemory,
}

impl<W: AsRef<Arrival>> Machine<W> {
    /// What is not worth doing at every event. The driver calls it a few times a second.
    pub(crate) fn tick(&mut self, now: Reading) {
        // With a slow store, one claim would follow another and the endpoint never be quiet.
        self.claims.is_wanted |= !self.policy.fenced && !self.claims.is_in_flight();
        if self.hands_over() {
            self.ids_where(Job::is_idle)
                .into_iter()
                .for_each(|id| self.leave(id));
        } else if self.settings.ordered && !self.parks_too_much_in_memory() {
            self.park_busy_lanes(now);
            self.share_ready_lanes(now);
        }
    }

    pub(crate) fn hindrance(&self) -> Option<Hindrance> {
        let is_idle = self.slots.running < self.settings.concurrency;
        let backs_off = |job: &Job<W>| job.stage == Stage::BackingOff && !job.is_parked;
        if self.outlook.paused {
            Some(Hindrance::Paused)
        } else if is_idle && self.parks_too_much_in_memory() {
            Some(Hindrance::BacklogFillsMemory)
        } else {
            (is_idle
                && !self.policy.fenced
                && self.is_crowded()
                && self.jobs.values().any(backs_off))
            .then_some(Hindrance::RetriesFillPrefetch)
        }
    }

    /// Whether it gives each key to the store as soon as that is not running.
    pub(crate) fn hands_over(&self) -> bool {
        self.outlook.paused || self.yields_queue()
    }

    /// Whether another replica is to read the queue from now on.
    pub(crate) fn yields_queue(&self) -> bool {
        // A queue in memory may be this process's alone.
        let is_shared = self.policy.fenced && !self.policy.queue_is_volatile;
        is_shared && self.conditions.is_stopping && self.conditions.peers > 0
    }

    /// Whether it yields its queue, and all that the queue then delivers again can be known for a copy.
    pub(crate) fn may_close_queue(&self) -> bool {
        let is_being_stored = |job: &Job<W>| matches!(job.stage, Stage::Admitting | Stage::Leaving);
        self.yields_queue()
            && !(self.jobs.values()).any(|job| job.is_nameless && is_being_stored(job))
    }

    /// Tells the store that this process lets go of its unfinished jobs, and was not killed by
    /// them. Nothing runs any more, and the answer is not waited for.
    pub(crate) fn let_go(&mut self) {
        self.count_backlog(Some(0));
        let is_held = |job: &Job<W>| match job.stage {
            Stage::Admitting | Stage::Finishing | Stage::Leaving => false,
            Stage::Starting | Stage::Running => self.policy.fenced || !job.is_lost,
            Stage::Waiting | Stage::BackingOff => self.policy.fenced || job.is_parked,
        };
        for id in self.ids_where(is_held) {
            self.record(id, self.jobs[&id].farewell(self.policy.fenced));
        }
    }

    /// Gives the store a job, unless it is busy, and those behind it.
    pub(super) fn leave(&mut self, id: JobId) {
        for each in self.followers(id).into_iter().rev().chain([id]) {
            let Some(job) = self.jobs.get_mut(&each).filter(|job| job.is_idle()) else {
                continue;
            };
            if self.policy.fenced {
                job.stage = Stage::Leaving;
                let change = job.farewell(true);
                self.record(each, change);
            } else {
                // Its lease has lapsed, and may be another's now.
                self.hand_to_store(each);
            }
        }
    }

    /// Gives the store a job that has just run, and those behind it.
    pub(super) fn leave_with(&mut self, id: JobId, change: Change) {
        self.leave(id);
        if let Some(job) = self.jobs.get_mut(&id) {
            job.stage = Stage::Leaving;
            self.record(id, change);
        }
    }

    /// The store has taken a job over.
    pub(super) fn left(&mut self, id: JobId, wait: Option<&Wait>) {
        let claims = &mut self.claims;
        match wait {
            Some(wait) if wait.handoff.is_none() => {
                claims.next_due = Some(claims.next_due.map_or(wait.until, |at| at.min(wait.until)));
                claims.last_retry = claims.last_retry.max(Some(wait.until));
            }
            // A handoff may have ended already.
            _ => claims.is_wanted = true,
        }
        match wait {
            Some(_) => self.settle(id),
            None => self.settle_parked(id),
        }
    }

    /// Lets go of a job that the store has parked.
    pub(super) fn settle_parked(&mut self, id: JobId) {
        self.backlog.records += usize::from(self.jobs.get(&id).is_some_and(|job| !job.is_parked));
        if self.parks_too_much_in_memory() {
            self.remove(id);
            self.backlog.withheld.push(id);
        } else {
            self.settle(id);
        }
    }

    pub(super) fn count_backlog(&mut self, records: Option<usize>) {
        self.backlog.records = records.unwrap_or(self.backlog.records);
        if !self.parks_too_much_in_memory() {
            (self.actions).extend(self.backlog.withheld.drain(..).map(Action::Acknowledge));
        }
    }

    pub(super) fn parks_too_much_in_memory(&self) -> bool {
        self.policy.store_is_volatile && self.backlog.records >= MOST_PARKED_IN_MEMORY
    }

    /// Whether its queue may be keeping deliveries back. A transport that cannot count bytes keeps
    /// to their limit by taking fewer messages, and may stay well short of it.
    fn is_crowded(&self) -> bool {
        self.is_full() || self.live.bytes >= self.settings.prefetch_bytes / 4
    }

    /// Moves the backlog of busy sessions to the store, if it fills the prefetch while slots are
    /// free: other sessions' messages may be stuck behind it in the queue.
    fn park_busy_lanes(&mut self, now: Reading) {
        if !self.is_crowded() || self.slots.running >= self.settings.concurrency {
            return;
        }
        let long = usize::from(self.settings.prefetch / 32).max(2) - 1;
        let held_up = |followers, patience| {
            let (lanes, jobs) = (self.lanes.long(followers), &self.jobs);
            lanes.filter(move |(_, later)| now.instant - jobs[later].since >= patience)
        };
        let busy = held_up(long, PATIENCE).chain(held_up(1, LONG_PATIENCE));
        let mut busy = Vec::from_iter(busy.map(|(first, _)| first));
        busy.sort_unstable();
        busy.dedup();
        for id in busy {
            let job = &self.jobs[&id];
            if matches!(job.stage, Stage::Running | Stage::BackingOff) && !job.is_parked {
                let (message_id, lease_until) =
                    (Arc::clone(&job.message_id), self.lease_until(now));
                self.record(
                    id,
                    Change::Park {
                        message_id,
                        lease_until,
                    },
                );
            }
        }
    }

    /// The store has parked a job and those behind it.
    pub(super) fn session_parked(&mut self, id: JobId, lease_until: SystemTime) {
        let Some(job) = self.jobs.get(&id).filter(|job| !job.is_lost) else {
            return;
        };
        if self.parked.jobs == 0 {
            self.claims.lease_until = lease_until;
        }
        self.backlog.records += usize::from(!job.is_parked);
        self.regain(id);
        for follower in self.followers(id) {
            if self.jobs[&follower].is_idle() {
                self.hand_to_store(follower);
            }
        }
    }

    /// Only one replica reads a keyed queue. When its slots are taken it leaves whole keys in the
    /// store for the others, and no more than they could hold.
    fn share_ready_lanes(&mut self, now: Reading) {
        if self.slots.running < self.settings.concurrency {
            return;
        }
        let wanted = self.conditions.peers * usize::from(self.settings.prefetch);
        let has_waited = |id: &&JobId| {
            self.jobs.get(id).is_some_and(|job| {
                (job.stage, job.suspicion.level) == (Stage::Waiting, Level::Innocent)
                    && !(job.is_parked || job.is_refused())
                    && now.instant - job.since >= PATIENCE
            })
        };
        let ready = self.lanes.ready.iter().filter(has_waited).copied();
        let room = (wanted.min(Outlook::MOST_LANES)).saturating_sub(self.outlook.free_lanes);
        for id in Vec::from_iter(ready.take(room)) {
            self.outlook.free_lanes += 1;
            self.leave(id);
        }
    }

    /// In the order in which they came.
    fn ids_where(&self, is_wanted: impl Fn(&Job<W>) -> bool) -> Vec<JobId> {
        let wanted = self.jobs.iter().filter(|(_, job)| is_wanted(job));
        let mut ids = Vec::from_iter(wanted.map(|(&id, _)| id));
        ids.sort_unstable();
        ids
    }
}
