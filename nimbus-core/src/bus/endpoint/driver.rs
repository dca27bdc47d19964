//! The task that runs one endpoint. It tells the machine what happens, and does what that says.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};
use std::time::Duration;

use foldhash::HashMap;
use smallvec::SmallVec;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, Sleep};

use super::journal::{Journal, Response};
use super::machine::{Action, Call, Conditions, Hindrance, JobId, Machine, Step};
use super::queue::Queue;
use super::vitals::Sample;
use super::work::Work;
use super::{Endpoint, LAST_WRITE, Signal, commit, inspect};
use crate::bus::clock::Reading;
use crate::bus::health::Role;
use crate::bus::term::Term;
use crate::bus::troubles::Part;
use crate::bus::{LeftBehind, lock};
use crate::store::{Admission, Change, Status};
use crate::transport::{Delivery, Receipt};

/// How often the machine looks over all its jobs.
const TICK: Duration = Duration::from_millis(200);
/// How long a replica without a lease keeps its queue.
const LONGEST_FENCED_HOLD: Duration = Duration::from_secs(2);
/// After turns that could take this many deliveries, other tasks get the thread.
const DELIVERIES_PER_POLL: usize = 384;
/// After this many busy polls, the runtime's timers and sockets get the thread too. Giving way to
/// them every time would keep the driver from running beside a sender that it has woken.
const POLLS_PER_PAUSE: u32 = 16;
/// How many deliveries one turn takes, so that the first ones start while later ones are read.
const DELIVERIES_PER_TURN: usize = 64;

pub(super) struct Driver {
    endpoint: Arc<Endpoint>,
    machine: Machine<Box<Work>>,
    journal: Journal,
    attempts: JoinSet<(JobId, Box<Work>, Step)>,
    queue: Queue,
    /// Deliveries that come before the queue's.
    orphans: VecDeque<Delivery>,
    /// Of every delivery of each job's message.
    receipts: HashMap<JobId, SmallVec<[Box<dyn Receipt>; 1]>>,
    mailbox: mpsc::UnboundedReceiver<Signal>,
    awaiting_quiet: Vec<oneshot::Sender<u64>>,
    /// The replica's lease, while that is good.
    term: Option<Arc<Term>>,
    /// When it last had one.
    last_in_term: Instant,
    peers: usize,
    /// Whether its queue has delivered since its connection or its lease was last lost.
    is_served: bool,
    timer: Pin<Box<Sleep>>,
    next_tick: Instant,
    busy_polls: u32,
}

impl Driver {
    pub(super) fn new(
        endpoint: Arc<Endpoint>,
        queue: Queue,
        orphans: VecDeque<Delivery>,
        mailbox: mpsc::UnboundedReceiver<Signal>,
    ) -> Self {
        let (hosted, next_tick) = (&endpoint.hosted, Instant::now() + TICK);
        Self {
            machine: Machine::new(hosted.shared.policy, hosted.settings),
            journal: Journal::new(Arc::clone(hosted)),
            attempts: JoinSet::new(),
            endpoint,
            queue,
            orphans,
            receipts: HashMap::default(),
            mailbox,
            awaiting_quiet: Vec::new(),
            term: None,
            last_in_term: Instant::now(),
            peers: 0,
            is_served: false,
            timer: Box::pin(tokio::time::sleep_until(next_tick)),
            next_tick,
            busy_polls: 0,
        }
    }

    pub(super) async fn run(mut self) {
        let report = poll_fn(|context| self.poll_until_stopped(context)).await;
        let left = self.stop().await;
        // Whoever asked may have given up.
        let _ = report.send(left);
    }

    fn poll_until_stopped(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<oneshot::Sender<LeftBehind>> {
        while let Poll::Ready(Some(signal)) = self.mailbox.poll_recv(context) {
            match signal {
                Signal::Wake => self.machine.look_for_parked_work(),
                Signal::Peers(peers) => self.peers = peers,
                Signal::Outlook(outlook) => {
                    self.machine.saw(outlook);
                    if outlook.paused {
                        self.next_tick = Instant::now();
                    }
                }
                Signal::Adopt(orphans) => self.orphans.extend(orphans),
                Signal::WhenQuiet(answer) => {
                    self.machine.look_for_parked_work();
                    self.awaiting_quiet.retain(|earlier| !earlier.is_closed());
                    self.awaiting_quiet.push(answer);
                }
                Signal::Stop(report) => return Poll::Ready(report),
            }
        }
        for _ in 0..DELIVERIES_PER_POLL / DELIVERIES_PER_TURN {
            if !self.turn(context) {
                if !self.journal.is_busy() && self.machine.is_quiet() {
                    for answer in self.awaiting_quiet.drain(..) {
                        let _ = answer.send(self.machine.runs);
                    }
                }
                return Poll::Pending;
            }
        }
        self.busy_polls = (self.busy_polls + 1) % POLLS_PER_PAUSE;
        if self.busy_polls > 0 || pin!(tokio::task::yield_now()).poll(context).is_ready() {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Polls everything once, and says whether anything happened.
    fn turn(&mut self, context: &mut Context<'_>) -> bool {
        let now = self.endpoint.hosted.shared.clocks();
        self.observe(now);
        let mut progress = false;

        while let Poll::Ready(Some(joined)) = self.attempts.poll_join_next(context) {
            self.ended(joined, now);
            progress = true;
        }
        for _ in 0..DELIVERIES_PER_TURN {
            let Some(delivery) = self.next_delivery(context) else {
                break;
            };
            self.delivered(delivery, now);
            progress = true;
        }
        if now.instant >= self.next_tick {
            self.tick(now);
        }
        let wake_at =
            (self.machine.advance(now)).map_or(self.next_tick, |due| due.min(self.next_tick));

        if !self.journal.is_busy() {
            match self.machine.next_call(now) {
                Some(Call::Apply(changes)) => {
                    self.journal.apply(changes, self.machine.lease_until(now))
                }
                Some(Call::Claim(claim)) => self.journal.claim(claim),
                None => {}
            }
        }
        if let Poll::Ready(response) = self.journal.poll(context) {
            self.answered(response, now);
            progress = true;
        }
        self.settle_receipts();
        progress |= self.start_runs(now);

        if self.timer.deadline() != wake_at {
            self.timer.as_mut().reset(wake_at);
        }
        progress |= self.timer.as_mut().poll(context).is_ready();
        progress || (!self.journal.is_busy() && self.machine.has_changes())
    }

    fn observe(&mut self, now: Reading) {
        let (hosted, shared) = (&self.endpoint.hosted, &self.endpoint.hosted.shared);
        let lasts = |term: &Arc<Term>| term.lasts(now.instant);
        if shared.policy.fenced && !self.term.as_ref().is_some_and(lasts) {
            self.term = shared.term().filter(lasts);
        }
        self.machine.observe(Conditions {
            term: self.term.as_ref().map(|term| term.number),
            is_stopping: shared.is_stopping(),
            peers: self.peers,
            awaiting_replies: hosted.awaiting_replies.load(Ordering::SeqCst),
            any_awaits_reply: shared.handlers_awaiting_replies.load(Ordering::SeqCst) > 0,
        });
        if self.machine.may_close_queue() && self.queue.close() {
            self.next_tick = now.instant;
        }
    }

    fn next_delivery(&mut self, context: &mut Context<'_>) -> Option<Delivery> {
        if !self.machine.has_room() {
            return None;
        }
        (self.orphans.pop_front())
            .or_else(|| self.queue.next(context).inspect(|_| self.is_served = true))
    }

    fn delivered(&mut self, mut delivery: Delivery, now: Reading) {
        let (work, provenance) = inspect::delivered(&self.endpoint, &mut delivery, now.wall);
        if let Some(twin) = self.machine.find(&work.arrival.message_id)
            && self.is_taken_back(twin)
        {
            self.machine.taken_back(twin);
        }
        let id = self.machine.delivered(work, provenance, now);
        self.receipts.entry(id).or_default().push(delivery.receipt);
    }

    /// Whether a job is of no use without a delivery, and its queue has taken back all of them.
    fn is_taken_back(&self, id: JobId) -> bool {
        self.machine.needs_delivery(id)
            && (self.receipts.get(&id).into_iter().flatten()).all(|receipt| receipt.is_stale())
    }

    fn tick(&mut self, now: Reading) {
        self.next_tick = now.instant + TICK;
        *lock(&self.endpoint.last_tick) = std::time::Instant::now();
        for &id in self.receipts.keys() {
            if self.is_taken_back(id) {
                self.machine.taken_back(id);
            }
        }
        // Until they are dropped, their transport counts their bytes beside their redeliveries'.
        (self.receipts.values_mut()).for_each(|all| all.retain(|receipt| !receipt.is_stale()));
        self.give_way_while_fenced(now);
        self.machine.tick(now);
        let hindrance = self.machine.hindrance();
        self.note_vitals(hindrance, now);
        let hosted = &self.endpoint.hosted;
        let hindrance = hindrance.map(|hindrance| {
            let why = match hindrance {
                Hindrance::Paused => "an operator has paused it",
                Hindrance::RetriesFillPrefetch => {
                    "messages that wait for a retry fill its prefetch. With a store from \
                     `nimbus_resolver::connect` they would wait there"
                }
                Hindrance::BacklogFillsMemory => {
                    "the backlog of its busy keys fills the store in memory"
                }
            };
            format!("the endpoint `{}` takes no messages: {why}", hosted.name)
        });
        (hosted.shared.troubles).set(Part::Intake, &hosted.name, hindrance);
    }

    /// A broker would go on choosing a replica that has lost only its store, and so starts nothing.
    fn give_way_while_fenced(&mut self, now: Reading) {
        let hosted = &self.endpoint.hosted;
        if self.term.is_some() {
            self.last_in_term = now.instant;
            if !self.machine.yields_queue() {
                self.queue.reopen(hosted);
            }
        } else if hosted.shared.policy.fenced
            && now.instant - self.last_in_term >= LONGEST_FENCED_HOLD
            && hosted.shared.transport.abilities().receives_again
        {
            self.queue.close();
        }
    }

    fn note_vitals(&mut self, hindrance: Option<Hindrance>, now: Reading) {
        let (hosted, shared) = (&self.endpoint.hosted, &self.endpoint.hosted.shared);
        let is_fenced = shared.policy.fenced && self.term.is_none();
        let broker = shared.troubles.note_broker(shared.transport.health());
        self.is_served &= broker.is_none() && !is_fenced;
        let role = if shared.is_stopping() {
            Role::Stopping
        } else if is_fenced {
            Role::Fenced
        } else if hindrance == Some(Hindrance::Paused) {
            Role::Paused
        } else if hosted.settings.ordered && self.peers > 0 && !self.is_served {
            Role::Standby
        } else {
            Role::Active
        };
        let (running, waiting) = self.machine.occupancy();
        let sample = Sample {
            role,
            running,
            waiting,
            is_saturated: running >= hosted.settings.concurrency && waiting > 0,
        };
        lock(&self.endpoint.vitals).note(sample, now.wall);
        #[cfg(feature = "metrics")]
        self.endpoint.meters.holds(running, waiting);
    }

    fn answered(&mut self, response: Response, now: Reading) {
        #[cfg(feature = "metrics")]
        if let Response::Applied(changes, admissions) = &response {
            self.endpoint.meters.applied(changes, admissions);
        }
        match response {
            Response::Applied(changes, admissions) => {
                if self.endpoint.hosted.shared.database.is_some() {
                    self.answer_repeated_requests(&changes, &admissions, now);
                }
                self.machine.applied(changes, admissions);
            }
            Response::Claimed(mut claims) => {
                let records = mem::take(&mut claims.records).into_iter();
                let gained =
                    records.map(|record| inspect::claimed(&self.endpoint, record, now.wall));
                self.machine.claimed(&claims, gained.collect(), now);
            }
            Response::ClaimFailed => self.machine.claim_failed(),
        }
    }

    /// They change no record, so the machine only acknowledges them.
    fn answer_repeated_requests(&self, changes: &[Change], answers: &[Admission], now: Reading) {
        let arrivals = changes.iter().filter_map(|change| match change {
            Change::Admit(arrival) => Some(arrival),
            _ => None,
        });
        for (arrival, answer) in arrivals.zip(answers) {
            if arrival.is_request && *answer == Admission::Duplicate {
                let work = inspect::repeated(&self.endpoint, arrival, now.wall);
                tokio::spawn(commit::repeat_reply(Arc::clone(&self.endpoint), work));
            }
        }
    }

    fn settle_receipts(&mut self) {
        while let Some(action) = self.machine.next_action() {
            match action {
                Action::Acknowledge(id) => (self.receipts.remove(&id).into_iter().flatten())
                    .for_each(|receipt| receipt.acknowledge()),
                Action::Acquit(id) => (self.receipts.get(&id).into_iter().flatten())
                    .for_each(|receipt| receipt.survived()),
                Action::Abandon(id) => drop(self.receipts.remove(&id)),
            }
        }
    }

    fn start_runs(&mut self, now: Reading) -> bool {
        let mut has_started = false;
        while let Some(run) = self.machine.next_run(now) {
            has_started = true;
            let id = run.id;
            if self.is_taken_back(id) {
                self.machine.never_began(run, now);
                continue;
            }
            let receipts = self.receipts.get(&id).filter(|_| run.tell_transport);
            let counting = receipts.and_then(|receipts| receipts.last()?.starting());
            let (endpoint, term, mut work) =
                (Arc::clone(&self.endpoint), self.term.clone(), run.work);
            work.resume(&endpoint, &run.history);
            self.attempts.spawn(async move {
                if let Some(counting) = counting {
                    counting.await;
                }
                let step = commit::run(&endpoint, &mut work, run.order, term.as_ref(), now).await;
                (id, work, step)
            });
        }
        has_started
    }

    fn ended(&mut self, joined: Result<(JobId, Box<Work>, Step), JoinError>, now: Reading) {
        // An attempt catches its panics, so the others were cut off.
        if let Ok((id, work, step)) = joined {
            self.machine.ended(id, work, step, now);
        }
    }

    async fn stop(mut self) -> LeftBehind {
        let hosted = Arc::clone(&self.endpoint.hosted);
        let (shared, deadline) = (&hosted.shared, Instant::now() + LAST_WRITE);
        self.attempts.abort_all();
        // What is not stored by the deadline is not acknowledged either, and is reported.
        let _ = tokio::time::timeout_at(deadline, async {
            while let Some(joined) = self.attempts.join_next().await {
                self.ended(joined, shared.clocks());
            }
            self.flush().await;
        })
        .await;
        let (interrupted, mut waiting) = self.machine.unfinished();
        self.machine.let_go();
        self.settle_receipts();
        // Their queue keeps its copies, since this store may end with the process.
        self.receipts.clear();
        let _ = tokio::time::timeout_at(deadline, self.flush()).await;

        if shared.policy.store_is_volatile {
            // Parked messages are known to the store alone, and end with it.
            let pending = shared.count(&hosted.name, Status::Pending).await;
            waiting = waiting.max(pending.unwrap_or(0).saturating_sub(interrupted.len()));
        }
        self.note_vitals(None, shared.clocks());
        let queued = self.queue.volatile_backlog();
        LeftBehind {
            endpoint: hosted.name.to_string(),
            interrupted,
            waiting: waiting + self.orphans.len() + queued,
            ..LeftBehind::default()
        }
    }

    async fn flush(&mut self) {
        loop {
            if self.journal.is_busy() {
                let response = poll_fn(|context| self.journal.poll(context)).await;
                self.answered(response, self.endpoint.hosted.shared.clocks());
                self.settle_receipts();
            }
            let Some(changes) = self.machine.next_batch() else {
                return;
            };
            let now = self.endpoint.hosted.shared.clocks();
            self.journal.apply(changes, self.machine.lease_until(now));
        }
    }
}
