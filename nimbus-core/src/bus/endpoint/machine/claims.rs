//! Taking work from the store, and staying sure that it is still this replica's.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::job::{Job, JobId, Level, Stage};
use super::{Action, Machine};
use crate::bus::clock::Reading;
use crate::store::{Arrival, Claim, Claims, Outlook};

/// Without a fence, no job starts this close to the end of its lease, since replicas' clocks differ.
const LEASE_MARGIN: Duration = Duration::from_secs(2);
/// A lease has ended only once its time is past.
const MOMENT: Duration = Duration::from_millis(1);

/// A record that a claim has taken.
pub(crate) struct Gained<W> {
    pub(crate) work: W,
    pub(crate) was_interrupted: bool,
    pub(crate) starts: u32,
    /// Whether it has waited in the store before, and so does again for each retry.
    pub(crate) has_waited: bool,
}

pub(super) struct Claiming {
    /// Whether a claim may find something.
    pub(super) is_wanted: bool,
    pub(super) was_last: bool,
    /// The claim that the store has now: its term if it renews, its time, and its leases' end.
    in_flight: Option<(Option<u64>, SystemTime, SystemTime)>,
    /// The term in which the store last confirmed what this replica owns.
    confirmed_in: Option<u64>,
    renew_at: Option<Instant>,
    /// When a record that waits in the store is next due.
    pub(super) next_due: Option<SystemTime>,
    /// When the last retry that this replica parked is due.
    pub(super) last_retry: Option<SystemTime>,
    /// Without a fence: when the leases on its parked jobs end.
    pub(super) lease_until: SystemTime,
}

impl Claiming {
    pub(super) fn new() -> Self {
        Self {
            is_wanted: true,
            was_last: false,
            in_flight: None,
            confirmed_in: None,
            renew_at: None,
            next_due: None,
            last_retry: None,
            lease_until: SystemTime::UNIX_EPOCH,
        }
    }

    pub(super) fn has_lapsed(&self, now: Reading) -> bool {
        now.wall + LEASE_MARGIN >= self.lease_until
    }

    pub(super) fn is_in_flight(&self) -> bool {
        self.in_flight.is_some()
    }
}

impl<W: AsRef<Arrival>> Machine<W> {
    pub(crate) fn look_for_parked_work(&mut self) {
        self.claims.is_wanted = true;
    }

    /// The store has said what there is to do.
    pub(crate) fn saw(&mut self, outlook: Outlook) {
        let has_work = outlook.free_lanes > 0 || outlook.unsettled;
        self.claims.is_wanted |= has_work && !outlook.paused && !self.claims.is_in_flight();
        self.outlook = outlook;
    }

    /// A replica whose lease has lapsed may have lost anything, until a claim has told it what.
    pub(super) fn is_sure_of_its_records(&self) -> bool {
        self.conditions.term.is_some() && self.conditions.term == self.claims.confirmed_in
    }

    pub(super) fn expects_nothing(&self) -> bool {
        self.outlook.paused || (!self.claims.is_wanted && self.claims.last_retry.is_none())
    }

    /// Notes what has come due, and gives the time at which more does.
    pub(super) fn advance_claims(&mut self, now: Reading) -> Option<Instant> {
        let due = self.claims.next_due? + MOMENT;
        match due.duration_since(now.wall) {
            Ok(rest) if !rest.is_zero() => now.instant.checked_add(rest),
            _ => {
                (self.claims.next_due, self.claims.is_wanted) = (None, true);
                None
            }
        }
    }

    pub(super) fn next_claim(&mut self, now: Reading) -> Option<Claim> {
        let mut takes = !self.conditions.is_stopping && !self.outlook.paused;
        let renews = if self.policy.fenced {
            self.conditions.term?;
            if self.jobs.is_empty() {
                self.claims.renew_at = None;
            }
            let interval = self.policy.lease / 4;
            let is_time =
                now.instant >= *(self.claims.renew_at).get_or_insert(now.instant + interval);
            let renews = is_time || !self.is_sure_of_its_records();
            if !mem::take(&mut self.claims.is_wanted) && !renews {
                return None;
            }
            self.claims.renew_at.take_if(|_| renews);
            renews
        } else {
            if !mem::take(&mut self.claims.is_wanted) {
                return None;
            }
            if self.claims.has_lapsed(now) {
                let parked = self.jobs.iter().filter(|(_, job)| job.is_parked);
                self.lose(parked.map(|(&id, _)| id).collect());
                // What was given up must not be claimed back before its last attempt is stored.
                self.claims.is_wanted = self.has_changes();
                takes &= !self.has_changes();
            }
            true
        };

        let is_held = |job: &&Job<W>| match self.policy.fenced {
            true => job.stage != Stage::Admitting,
            false => job.is_parked && !job.is_lost,
        };
        let holding = self.jobs.values().filter(is_held);
        let mut holding = Vec::from_iter(holding.map(|job| Arc::clone(&job.message_id)));
        holding.sort_unstable();
        let lease_until = self.lease_until(now);
        let term = self.conditions.term.filter(|_| renews);
        self.claims.in_flight = Some((term, now.wall, lease_until));
        Some(Claim {
            holding,
            renews,
            lanes: self.room_for_lanes(),
            bytes: (self.settings.prefetch_bytes.max(1)).saturating_sub(self.parked.bytes),
            ..Claim::new(
                if takes { self.room_for_records() } else { 0 },
                now.wall,
                lease_until,
            )
        })
    }

    fn room_for_records(&self) -> usize {
        let room = usize::from(self.settings.prefetch).saturating_sub(self.parked.jobs);
        // A few slow lanes must not keep others out with the records that wait in them.
        let is_starved =
            self.slots.running < self.settings.concurrency && self.lanes.ready.is_empty();
        match is_starved && self.policy.fenced {
            true => room.max(Claim::PER_SESSION),
            false => room,
        }
    }

    /// Little more than it can run at once, so that the other replicas get the rest.
    fn room_for_lanes(&self) -> usize {
        let is_claimed_head = |(id, job): &(&JobId, &Job<W>)| {
            job.is_parked
                && job.suspicion.level == Level::Innocent
                && job
                    .lane()
                    .is_none_or(|lane| self.lanes.first(lane) == Some(**id))
        };
        let concurrency = self.settings.concurrency;
        (concurrency.saturating_add(concurrency.div_ceil(4)))
            .saturating_sub(self.jobs.iter().filter(is_claimed_head).count())
    }

    /// The claim has failed, or may have: what it took runs out and comes again.
    pub(crate) fn claim_failed(&mut self) {
        self.claims.in_flight = None;
    }

    /// The store has answered the claim. `gained` stands for the answer's records.
    pub(crate) fn claimed(&mut self, answer: &Claims, gained: Vec<Gained<W>>, now: Reading) {
        let Some((term, asked_at, lease_until)) = self.claims.in_flight.take() else {
            return;
        };
        let claims = &mut self.claims;
        claims.confirmed_in = term.or(claims.confirmed_in);
        claims.lease_until = lease_until;
        claims.is_wanted |= answer.unsettled;
        claims.next_due = answer.next_due;
        claims.last_retry.take_if(|due| *due < asked_at);
        let is_empty = gained.is_empty() && self.parked.jobs == 0;
        self.count_backlog(answer.backlog.or(is_empty.then_some(0)));

        self.lose(answer.lost.iter().filter_map(|id| self.find(id)).collect());
        for record in gained {
            if let Some(twin) = self.find(&record.work.as_ref().message_id) {
                if self.jobs[&twin].stage != Stage::Admitting {
                    self.regain(twin);
                    continue;
                }
                // The store owns the message, so a delivery that was about to be offered to it is done.
                self.settle(twin);
            }
            let mut job = Job::new(record.work, now.instant);
            job.is_parked = true;
            job.suspect_by_starts(record.was_interrupted, record.starts);
            if record.has_waited {
                job.backed_off = Duration::MAX;
            }
            let id = self.insert(job);
            self.enqueue(id);
        }
    }

    /// Another replica may have these jobs. Those that run go on, but are not retried.
    fn lose(&mut self, mut ids: Vec<JobId>) {
        ids.sort_unstable();
        for id in ids {
            // A refusal is about a record that is over.
            if let Some(job) = self.jobs.get_mut(&id).filter(|job| !job.is_refused()) {
                job.is_lost = true;
                self.leave(id);
            }
        }
    }

    /// The store has leased a job that is here already to this replica.
    pub(super) fn regain(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        job.is_lost = false;
        if !mem::replace(&mut job.is_parked, true) {
            (self.live.jobs, self.live.bytes) = (self.live.jobs - 1, self.live.bytes - job.bytes);
            self.parked.jobs += 1;
            self.parked.bytes += job.bytes;
        }
        self.actions.push_back(Action::Acknowledge(id));
    }
}
