//! A message that an endpoint holds.

use std::sync::Arc;

use smallvec::SmallVec;
use tokio::time::Instant;

use super::attempt::{SetAside, Work};
use crate::store::Status;
use crate::transport::Receipt;

/// A durable store counts runs that began and never ended; after this many, it is not run again.
const MOST_UNENDED_RUNS: u32 = 3;
/// A transport's count is coarser: it rises with lost connections too.
const MOST_INTERRUPTIONS: u32 = 5;

/// Never used twice, so that a late answer about a job that has gone finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct JobId(pub(super) u64);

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
}

/// How likely it is that a message kills the process.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Suspicion {
    /// Its start is stored before it runs, so that a crash is counted against it.
    pub(super) note_start: bool,
    /// Nothing else runs beside it, so that a crash is counted against it alone.
    pub(super) run_alone: bool,
}

pub(super) struct Job {
    pub(super) message_id: Arc<str>,
    /// The session whose lane it stands in.
    pub(super) lane: Option<Arc<str>>,
    pub(super) stage: Stage,
    /// Of every delivery of this id, all acknowledged when its outcome is stored.
    pub(super) receipts: SmallVec<[Box<dyn Receipt>; 1]>,
    /// Whether the store has parked it and leased it to this process.
    pub(super) leased: bool,
    /// Whether that lease ran out, so that another replica may have the message.
    pub(super) lease_lapsed: bool,
    pub(super) suspicion: Suspicion,
    pub(super) since: Instant,
    /// `None` while a task has it.
    pub(super) work: Option<Box<Work>>,
}

impl Job {
    pub(super) fn new(work: Box<Work>, now: Instant) -> Self {
        Self {
            message_id: Arc::clone(&work.arrival.message_id),
            lane: None,
            stage: Stage::Admitting,
            receipts: SmallVec::new(),
            leased: false,
            lease_lapsed: false,
            suspicion: Suspicion::default(),
            since: now,
            work: Some(work),
        }
    }

    /// Whether its queue has taken it back, to deliver it again here or to another replica.
    pub(super) fn is_stale(&self) -> bool {
        !self.leased && self.receipts.iter().all(|receipt| receipt.is_stale())
    }

    pub(super) fn has_begun(&self) -> bool {
        !matches!(self.stage, Stage::Admitting | Stage::Waiting)
            || self.work.as_ref().is_some_and(|work| work.tries > 0)
    }

    pub(super) fn is_request(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.is_request())
    }

    pub(super) fn acknowledge(&mut self) {
        self.receipts
            .drain(..)
            .for_each(|receipt| receipt.acknowledge());
    }

    /// By a durable store's count of runs that never ended.
    pub(super) fn suspect_by_starts(&mut self, was_interrupted: bool, starts: u32) {
        self.suspicion = Suspicion {
            note_start: was_interrupted || starts > 0,
            run_alone: starts > 0,
        };
        if starts >= MOST_UNENDED_RUNS {
            self.condemn(format!(
                "the process stopped {starts} times while it handled this message"
            ));
        }
    }

    /// By the transport's count of deliveries that were never acknowledged.
    pub(super) fn suspect_by_interruptions(&mut self, interruptions: u32) {
        self.suspicion.run_alone = interruptions > 1;
        if interruptions >= MOST_INTERRUPTIONS {
            self.condemn(format!(
                "it was delivered {interruptions} times and never acknowledged"
            ));
        }
    }

    fn condemn(&mut self, evidence: String) {
        self.suspicion = Suspicion::default();
        if let Some(work) = &mut self.work {
            let reason = format!("{evidence}: it probably crashes the process");
            work.set_aside
                .get_or_insert(SetAside::blocking(Status::DeadLettered, reason));
        }
    }
}
