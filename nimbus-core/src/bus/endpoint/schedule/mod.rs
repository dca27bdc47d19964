//! Which message runs when, and when it is acknowledged. No I/O: the driver does what this says.
//!
//! A delivery is admitted by the store, waits in its session's lane, runs, has its outcome stored,
//! and only then is acknowledged and makes way for the next one of its session.

mod parked;
mod slots;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;
use tokio::time::Instant;

use super::attempt::{SetAside, Step, Work};
use super::job::{Job, JobId, Stage};
use super::journal::Batch;
use super::lanes::Lanes;
use super::runner::Ended;
use super::{Hosted, inspect};
use crate::bus::{LeftBehind, clock};
use crate::store::{Admission, Change, Outcome, Status};
use crate::transport::Delivery;

pub(super) struct Schedule {
    hosted: Arc<Hosted>,
    jobs: HashMap<JobId, Job>,
    by_message_id: HashMap<Arc<str>, JobId>,
    last_id: u64,
    lanes: Lanes,
    retries: BinaryHeap<Reverse<(Instant, JobId)>>,
    /// What the store must be told next.
    batch: Batch,
    /// The last batch, emptied, for its capacity.
    spare_batch: Batch,
    /// The jobs that hold a slot.
    running: usize,
    /// The job beside which nothing may start.
    alone: Option<JobId>,
    /// Jobs whose start is stored, so that they may run now.
    cleared: VecDeque<JobId>,
    parked: parked::Parked,
    /// How many attempts have ended.
    pub(super) attempts: u64,
}

impl Schedule {
    pub(super) fn new(hosted: Arc<Hosted>) -> Self {
        Self {
            hosted,
            jobs: HashMap::default(),
            by_message_id: HashMap::default(),
            last_id: 0,
            lanes: Lanes::default(),
            retries: BinaryHeap::new(),
            batch: Batch::default(),
            spare_batch: Batch::default(),
            running: 0,
            alone: None,
            cleared: VecDeque::new(),
            parked: parked::Parked::new(),
            attempts: 0,
        }
    }

    pub(super) fn delivered(&mut self, delivery: Delivery, wall: SystemTime, now: Instant) {
        let mut job = Job::new(
            inspect::inspect(&self.hosted, delivery.bytes, delivery.properties, wall),
            now,
        );
        if let Some(&twin_id) = self.by_message_id.get(&job.message_id)
            && let Some(twin) = self.jobs.get_mut(&twin_id)
        {
            // A stale twin must give up its place: what stood before it may come again only now.
            if twin.has_begun() || !twin.is_stale() {
                return twin.receipts.push(delivery.receipt);
            }
            self.remove(twin_id);
        }
        job.receipts.push(delivery.receipt);
        if !self.hosted.shared.store.is_durable() {
            job.suspect_by_interruptions(delivery.interruptions);
        }
        let id = self.insert(job);
        self.admit(id);
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.batch.0.is_empty()
    }

    /// The changes that have gathered, if any.
    pub(super) fn take_batch(&mut self) -> Option<Batch> {
        self.has_changes()
            .then(|| mem::replace(&mut self.batch, mem::take(&mut self.spare_batch)))
    }

    /// The store has committed a batch.
    pub(super) fn applied(&mut self, (mut changes, mut ids): Batch, admissions: Vec<Admission>) {
        let mut admissions = admissions.into_iter();
        for (change, id) in changes.drain(..).zip(ids.drain(..)) {
            match change {
                Change::Admit(_) => match admissions.next() {
                    Some(admission) => self.admitted(id, admission),
                    None => self.admit(id),
                },
                Change::Start { .. } => self.cleared.push_back(id),
                Change::Finish(outcome) => self.finished(id, &outcome),
                Change::Park { lease_until, .. } => self.session_parked(id, lease_until),
                Change::Retry { .. } | Change::Release { .. } => {}
            }
        }
        self.spare_batch = (changes, ids);
    }

    pub(super) fn attempted(&mut self, id: JobId, ended: Ended) {
        self.attempts += 1;
        self.free_slot(id);
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let step = match ended {
            Ended::With(work, step) => {
                job.work = Some(work);
                step
            }
            Ended::Panicked(panic) => Step::Finish(Outcome {
                reason: Some(format!("the attempt ended unexpectedly: {panic}")),
                blocks: true,
                ..Outcome::new(Arc::clone(&job.message_id), Status::Failed, clock::now())
            }),
        };
        job.suspicion = Default::default();
        let change = match step {
            Step::Retry { attempt, after } => {
                job.stage = Stage::BackingOff;
                self.retries.push(Reverse((Instant::now() + after, id)));
                Change::Retry {
                    message_id: Arc::clone(&job.message_id),
                    attempt,
                }
            }
            Step::Finish(outcome) => {
                job.stage = Stage::Finishing;
                Change::Finish(outcome)
            }
        };
        self.record(id, change);
    }

    /// Makes the retries that are due ready, and gives the time of the next one.
    pub(super) fn release_retries(&mut self, now: Instant) -> Option<Instant> {
        while let Some(&Reverse((due, id))) = self.retries.peek() {
            if due > now {
                return Some(due);
            }
            self.retries.pop();
            if let Some(job) = self.jobs.get_mut(&id) {
                job.stage = Stage::Waiting;
                self.lanes.ready.push_back(id);
            }
        }
        None
    }

    /// Forgets what its queue has taken back, so that it leaves room for the redeliveries.
    pub(super) fn drop_stale(&mut self) {
        self.remove_where(|job| {
            matches!(job.stage, Stage::Waiting | Stage::BackingOff) && job.is_stale()
        });
    }

    /// Whether nothing can run, now or after a retry. While the bus stops, only what already runs counts.
    pub(super) fn is_quiet(&self) -> bool {
        let no_work = if self.hosted.shared.is_stopping() {
            self.running == 0
        } else {
            self.jobs.is_empty() && !self.parked.worth_a_look
        };
        no_work && !self.has_changes()
    }

    /// Tells the store that this process lets go of its unfinished jobs, and was not killed by them.
    pub(super) fn let_go(&mut self) {
        self.parked.acknowledge_withheld();
        let cut_off = |job: &Job| matches!(job.stage, Stage::Starting | Stage::Running);
        for (&id, job) in self
            .jobs
            .iter()
            .filter(|(_, job)| job.leased || cut_off(job))
        {
            self.batch.0.push(Change::Release {
                message_id: Arc::clone(&job.message_id),
            });
            self.batch.1.push(id);
        }
    }

    pub(super) fn left_behind(&self) -> LeftBehind {
        let is_interrupted = |job: &&Job| matches!(job.stage, Stage::Running | Stage::Finishing);
        let mut interrupted: Vec<_> = self
            .jobs
            .values()
            .filter(is_interrupted)
            .map(|job| job.message_id.to_string())
            .collect();
        interrupted.sort();
        LeftBehind {
            endpoint: self.hosted.name.to_string(),
            waiting: self.jobs.len() - interrupted.len(),
            interrupted,
            ..LeftBehind::default()
        }
    }

    fn admit(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let Some(work) = &job.work else { return };
        job.stage = Stage::Admitting;
        let arrival = work.arrival.clone();
        self.record(id, Change::Admit(arrival));
    }

    fn admitted(&mut self, id: JobId, admission: Admission) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        match admission {
            Admission::Run {
                redelivered,
                starts,
                attempts,
            } => {
                if self.hosted.shared.store.is_durable() {
                    job.suspect_by_starts(redelivered, starts);
                }
                if let Some(work) = &mut job.work {
                    work.resume(&self.hosted, &attempts);
                }
                self.enqueue(id);
            }
            Admission::Parked { blocked: true } if job.is_request() => self.refuse_request(id),
            Admission::Parked { blocked } => {
                self.parked.gained(usize::from(!blocked));
                self.settle_parked(id);
            }
            Admission::Duplicate => self.settle(id),
        }
    }

    fn finished(&mut self, id: JobId, outcome: &Outcome) {
        let Some(job) = self.jobs.get(&id) else {
            return;
        };
        if !outcome.blocks && !job.leased {
            return self.settle(id);
        }
        let (lane, leased) = (job.lane.clone(), job.leased);
        if let Some(session) = lane.as_deref().filter(|_| outcome.blocks) {
            for follower in self.lanes.followers(session) {
                self.leave_lane(follower);
                if self.jobs.get(&follower).is_some_and(Job::is_request) {
                    self.refuse_request(follower);
                } else {
                    self.hand_to_store(follower);
                }
            }
        }
        self.settle(id);
        if leased {
            self.parked
                .finished_one(lane.is_none_or(|session| !self.lanes.contains(&session)));
        }
    }

    /// Answers a request whose session is blocked, outside that session.
    fn refuse_request(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let Some(work) = &mut job.work else { return };
        let reason = format!(
            "its session {:?} is blocked at the endpoint `{}` by an earlier message that failed; \
             resubmit or skip that one first",
            work.arrival.session.as_deref().unwrap_or_default(),
            self.hosted.name
        );
        work.set_aside = Some(SetAside::passing(Status::Failed, reason));
        job.stage = Stage::Waiting;
        self.lanes.ready.push_front(id);
    }

    /// Lets go of a job that the store has probably parked. A delivery is offered to the store
    /// again rather than acknowledged on trust.
    fn hand_to_store(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        if job.receipts.is_empty() {
            self.remove(id);
        } else {
            self.parked.leased -= usize::from(mem::take(&mut job.leased));
            self.admit(id);
        }
    }

    fn enqueue(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        job.stage = Stage::Waiting;
        job.lane = job
            .work
            .as_ref()
            .and_then(|work| work.arrival.session.clone());
        self.lanes.enter(job.lane.as_ref(), id);
    }

    fn record(&mut self, id: JobId, change: Change) {
        self.batch.0.push(change);
        self.batch.1.push(id);
    }

    fn insert(&mut self, job: Job) -> JobId {
        self.last_id += 1;
        let id = JobId(self.last_id);
        self.parked.leased += usize::from(job.leased);
        self.by_message_id.insert(Arc::clone(&job.message_id), id);
        self.jobs.insert(id, job);
        id
    }

    /// The store has the message: removes the job, and acknowledges its deliveries.
    fn settle(&mut self, id: JobId) {
        if let Some(mut job) = self.remove(id) {
            job.acknowledge();
        }
    }

    fn remove(&mut self, id: JobId) -> Option<Job> {
        let job = self.jobs.remove(&id)?;
        if let Some(session) = &job.lane {
            self.lanes.leave(session, id);
        }
        self.by_message_id.remove(&job.message_id);
        self.parked.leased -= usize::from(job.leased);
        Some(job)
    }

    fn remove_where(&mut self, unwanted: impl Fn(&Job) -> bool) {
        let ids: Vec<JobId> = self
            .jobs
            .iter()
            .filter(|(_, job)| unwanted(job))
            .map(|(&id, _)| id)
            .collect();
        for id in ids {
            self.remove(id);
        }
    }

    fn leave_lane(&mut self, id: JobId) {
        if let Some(session) = self.jobs.get_mut(&id).and_then(|job| job.lane.take()) {
            self.lanes.leave(&session, id);
        }
    }
}
