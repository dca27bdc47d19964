//! How many messages an endpoint takes in, and how many it runs.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use super::{Job, JobId, Schedule, Stage, Work};
use crate::store::Change;

impl Schedule {
    /// How many more deliveries it takes.
    pub(in super::super) fn room(&self) -> usize {
        let (shared, held) = (&self.hosted.shared, self.jobs.len() - self.parked.leased);
        if shared.is_stopping() && !self.serves_requests_while_stopping() {
            0
        } else if !shared.transport.is_durable() && self.awaiting_replies() > 0 {
            // The request that a handler waits for may stand far back in this very queue.
            // The in-memory queue's own bound counts what is taken from it, so this is bounded.
            usize::MAX
        } else if self.parks_too_much_in_memory() {
            0
        } else {
            usize::from(self.hosted.settings.prefetch).saturating_sub(held)
        }
    }

    /// The next job to run, which from now on holds a slot.
    pub(in super::super) fn next_to_run(&mut self, wall: SystemTime) -> Option<(JobId, Box<Work>)> {
        loop {
            let id = match self.cleared.pop_front() {
                Some(id) => id,
                None => {
                    let id = self.next_ready()?;
                    if !self.take_slot(id, wall) {
                        continue;
                    }
                    id
                }
            };
            if let Some(job) = self.jobs.get_mut(&id)
                && let Some(work) = job.work.take()
            {
                job.stage = Stage::Running;
                return Some((id, work));
            }
        }
    }

    pub(super) fn free_slot(&mut self, id: JobId) {
        self.running -= 1;
        self.alone.take_if(|alone| *alone == id);
    }

    fn next_ready(&mut self) -> Option<JobId> {
        let (concurrency, stopping) = (
            self.hosted.settings.concurrency,
            self.hosted.shared.is_stopping(),
        );
        let first = loop {
            match self.jobs.get(self.lanes.ready.front()?) {
                Some(job) => break job,
                None => self.lanes.ready.pop_front(),
            };
        };
        let crowded = self.alone.is_some() || (first.suspicion.run_alone && self.running > 0);
        if self.running < concurrency && !crowded && !stopping {
            return self.lanes.ready.pop_front();
        }

        // Handlers that wait for a reply lend their slots to requests, which may be those very ones.
        let awaiting = self.awaiting_replies();
        let lends = if stopping {
            self.serves_requests_while_stopping()
        } else {
            awaiting > 0
        };
        if !lends || self.running.saturating_sub(awaiting) >= concurrency {
            return None;
        }
        let is_request = |id| self.jobs.get(id).is_some_and(Job::is_request);
        let position = self.lanes.ready.iter().position(is_request)?;
        self.lanes.ready.remove(position)
    }

    /// Gives a job a slot, and says whether it may run at once.
    fn take_slot(&mut self, id: JobId, wall: SystemTime) -> bool {
        let Some(job) = self.jobs.get_mut(&id) else {
            return false;
        };
        if job.is_stale() || (job.leased && job.lease_lapsed) {
            self.settle(id);
            return false;
        }
        if job.leased && !self.parked.holds_leases(wall) {
            self.give_up_leases();
            return false;
        }
        self.running += 1;
        if job.suspicion.run_alone {
            self.alone = Some(id);
        }
        if !job.suspicion.note_start {
            return true;
        }
        job.stage = Stage::Starting;
        let message_id = Arc::clone(&job.message_id);
        self.record(id, Change::Start { message_id });
        false
    }

    fn awaiting_replies(&self) -> usize {
        self.hosted.awaiting_replies.load(Ordering::SeqCst)
    }

    /// A handler that is finishing may need an answer from an endpoint of this process.
    fn serves_requests_while_stopping(&self) -> bool {
        self.hosted
            .shared
            .handlers_awaiting_replies
            .load(Ordering::SeqCst)
            > 0
    }
}
