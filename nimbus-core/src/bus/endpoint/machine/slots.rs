//! How many messages an endpoint takes in, and which of them it runs.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::job::{JobId, Level, Order, Stage};
use super::{Machine, Step};
use crate::bus::clock::Reading;
use crate::store::{Arrival, Attempt, Change};

/// How long nothing starts beside an accused message. What kills a process mostly does so at once.
const QUARANTINE: Duration = Duration::from_secs(2);

/// A job that has a slot, and is to run now.
pub(crate) struct Run<W> {
    pub(crate) id: JobId,
    pub(crate) work: W,
    pub(crate) order: Order,
    /// Attempts of its record that `work` does not know of yet.
    pub(crate) history: Vec<Attempt>,
    /// Whether the transport is to count this start.
    pub(crate) tell_transport: bool,
}

#[derive(Default)]
pub(super) struct Slots {
    /// The jobs that hold one.
    pub(super) running: usize,
    /// Jobs whose start is stored, so that they may run now.
    pub(super) cleared: VecDeque<JobId>,
    /// Suspects that are ready, and wait for each other rather than hold up the rest.
    suspects: VecDeque<JobId>,
    suspects_running: usize,
    /// The accused one that runs, and the end of its quarantine.
    accused: Option<(JobId, Instant)>,
    /// Whether the others get the free slots before the next accused one does.
    is_others_turn: bool,
}

impl<W: AsRef<Arrival>> Machine<W> {
    /// Whether it takes another delivery.
    pub(crate) fn has_room(&self) -> bool {
        let conditions = self.conditions;
        let is_closed = conditions.is_stopping && !conditions.any_awaits_reply;
        if is_closed || self.hands_over() || (self.policy.fenced && conditions.term.is_none()) {
            return false;
        }
        // The request that a handler waits for may stand far back in this very queue.
        // The in-memory queue's own bound counts what is taken from it, so this is bounded.
        (self.policy.queue_is_volatile && conditions.awaiting_replies > 0)
            || !(self.is_full() || self.parks_too_much_in_memory())
    }

    /// How many of its jobs hold a slot, and how many do not.
    pub(crate) fn occupancy(&self) -> (usize, usize) {
        let running = self.slots.running;
        (running, self.jobs.len().saturating_sub(running))
    }

    pub(super) fn is_full(&self) -> bool {
        self.live.jobs >= usize::from(self.settings.prefetch)
            || (self.live.jobs > 0 && self.live.bytes >= self.settings.prefetch_bytes)
    }

    /// The next job to run, which holds a slot until it has [ended](Self::ended).
    pub(crate) fn next_run(&mut self, now: Reading) -> Option<Run<W>> {
        if self.policy.fenced && !self.is_sure_of_its_records() {
            return None;
        }
        loop {
            let id = match self.slots.cleared.pop_front() {
                Some(id) => id,
                None => {
                    let id = self.next_ready(now.instant)?;
                    if !self.take_slot(id, now.instant) {
                        continue;
                    }
                    id
                }
            };
            let Some(job) = self.jobs.get_mut(&id) else {
                continue;
            };
            job.is_lost |= job.is_parked && !self.policy.fenced && self.claims.has_lapsed(now);
            if job.is_lost {
                job.stage = Stage::Waiting;
                self.free_slot(id);
                self.leave(id);
            } else if let Some(work) = job.work.take() {
                job.stage = Stage::Running;
                return Some(Run {
                    id,
                    work,
                    order: job.order.clone(),
                    history: mem::take(&mut job.history),
                    tell_transport: job.suspicion.tell_transport,
                });
            }
        }
    }

    /// A run is not made after all, since its delivery was [taken back](Self::taken_back).
    pub(crate) fn never_began(&mut self, run: Run<W>, now: Reading) {
        self.ended(run.id, run.work, Step::NotRun, now);
        self.taken_back(run.id);
    }

    pub(super) fn free_slot(&mut self, id: JobId) {
        let slots = &mut self.slots;
        slots.running -= 1;
        slots.suspects_running -= usize::from(self.jobs[&id].suspicion.level > Level::Innocent);
        slots.is_others_turn |= slots.accused.take_if(|(job, _)| *job == id).is_some();
    }

    fn next_ready(&mut self, now: Instant) -> Option<JobId> {
        let (concurrency, conditions) = (self.settings.concurrency, self.conditions);
        let is_quarantined = self.slots.accused.is_some_and(|(_, end)| now < end);
        if self.slots.running < concurrency && !is_quarantined && !conditions.is_stopping {
            return self.next_in_turn();
        }
        self.slots.is_others_turn = false;

        // Handlers that wait for a reply lend their slots to requests, which may be those very ones.
        let lends = match conditions.is_stopping {
            true => conditions.any_awaits_reply,
            false => conditions.awaiting_replies > 0,
        };
        let at_work = (self.slots.running).saturating_sub(conditions.awaiting_replies);
        if !lends || at_work >= concurrency {
            return None;
        }
        let is_request = |id| {
            (self.jobs.get(id)).is_some_and(|job| job.is_request && job.stage == Stage::Waiting)
        };
        let position = self.lanes.ready.iter().position(is_request)?;
        self.lanes.ready.remove(position)
    }

    fn next_in_turn(&mut self) -> Option<JobId> {
        loop {
            if !self.slots.is_others_turn
                && let Some(suspect) = self.next_suspect()
            {
                return Some(suspect);
            }
            let Some(id) = self.lanes.ready.pop_front() else {
                self.slots.is_others_turn = false;
                return self.next_suspect();
            };
            match self.level_if_waiting(id) {
                Some(Level::Innocent) => return Some(id),
                Some(_) => self.slots.suspects.push_back(id),
                None => {}
            }
        }
    }

    fn next_suspect(&mut self) -> Option<JobId> {
        loop {
            let most = match self.level_if_waiting(*self.slots.suspects.front()?) {
                Some(Level::Accused) => 1,
                Some(_) => self.settings.concurrency.div_ceil(8),
                None => {
                    self.slots.suspects.pop_front();
                    continue;
                }
            };
            let has_room = self.slots.accused.is_none() && self.slots.suspects_running < most;
            return self.slots.suspects.pop_front_if(|_| has_room);
        }
    }

    fn level_if_waiting(&self, id: JobId) -> Option<Level> {
        let job = self.jobs.get(&id)?;
        (job.stage == Stage::Waiting).then_some(job.suspicion.level)
    }

    /// Gives a job a slot, and says whether it may run at once.
    fn take_slot(&mut self, id: JobId, now: Instant) -> bool {
        let Some(job) = self.jobs.get_mut(&id) else {
            return false;
        };
        self.slots.running += 1;
        self.slots.suspects_running += usize::from(job.suspicion.level > Level::Innocent);
        if job.suspicion.level == Level::Accused {
            self.slots.accused = Some((id, now + QUARANTINE));
        }
        if !mem::take(&mut job.suspicion.tell_store) {
            return true;
        }
        job.stage = Stage::Starting;
        let message_id = Arc::clone(&job.message_id);
        self.record(id, Change::Start { message_id });
        false
    }
}
