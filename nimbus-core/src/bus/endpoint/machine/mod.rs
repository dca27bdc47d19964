//! Which message runs when, what the store is told, and when a delivery is acknowledged.
//!
//! It is told what happened and what time it is, and says what to do. It has no clock, no I/O and
//! no lock, so that a simulation can drive several through any order of events.
//!
//! A delivery is admitted by the store, waits in its lane, runs, has its outcome stored, and only
//! then is acknowledged and makes way for the next one of its lane. A job that the store is to keep
//! leaves in the same way: it stays here until the store has answered.

mod claims;
mod job;
mod lanes;
mod parking;
#[cfg(test)]
mod simulation;
mod slots;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use tokio::time::Instant;

pub(super) use claims::Gained;
pub(super) use job::{JobId, Order};
pub(super) use parking::Hindrance;

use crate::bus::clock::Reading;
use crate::bus::policy::{Policy, Settings};
use crate::store::{Admission, Arrival, Attempt, Change, Claim, Outcome, Outlook, Wait};
use job::{Job, Stage};
use lanes::Lanes;

/// A message whose retries would make it wait longer than this in all waits in the store.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(1);
/// How long an acknowledgement gets to reach the broker before a message without an id runs.
const TIME_TO_ACKNOWLEDGE: Duration = Duration::from_millis(100);

/// What the driver is to do with the deliveries of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Acknowledge(JobId),
    /// Drop them, and leave them to their queue.
    Abandon(JobId),
    /// Keep them, and say that the run which their transport counted has killed nothing.
    Acquit(JobId),
}

/// What the store is asked. There is one call at a time, and a batch is repeated until it succeeds.
#[derive(Debug)]
pub(super) enum Call {
    Apply(Vec<Change>),
    Claim(Claim),
}

/// How a run ended.
#[derive(Debug)]
pub(super) enum Step {
    Finish(Outcome),
    Retry {
        attempt: Option<Attempt>,
        after: Duration,
        notes: Arc<str>,
    },
    HandOff(Wait),
    /// The replica's lease ended before a handler began.
    NotRun,
}

/// What the transport and the envelope say of a delivery's past.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Provenance {
    pub(super) interruptions: u32,
    /// Its id was made up here, so its redelivery would look like another message.
    pub(super) is_nameless: bool,
}

/// What is so outside the machine at this moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Conditions {
    /// While the replica's lease is good, a number that changes whenever it has not been.
    pub(super) term: Option<u64>,
    pub(super) is_stopping: bool,
    /// How many other replicas can take work.
    pub(super) peers: usize,
    /// How many of this endpoint's handlers wait for a reply.
    pub(super) awaiting_replies: usize,
    /// Whether any of this process's handlers does.
    pub(super) any_awaits_reply: bool,
}

/// `W` is a message with whatever its handlers need, which the machine only holds.
pub(super) struct Machine<W> {
    policy: Policy,
    settings: Settings,
    conditions: Conditions,
    outlook: Outlook,
    jobs: HashMap<JobId, Job<W>>,
    by_message_id: HashMap<Arc<str>, JobId>,
    last_id: u64,
    lanes: Lanes,
    back_offs: BinaryHeap<Reverse<(Instant, JobId)>>,
    /// What the store must be told next, and for each change the job that waits for it.
    changes: Vec<Change>,
    changed: Vec<JobId>,
    /// The jobs of the batch that the store has now.
    in_flight: Vec<JobId>,
    /// The last batch, emptied, for its capacity.
    spare: Vec<Change>,
    actions: VecDeque<Action>,
    /// What the broker still has, and what the store alone has.
    live: Load,
    parked: Load,
    slots: slots::Slots,
    claims: claims::Claiming,
    backlog: parking::Backlog,
    /// How many runs have ended.
    pub(super) runs: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Load {
    jobs: usize,
    bytes: usize,
}

impl<W: AsRef<Arrival>> Machine<W> {
    pub(super) fn new(policy: Policy, settings: Settings) -> Self {
        Self {
            policy,
            settings,
            conditions: Conditions::default(),
            outlook: Outlook::default(),
            jobs: HashMap::default(),
            by_message_id: HashMap::default(),
            last_id: 0,
            lanes: Lanes::default(),
            back_offs: BinaryHeap::new(),
            changes: Vec::new(),
            changed: Vec::new(),
            in_flight: Vec::new(),
            spare: Vec::new(),
            actions: VecDeque::new(),
            live: Load::default(),
            parked: Load::default(),
            slots: slots::Slots::default(),
            claims: claims::Claiming::new(),
            backlog: parking::Backlog::default(),
            runs: 0,
        }
    }

    pub(super) fn observe(&mut self, conditions: Conditions) {
        self.conditions = conditions;
    }

    /// The job that has this message.
    pub(super) fn find(&self, message_id: &str) -> Option<JobId> {
        self.by_message_id.get(message_id).copied()
    }

    /// Gives the job that the delivery belongs to: a new one, or the one that has its id already.
    pub(super) fn delivered(&mut self, work: W, provenance: Provenance, now: Reading) -> JobId {
        if let Some(twin) = self.find(&work.as_ref().message_id) {
            return twin;
        }
        let mut job = Job::new(work, now.instant);
        job.is_nameless = provenance.is_nameless;
        if provenance.is_nameless && self.policy.fenced && !self.policy.queue_is_volatile {
            job.due = Some(now.wall + TIME_TO_ACKNOWLEDGE);
        } else if provenance.is_nameless || self.policy.store_is_volatile {
            job.suspect_by_interruptions(provenance.interruptions);
        }
        let id = self.insert(job);
        self.admit(id);
        id
    }

    /// Whether the job may run only while a delivery of it is unacknowledged.
    pub(super) fn needs_delivery(&self, id: JobId) -> bool {
        !self.policy.fenced && self.jobs.get(&id).is_some_and(|job| !job.is_parked)
    }

    /// Its queue has taken back every delivery of a job that [needs one](Self::needs_delivery).
    /// It gives up its place unless it runs: what stood before it may come again only now.
    pub(super) fn taken_back(&mut self, id: JobId) {
        let is_idle = |job: &Job<W>| job.is_idle() || job.stage == Stage::Admitting;
        if self.jobs.get(&id).is_some_and(is_idle) {
            self.remove(id);
            self.actions.push_back(Action::Abandon(id));
        }
    }

    pub(super) fn ended(&mut self, id: JobId, work: W, step: Step, now: Reading) {
        self.runs += 1;
        self.free_slot(id);
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        job.work = Some(work);
        if job.suspicion.tell_transport && !matches!(step, Step::Finish(_)) {
            self.actions.push_back(Action::Acquit(id));
        }
        if !matches!(step, Step::NotRun) {
            job.suspicion = Default::default();
        }
        let message_id = Arc::clone(&job.message_id);
        match step {
            Step::Finish(outcome) => {
                job.stage = Stage::Finishing;
                return self.record(id, Change::Finish(outcome));
            }
            Step::HandOff(wait) => return self.leave_with(id, Change::Wait(wait)),
            Step::Retry {
                attempt,
                after,
                notes,
            } => {
                (job.due, job.notes) = (Some(now.wall + after), Some(notes));
                job.backed_off = job.backed_off.saturating_add(after);
                job.stage = Stage::BackingOff;
                let is_long = self.policy.fenced && job.backed_off > LONGEST_BACK_OFF;
                if let Some(attempt) = attempt {
                    self.record(
                        id,
                        Change::Retry {
                            message_id,
                            attempt,
                        },
                    );
                }
                if is_long {
                    return self.leave(id);
                }
                self.back_offs.push(Reverse((now.instant + after, id)));
            }
            Step::NotRun => {
                self.conditions.term = None;
                job.stage = Stage::Waiting;
                self.lanes.ready.push_front(id);
            }
        }
        if self.jobs[&id].is_lost || self.hands_over() {
            self.leave(id);
        }
    }

    /// Makes ready the retries that are due, and gives the time at which to call it again.
    pub(super) fn advance(&mut self, now: Reading) -> Option<Instant> {
        while let Some(&Reverse((due, id))) = self.back_offs.peek()
            && due <= now.instant
        {
            self.back_offs.pop();
            if let Some(job) = self.jobs.get_mut(&id).filter(|job| job.is_idle()) {
                job.stage = Stage::Waiting;
                self.lanes.ready.push_back(id);
            }
        }
        let back_off = self.back_offs.peek().map(|&Reverse((due, _))| due);
        back_off.into_iter().chain(self.advance_claims(now)).min()
    }

    /// The call to make now that the last one is answered. Claims and batches take turns, so that
    /// neither starves the other.
    pub(super) fn next_call(&mut self, now: Reading) -> Option<Call> {
        let may_claim = !(self.claims.was_last && self.has_changes());
        if may_claim && let Some(claim) = self.next_claim(now) {
            self.claims.was_last = true;
            return Some(Call::Claim(claim));
        }
        self.next_batch().map(Call::Apply)
    }

    pub(super) fn next_batch(&mut self) -> Option<Vec<Change>> {
        self.has_changes().then(|| {
            self.claims.was_last = false;
            mem::swap(&mut self.changed, &mut self.in_flight);
            mem::replace(&mut self.changes, mem::take(&mut self.spare))
        })
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    /// The store has committed the batch.
    pub(super) fn applied(&mut self, mut changes: Vec<Change>, admissions: Vec<Admission>) {
        let (mut admissions, mut ids) = (admissions.into_iter(), mem::take(&mut self.in_flight));
        for (change, id) in changes.drain(..).zip(ids.drain(..)) {
            match change {
                Change::Admit(_) => match admissions.next() {
                    Some(admission) => self.admitted(id, admission),
                    None => self.admit(id),
                },
                Change::Start { .. } => self.slots.cleared.push_back(id),
                Change::Retry { .. } => {}
                Change::Finish(outcome) => self.finished(id, &outcome),
                Change::Park { lease_until, .. } => self.session_parked(id, lease_until),
                Change::Release { .. } => self.left(id, None),
                Change::Wait(wait) => self.left(id, Some(&wait)),
            }
        }
        (self.spare, self.in_flight) = (changes, ids);
    }

    pub(super) fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// Whether nothing can run, now or after a retry. While the bus stops, only what already runs counts.
    pub(super) fn is_quiet(&self) -> bool {
        let no_work = match self.conditions.is_stopping {
            true => self.slots.running == 0,
            false => self.jobs.is_empty() && self.expects_nothing(),
        };
        no_work && !self.has_changes()
    }

    /// The ids of the messages that were cut off or whose outcome is not stored, and how many others
    /// there are.
    pub(super) fn unfinished(&self) -> (Vec<String>, usize) {
        let jobs = self.jobs.values();
        let begun = jobs.filter(|job| matches!(job.stage, Stage::Running | Stage::Finishing));
        let mut begun = Vec::from_iter(begun.map(|job| job.message_id.to_string()));
        begun.sort();
        let others = self.jobs.len() - begun.len();
        (begun, others)
    }

    fn admit(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let Some(work) = &job.work else { return };
        job.stage = Stage::Admitting;
        let arrival = work.as_ref().clone();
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
                if redelivered && !self.policy.store_is_volatile {
                    job.suspect_by_starts(true, starts);
                }
                job.history = attempts;
                let waits_first = job.due.is_some();
                self.enqueue(id);
                if waits_first {
                    self.leave(id);
                }
            }
            Admission::Parked { blocked: true } if job.is_request => self.refuse(id),
            Admission::Parked { blocked: true } | Admission::Duplicate => self.settle(id),
            Admission::Parked { blocked: false } => {
                if !(job.session.as_ref()).is_some_and(|key| self.lanes.note_more(key)) {
                    self.look_for_parked_work();
                }
                self.settle_parked(id);
            }
        }
    }

    fn finished(&mut self, id: JobId, outcome: &Outcome) {
        if outcome.blocks {
            // A long session is deferred in steps, which claims take.
            self.look_for_parked_work();
            for follower in self.followers(id) {
                let job = &self.jobs[&follower];
                match job.stage {
                    Stage::Leaving => {}
                    _ if job.is_request && !self.jobs[&id].is_lost => self.refuse(follower),
                    _ => self.hand_to_store(follower),
                }
            }
        }
        self.backlog
            .finished(self.jobs.get(&id).is_some_and(|job| job.is_parked));
        self.settle(id);
    }

    /// Has a request whose session is blocked answered, outside that session.
    fn refuse(&mut self, id: JobId) {
        self.leave_lane(id);
        if let Some(job) = self.jobs.get_mut(&id) {
            (job.order, job.stage) = (Order::Refuse, Stage::Waiting);
            job.suspicion = Default::default();
            self.lanes.ready.push_front(id);
        }
    }

    /// Lets go of a job that the store has parked along with another. Without a fence that is only
    /// probable, so a delivery is offered again rather than acknowledged on trust.
    fn hand_to_store(&mut self, id: JobId) {
        if self.needs_delivery(id) {
            self.leave_lane(id);
            self.admit(id);
        } else {
            self.settle_parked(id);
        }
    }

    fn enqueue(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        (job.stage, job.is_in_lane) = (Stage::Waiting, job.session.is_some());
        let before = self.lanes.enter(job.session.as_ref(), id);
        // The store will run that one before this one, and not here.
        let follows_a_leaver = before.is_some_and(|job| self.jobs[&job].stage == Stage::Leaving);
        if follows_a_leaver || self.hands_over() {
            self.leave(id);
        }
    }

    /// The jobs behind this one in its lane.
    fn followers(&self, id: JobId) -> Vec<JobId> {
        let lane = self.jobs.get(&id).and_then(Job::lane);
        lane.map_or_else(Vec::new, |session| self.lanes.behind(session, id))
    }

    fn record(&mut self, id: JobId, change: Change) {
        self.changes.push(change);
        self.changed.push(id);
    }

    fn insert(&mut self, job: Job<W>) -> JobId {
        self.last_id += 1;
        let id = JobId(self.last_id);
        let load = self.load(job.is_parked);
        (load.jobs, load.bytes) = (load.jobs + 1, load.bytes + job.bytes);
        self.by_message_id.insert(Arc::clone(&job.message_id), id);
        self.jobs.insert(id, job);
        id
    }

    /// The store has the message: removes the job, and acknowledges its deliveries.
    fn settle(&mut self, id: JobId) {
        self.remove(id);
        self.actions.push_back(Action::Acknowledge(id));
    }

    fn remove(&mut self, id: JobId) {
        self.leave_lane(id);
        let Some(job) = self.jobs.remove(&id) else {
            return;
        };
        self.by_message_id.remove(&job.message_id);
        let load = self.load(job.is_parked);
        (load.jobs, load.bytes) = (load.jobs - 1, load.bytes - job.bytes);
    }

    fn leave_lane(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        if job.is_parked && job.session.is_none() {
            self.claims.is_wanted = true;
        }
        if mem::take(&mut job.is_in_lane)
            && let Some(session) = &job.session
            && let Some(has_more) = self.lanes.leave(session, id)
        {
            self.claims.is_wanted |= has_more || job.is_parked;
        }
    }

    fn load(&mut self, is_parked: bool) -> &mut Load {
        match is_parked {
            true => &mut self.parked,
            false => &mut self.live,
        }
    }

    /// When a lease that begins now ends.
    pub(super) fn lease_until(&self, now: Reading) -> SystemTime {
        now.wall + self.policy.lease
    }
}
