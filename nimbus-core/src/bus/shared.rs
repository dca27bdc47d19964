//! What every part of one running bus can reach.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;

use super::clock::{self, Reading};
use super::contracts::Contracts;
use super::database::Database;
use super::latch::Latch;
use super::policy::Policy;
use super::replies::Replies;
use super::route::Routes;
use super::state::States;
use super::term::Term;
use super::troubles::Troubles;
use super::{Error, TracePropagator, lock};
use crate::Limits;
use crate::store::{Custody, Query, Status, Store, StoreError, Timers};
use crate::transport::Transport;

pub(crate) struct Shared {
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) store: Arc<dyn Store>,
    /// The service's own, if the bus has an outbox.
    pub(crate) database: Option<Arc<Database>>,
    pub(crate) policy: Policy,
    /// This bus, as the owner of records.
    pub(crate) replica: Arc<str>,
    /// The latest stretch of its lease, if the policy is fenced.
    pub(crate) term: Mutex<Option<Arc<Term>>>,
    /// The endpoints in whose names it sends: first the one for what it sends outside handlers.
    pub(crate) senders: Vec<String>,
    /// The transport's name in spans.
    pub(crate) system: String,
    pub(crate) limits: Limits,
    pub(crate) request_timeout: Duration,
    pub(crate) states: States,
    pub(crate) propagator: Option<Arc<dyn TracePropagator>>,
    pub(crate) contracts: Contracts,
    pub(crate) routes: Routes,
    /// The topics that reach an external endpoint.
    pub(crate) external_topics: BTreeSet<String>,
    pub(crate) replies: Replies,
    /// How many of this process's handlers wait for a reply.
    pub(crate) handlers_awaiting_replies: AtomicUsize,
    /// Told of a timer that is due before the store is next asked.
    pub(crate) timer_is_near: Notify,
    pub(crate) troubles: Troubles,
    pub(crate) stopping: Latch,
    /// The nanoseconds by which a test has moved the time of day.
    pub(crate) skipped: AtomicU64,
}

impl Shared {
    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.is_set()
    }

    /// The time of day.
    pub(crate) fn now(&self) -> SystemTime {
        clock::now() + Duration::from_nanos(self.skipped.load(Ordering::Relaxed))
    }

    pub(crate) fn clocks(&self) -> Reading {
        Reading {
            wall: self.now(),
            instant: tokio::time::Instant::now(),
        }
    }

    pub(crate) fn term(&self) -> Option<Arc<Term>> {
        lock(&self.term).clone()
    }

    /// The store's custody, if the policy is to use it.
    pub(crate) fn custody(&self) -> Option<&dyn Custody> {
        self.store.custody().filter(|_| self.policy.fenced)
    }

    pub(crate) fn custody_for_handoffs(&self) -> Result<&dyn Custody, Error> {
        (self.custody()).ok_or_else(|| Error::Usage(self.policy.lacks("a handoff", "custody")))
    }

    pub(crate) fn timers(&self) -> Result<&dyn Timers, Error> {
        let timers = self.store.timers().filter(|_| self.policy.schedules);
        timers.ok_or_else(|| Error::Usage(self.policy.lacks("scheduling a message", "timers")))
    }

    /// How many records of an endpoint have a status. It reads them all, so it is for a store in memory.
    pub(crate) async fn count(&self, endpoint: &str, status: Status) -> Result<usize, StoreError> {
        let query = Query {
            endpoint: Some(endpoint.to_owned()),
            status: Some(status),
            limit: Some(usize::MAX),
            ..Query::default()
        };
        Ok(self.store.find(&query).await?.len())
    }
}
