//! A message, and how far its handlers have come.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Endpoint;
use crate::bus::Retry;
use crate::bus::failure::Failure;
use crate::bus::incoming::Incoming;
use crate::bus::run::Produced;
use crate::store::{Arrival, Attempt, Handoff, Status};

/// The wait before a message that met an outage is tried again. Where a broker refuses an event for
/// one full queue, each try copies it to the others.
pub(super) const AFTER_STALL: Retry =
    Retry::exponential(u32::MAX, Duration::from_millis(50), Duration::from_secs(30));

pub(super) struct Work {
    pub(super) arrival: Arrival,
    /// `None` if the envelope is unreadable.
    pub(super) incoming: Option<Arc<Incoming>>,
    /// The handlers that have not succeeded yet.
    pub(super) handlers: Handlers,
    /// Whether it had just one to begin with.
    pub(super) has_one_handler: bool,
    /// Set where no handler is to run.
    pub(super) set_aside: Option<SetAside>,
    /// An operator's resubmit overrides the expiry.
    pub(super) may_expire: bool,
    /// The number of its last attempt.
    pub(super) attempts: u32,
    /// Its failures since it arrived or was resubmitted, which are what a retry policy counts.
    pub(super) tries: u32,
    /// How often in a row an outage has kept its handlers from a transaction, or what they sent
    /// from leaving.
    pub(super) stalls: u32,
    pub(super) handoffs: Vec<Handoff>,
}

/// Most messages have one handler.
pub(super) type Handlers = SmallVec<[Progress; 1]>;

pub(super) struct Progress {
    pub(super) handler: usize,
    /// What it left in a successful run, and is not done yet: then it does not run again.
    pub(super) produced: Option<Produced>,
    pub(super) failure: Option<Box<Failure>>,
    pub(super) gave_up: bool,
}

/// The end of a message that did not complete.
pub(super) struct SetAside {
    pub(super) status: Status,
    pub(super) reason: String,
    /// Whether later messages of its session depend on it.
    pub(super) blocks: bool,
}

/// What a message that waits in the store must not forget. Fields are only ever added, with a
/// default; notes that cannot be read cost a second run, as a crash would.
#[derive(Serialize, Deserialize)]
struct Notes {
    version: u32,
    tries: u32,
    stalls: u32,
    handlers: Vec<NotedHandler>,
}

#[derive(Serialize, Deserialize)]
struct NotedHandler {
    name: String,
    produced: Option<Produced>,
    gave_up: Option<Failure>,
}

impl SetAside {
    pub(super) fn blocking(status: Status, reason: String) -> Self {
        Self {
            status,
            reason,
            blocks: true,
        }
    }

    pub(super) fn passing(status: Status, reason: String) -> Self {
        Self {
            blocks: false,
            ..Self::blocking(status, reason)
        }
    }
}

impl Progress {
    pub(super) fn new(handler: usize) -> Self {
        Self {
            handler,
            produced: None,
            failure: None,
            gave_up: false,
        }
    }
}

impl AsRef<Arrival> for Box<Work> {
    fn as_ref(&self) -> &Arrival {
        &self.arrival
    }
}

impl Work {
    /// One with no handlers yet.
    pub(super) fn new(arrival: Arrival, incoming: Option<Arc<Incoming>>) -> Box<Self> {
        Box::new(Self {
            arrival,
            incoming,
            handlers: Handlers::new(),
            has_one_handler: false,
            set_aside: None,
            may_expire: true,
            attempts: 0,
            tries: 0,
            stalls: 0,
            handoffs: Vec::new(),
        })
    }

    /// For how long health is to tell of the outage that it has just met: past its next try.
    pub(super) fn stall_lasts(&self) -> Duration {
        AFTER_STALL.longest_delay(self.stalls.saturating_add(1)) + Duration::from_secs(2)
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &Failure> {
        (self.handlers.iter()).filter_map(|progress| progress.failure.as_deref())
    }

    /// Takes up the history that the store has, so that no handler succeeds twice.
    pub(super) fn resume(&mut self, endpoint: &Endpoint, history: &[Attempt]) {
        for attempt in history {
            self.attempts = self.attempts.max(attempt.number);
            let succeeded = &attempt.succeeded;
            (self.handlers)
                .retain(|each| !succeeded.contains(&endpoint.callees[each.handler].name));
        }
    }

    /// Whether a name that was stored is this handler's. A message's only handler may have been
    /// renamed since.
    pub(super) fn is_named(&self, endpoint: &Endpoint, progress: &Progress, name: &str) -> bool {
        self.has_one_handler || *endpoint.callees[progress.handler].name == *name
    }

    pub(super) fn notes(&self, endpoint: &Endpoint) -> Arc<str> {
        let handlers = self.handlers.iter().map(|progress| NotedHandler {
            name: endpoint.callees[progress.handler].name.to_string(),
            produced: progress.produced.clone(),
            gave_up: (progress.failure.as_deref().filter(|_| progress.gave_up)).cloned(),
        });
        let notes = Notes {
            version: 1,
            tries: self.tries,
            stalls: self.stalls,
            handlers: handlers.collect(),
        };
        serde_json::to_string(&notes).unwrap_or_default().into()
    }

    /// Takes up its [`notes`](Self::notes), and the ends of its handoffs. Call it after
    /// [`resume`](Self::resume).
    pub(super) fn restore(
        &mut self,
        endpoint: &Endpoint,
        notes: Option<&str>,
        handoffs: Vec<Handoff>,
    ) {
        let notes = notes.and_then(|text| serde_json::from_str::<Notes>(text).ok());
        if let Some(notes) = notes.filter(|notes| notes.version == 1) {
            (self.tries, self.stalls) = (notes.tries, notes.stalls);
            for noted in notes.handlers {
                if let Some(progress) = self.progress_of(endpoint, &noted.name) {
                    (progress.produced, progress.gave_up) =
                        (noted.produced, noted.gave_up.is_some());
                    progress.failure = noted.gave_up.map(Box::new);
                }
            }
        }
        // The attempt that follows a handoff takes in its end.
        if let Some(handoff) = handoffs.last().filter(|last| last.attempt >= self.attempts)
            && let Some(end) = &handoff.end
            && let Some(progress) = self.progress_of(endpoint, &handoff.handler)
        {
            match &end.error {
                None => progress.produced = Some(Produced::default()),
                Some(error) => {
                    let cause = format!("its handoff {:?} failed: {error}", handoff.label);
                    let failure = Failure::new(&handoff.handler, "Handoff", vec![cause]);
                    (progress.failure, progress.gave_up) = (Some(Box::new(failure)), true);
                }
            }
        }
        self.handoffs = handoffs;
    }

    fn progress_of(&mut self, endpoint: &Endpoint, name: &str) -> Option<&mut Progress> {
        let position =
            (self.handlers.iter()).position(|each| self.is_named(endpoint, each, name))?;
        self.handlers.get_mut(position)
    }
}
