//! A message that an endpoint holds.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use crate::store::{Arrival, Attempt, Change, Wait};

/// A durable store counts runs that began and never ended; after this many, it is not run again.
const MOST_UNENDED_RUNS: u32 = 3;
/// A transport's count is coarser: it may rise with lost connections too.
const MOST_INTERRUPTIONS: u32 = 5;

/// Never used twice, so that a late answer about a job that has gone finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct JobId(pub(super) u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// The store has not yet said whether to run it.
    Admitting,
    /// For its turn in its session, or for a free slot.
    Waiting,
    /// It has a slot, and the store is noting that it starts.
    Starting,
    Running,
    /// Between two attempts.
    BackingOff,
    /// The store is noting its outcome.
    Finishing,
    /// The store is taking it over, to be run later or elsewhere.
    Leaving,
}

/// What its next run is to do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Order {
    #[default]
    Handle,
    /// Tell its caller that its session is blocked.
    Refuse,
    /// Set it aside, on this evidence that it kills the process.
    Condemn(String),
}

/// How likely it is that a message kills the process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    /// At most it was in hand when a process died.
    #[default]
    Innocent,
    /// It was running then. Few such run at once, so that the next death tells them apart.
    Suspect,
    /// It was running twice. No other suspect runs beside it.
    Accused,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Suspicion {
    pub(super) level: Level,
    /// Who is to count its next start, so that a crash is counted against it.
    pub(super) tell_store: bool,
    pub(super) tell_transport: bool,
}

pub(super) struct Job<W> {
    pub(super) message_id: Arc<str>,
    pub(super) session: Option<Arc<str>>,
    pub(super) is_in_lane: bool,
    pub(super) is_request: bool,
    /// See [`Provenance::is_nameless`](super::Provenance::is_nameless).
    pub(super) is_nameless: bool,
    pub(super) bytes: usize,
    pub(super) stage: Stage,
    pub(super) order: Order,
    /// Whether the store alone has it, as far as this replica knows.
    pub(super) is_parked: bool,
    /// Whether another replica may have it now. It starts no more.
    pub(super) is_lost: bool,
    pub(super) suspicion: Suspicion,
    pub(super) since: Instant,
    /// The store's record of its attempts, until its first run takes it.
    pub(super) history: Vec<Attempt>,
    /// When it is to run next, and what the store must know if it is to wait there.
    pub(super) due: Option<SystemTime>,
    pub(super) notes: Option<Arc<str>>,
    pub(super) backed_off: Duration,
    /// `None` while it runs.
    pub(super) work: Option<W>,
}

impl<W: AsRef<Arrival>> Job<W> {
    pub(super) fn new(work: W, now: Instant) -> Self {
        let arrival = work.as_ref();
        Self {
            message_id: Arc::clone(&arrival.message_id),
            session: arrival.session.clone(),
            is_in_lane: false,
            is_request: arrival.is_request,
            is_nameless: false,
            bytes: arrival.bytes.len(),
            stage: Stage::Admitting,
            order: Order::Handle,
            is_parked: false,
            is_lost: false,
            suspicion: Suspicion::default(),
            since: now,
            history: Vec::new(),
            due: None,
            notes: None,
            backed_off: Duration::ZERO,
            work: Some(work),
        }
    }

    /// The session whose lane it stands in.
    pub(super) fn lane(&self) -> Option<&Arc<str>> {
        self.session.as_ref().filter(|_| self.is_in_lane)
    }

    /// Whether neither a handler nor the store is busy with it.
    pub(super) fn is_idle(&self) -> bool {
        matches!(self.stage, Stage::Waiting | Stage::BackingOff)
    }

    pub(super) fn is_refused(&self) -> bool {
        self.order == Order::Refuse
    }

    /// The change with which the store takes it over.
    pub(super) fn farewell(&self, store_holds_waits: bool) -> Change {
        let message_id = Arc::clone(&self.message_id);
        match self.due.filter(|_| store_holds_waits && !self.is_lost) {
            Some(until) => Change::Wait(Wait {
                notes: self.notes.clone(),
                ..Wait::new(message_id, until)
            }),
            None => Change::Release { message_id },
        }
    }

    /// By a store's count of runs that never ended.
    pub(super) fn suspect_by_starts(&mut self, was_interrupted: bool, starts: u32) {
        self.suspicion.tell_store = was_interrupted || starts > 0;
        self.suspect(starts);
        if starts >= MOST_UNENDED_RUNS {
            self.condemn(format!(
                "the process stopped {starts} times while it handled this message"
            ));
        }
    }

    /// By the transport's count of deliveries that were never acknowledged.
    pub(super) fn suspect_by_interruptions(&mut self, interruptions: u32) {
        self.suspicion.tell_transport = interruptions > 0;
        self.suspect(interruptions.saturating_sub(1));
        if interruptions >= MOST_INTERRUPTIONS {
            self.condemn(format!(
                "it was delivered {interruptions} times and never acknowledged"
            ));
        }
    }

    fn suspect(&mut self, unended_runs: u32) {
        self.suspicion.level = match unended_runs {
            0 => Level::Innocent,
            1 => Level::Suspect,
            _ => Level::Accused,
        };
    }

    fn condemn(&mut self, evidence: String) {
        self.suspicion = Suspicion::default();
        self.order = Order::Condemn(evidence);
    }
}
