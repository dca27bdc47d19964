//! Work that the store holds: resubmitted and released messages, and the backlog of a busy session.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::{Job, JobId, Schedule, Stage, inspect};
use crate::envelope::SESSION_HEADER;
use crate::store::{Change, Claim, Claimed};
use crate::transport::{Properties, Receipt};

/// How long a killed process keeps others from its parked records.
const LEASE: Duration = Duration::from_secs(8);
/// No job starts this close to the end of its lease, since replicas' clocks differ.
const LEASE_MARGIN: Duration = Duration::from_secs(2);
/// A session is parked only once its messages wait this long, so that a fast one never is.
const PATIENCE: Duration = Duration::from_millis(100);
/// Past this backlog in a store that is only memory, back-pressure wins over fairness.
const MOST_PARKED_IN_MEMORY: usize = 10_000;

pub(super) struct Parked {
    /// How many jobs are leased.
    pub(super) leased: usize,
    lease_until: SystemTime,
    /// Whether a claim may find something.
    pub(super) worth_a_look: bool,
    /// About how many records of busy sessions are parked, leased ones included.
    backlog: usize,
    /// Deliveries that were parked past the limit in memory. They keep their queue full.
    withheld: Vec<Box<dyn Receipt>>,
}

impl Parked {
    pub(super) fn new() -> Self {
        Self {
            leased: 0,
            lease_until: SystemTime::UNIX_EPOCH,
            worth_a_look: true,
            backlog: 0,
            withheld: Vec::new(),
        }
    }

    pub(super) fn gained(&mut self, records: usize) {
        self.backlog += records;
        self.worth_a_look |= records > 0;
    }

    pub(super) fn finished_one(&mut self, lane_is_empty: bool) {
        self.backlog = self.backlog.saturating_sub(1);
        self.worth_a_look |= lane_is_empty;
    }

    pub(super) fn acknowledge_withheld(&mut self) {
        self.withheld
            .drain(..)
            .for_each(|receipt| receipt.acknowledge());
    }

    pub(super) fn holds_leases(&self, wall: SystemTime) -> bool {
        wall + LEASE_MARGIN < self.lease_until
    }
}

impl Schedule {
    pub(in super::super) fn has_leases(&self) -> bool {
        self.parked.leased > 0
    }

    pub(in super::super) fn look_for_parked_work(&mut self) {
        self.parked.worth_a_look = true;
    }

    /// The claim to make now, if any.
    pub(in super::super) fn take_claim(&mut self, wall: SystemTime) -> Option<Claim> {
        if !std::mem::take(&mut self.parked.worth_a_look) {
            return None;
        }
        let lapsed = !self.parked.holds_leases(wall);
        if lapsed {
            self.give_up_leases();
        }
        // What was given up must not be claimed back before its last attempt is stored.
        let too_early = lapsed && self.has_changes();
        self.parked.worth_a_look = too_early;
        let leased = self
            .jobs
            .values()
            .filter(|job| job.leased && !job.lease_lapsed);
        let takes_none = too_early || self.hosted.shared.is_stopping();
        let most = if takes_none {
            0
        } else {
            self.hosted.settings.prefetch
        };
        Some(Claim {
            holding: leased.map(|job| Arc::clone(&job.message_id)).collect(),
            limit: usize::from(most).saturating_sub(self.parked.leased),
            now: wall,
            lease_until: wall + LEASE,
        })
    }

    pub(in super::super) fn claimed(
        &mut self,
        records: Vec<Claimed>,
        lease_until: SystemTime,
        now: Instant,
    ) {
        self.parked.lease_until = lease_until;
        if records.is_empty() && self.parked.leased == 0 {
            self.parked.backlog = 0;
        }
        if !self.parks_too_much_in_memory() {
            self.parked.acknowledge_withheld();
        }
        for record in records {
            if let Some(&twin) = self.by_message_id.get(&record.message_id) {
                // The store owns the message, so a delivery that was about to be offered to it is done.
                if self
                    .jobs
                    .get(&twin)
                    .is_some_and(|job| job.stage != Stage::Admitting)
                {
                    self.lease(twin);
                    continue;
                }
                self.settle(twin);
            }
            let job = self.job_of(record, lease_until - LEASE, now);
            let id = self.insert(job);
            self.enqueue(id);
        }
    }

    fn job_of(&self, record: Claimed, wall: SystemTime, now: Instant) -> Job {
        let session = record
            .session
            .as_ref()
            .map(|key| (SESSION_HEADER.to_owned(), key.to_string()));
        let properties = Properties {
            message_id: Some(Arc::clone(&record.message_id)),
            headers: session.into_iter().collect(),
            ..Properties::default()
        };
        let mut work = inspect::inspect(&self.hosted, record.bytes, properties, wall);
        work.arrival.message_id = record.message_id;
        work.arrival.session = record.session;
        work.arrival.ordered = record.ordered;
        work.may_expire = !record.resubmitted;
        work.resume(&self.hosted, &record.attempts);
        let mut job = Job {
            leased: true,
            ..Job::new(work, now)
        };
        job.suspect_by_starts(record.interrupted, record.starts);
        job
    }

    /// Moves the backlog of busy sessions to the store, if it fills the prefetch while slots are
    /// free: other sessions' messages may be stuck behind it in the queue.
    pub(in super::super) fn park_busy_sessions(&mut self, wall: SystemTime, now: Instant) {
        let settings = self.hosted.settings;
        let starving = self.jobs.len() - self.parked.leased >= usize::from(settings.prefetch)
            && self.running < settings.concurrency;
        if !starving || !settings.ordered || self.parks_too_much_in_memory() {
            return;
        }
        let length = usize::from(settings.prefetch / 32).max(2);
        let busy = self.lanes.long(length - 1).filter_map(|(first, later)| {
            let (job, later) = (self.jobs.get(&first)?, self.jobs.get(&later)?);
            let is_held_up = matches!(job.stage, Stage::Running | Stage::BackingOff)
                && now.duration_since(later.since) >= PATIENCE;
            (is_held_up && !job.leased && !job.is_stale())
                .then(|| (first, Arc::clone(&job.message_id)))
        });
        for (id, message_id) in busy.collect::<Vec<_>>() {
            self.record(
                id,
                Change::Park {
                    message_id,
                    lease_until: wall + LEASE,
                },
            );
        }
    }

    /// The store has parked a job and those behind it.
    pub(super) fn session_parked(&mut self, id: JobId, lease_until: SystemTime) {
        let Some(session) = self.jobs.get(&id).and_then(|job| job.lane.clone()) else {
            return;
        };
        if self.parked.leased == 0 {
            self.parked.lease_until = lease_until;
        }
        self.lease(id);
        let followers = self.lanes.followers(&session);
        self.parked.gained(1 + followers.len());
        for follower in followers {
            self.leave_lane(follower);
            self.hand_to_store(follower);
        }
    }

    /// Forgets the leased jobs that do not run: another replica may have claimed them by now.
    /// Those that run are not retried, unless they are claimed again first.
    pub(super) fn give_up_leases(&mut self) {
        for job in self.jobs.values_mut().filter(|job| job.leased) {
            job.lease_lapsed = true;
            job.acknowledge();
        }
        self.remove_where(|job| job.leased && is_idle(job));
    }

    /// Lets go of a delivery that the store has parked.
    pub(super) fn settle_parked(&mut self, id: JobId) {
        if !self.parks_too_much_in_memory() {
            self.settle(id);
        } else if let Some(job) = self.remove(id) {
            self.parked.withheld.extend(job.receipts);
        }
    }

    pub(super) fn parks_too_much_in_memory(&self) -> bool {
        self.parked.backlog >= MOST_PARKED_IN_MEMORY && !self.hosted.shared.store.is_durable()
    }

    fn lease(&mut self, id: JobId) {
        if let Some(job) = self.jobs.get_mut(&id) {
            self.parked.leased += usize::from(!std::mem::replace(&mut job.leased, true));
            job.lease_lapsed = false;
            job.acknowledge();
        }
    }
}

fn is_idle(job: &Job) -> bool {
    matches!(job.stage, Stage::Waiting | Stage::BackingOff)
}
