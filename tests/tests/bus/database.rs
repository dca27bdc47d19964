//! A store that outlives a bus, and fails as a database does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use nimbus_core::BoxFuture;
use nimbus_core::catalog::Catalog;
use nimbus_core::store::*;
use tokio::time::sleep;

use crate::support::seconds;

/// The in-memory store, made to behave like a database: it takes time, can be down, and can commit
/// a batch whose answer is then lost.
#[derive(Clone, Default)]
pub struct Database {
    pub records: MemoryStore,
    pub down: Arc<AtomicBool>,
    /// Batches and claims wait, as they do for another's lock.
    pub is_locked: Arc<AtomicBool>,
    pub calls: Arc<AtomicU32>,
    pub loses_answers: bool,
    pub latency: Duration,
    /// It claims to be only memory, and takes an hour to list its records.
    pub is_stuck_memory: bool,
    /// Without it, this is a store as users wrote them before there was custody.
    pub has_custody: bool,
}

type Answer<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

impl Database {
    pub fn fenced() -> Self {
        Self {
            has_custody: true,
            ..Self::default()
        }
    }

    /// The same records, over a connection that fails by itself.
    pub fn other_connection(&self) -> Self {
        Self {
            down: Arc::default(),
            is_locked: Arc::default(),
            ..self.clone()
        }
    }

    pub fn unreliable() -> Self {
        Self {
            loses_answers: true,
            ..Self::default()
        }
    }

    fn write<'a, T: Send + 'a>(
        &'a self,
        call: impl FnOnce() -> Answer<'a, T> + Send + 'a,
    ) -> Answer<'a, T> {
        Box::pin(async move {
            while self.is_locked.load(Ordering::SeqCst) {
                sleep(Duration::from_millis(100)).await;
            }
            self.call(call).await
        })
    }

    fn call<'a, T: Send + 'a>(
        &'a self,
        call: impl FnOnce() -> Answer<'a, T> + Send + 'a,
    ) -> Answer<'a, T> {
        Box::pin(async move {
            let number = self.calls.fetch_add(1, Ordering::SeqCst);
            sleep(self.latency + Duration::from_millis(u64::from(number % 3))).await;
            if self.down.load(Ordering::SeqCst) {
                return Err(StoreError::new("connection refused"));
            }
            let answer = call().await;
            sleep(Duration::from_millis(u64::from(number % 2))).await;
            if self.loses_answers && number % 41 == 40 {
                Err(StoreError::new("connection reset"))
            } else {
                answer
            }
        })
    }
}

impl Store for Database {
    fn is_durable(&self) -> bool {
        !self.is_stuck_memory
    }

    fn apply<'a>(&'a self, endpoint: &'a str, changes: &'a [Change]) -> Answer<'a, Vec<Admission>> {
        self.call(move || self.records.apply(endpoint, changes))
    }

    fn claim<'a>(&'a self, endpoint: &'a str, claim: &'a Claim) -> Answer<'a, Vec<Claimed>> {
        self.call(move || self.records.claim(endpoint, claim))
    }

    fn register<'a>(&'a self, endpoints: &'a [String], catalog: &'a Catalog) -> Answer<'a, ()> {
        self.records.register(endpoints, catalog)
    }

    fn act<'a>(&'a self, endpoint: &'a str, id: &'a str, action: &'a Action) -> Answer<'a, bool> {
        self.records.act(endpoint, id, action)
    }

    fn find<'a>(&'a self, query: &'a Query) -> Answer<'a, Vec<Summary>> {
        Box::pin(async {
            if self.is_stuck_memory {
                sleep(seconds(3600)).await;
            }
            self.records.find(query).await
        })
    }

    fn record<'a>(&'a self, endpoint: &'a str, id: &'a str) -> Answer<'a, Option<Record>> {
        self.records.record(endpoint, id)
    }

    fn prune(&self, now: SystemTime) -> Answer<'_, ()> {
        self.records.prune(now)
    }

    fn custody(&self) -> Option<&dyn Custody> {
        self.has_custody.then_some(self)
    }

    fn timers(&self) -> Option<&dyn Timers> {
        self.records.timers().filter(|_| self.has_custody)
    }
}

impl Custody for Database {
    fn renew<'a>(&'a self, replica: &'a Replica) -> Answer<'a, Vec<usize>> {
        self.call(move || self.records.renew(replica))
    }

    fn look<'a>(&'a self, endpoints: &'a [String], now: SystemTime) -> Answer<'a, Vec<Outlook>> {
        self.call(move || self.records.look(endpoints, now))
    }

    fn apply_as<'a>(
        &'a self,
        endpoint: &'a str,
        owner: &'a Owner,
        changes: &'a [Change],
    ) -> Answer<'a, Vec<Admission>> {
        self.write(move || self.records.apply_as(endpoint, owner, changes))
    }

    fn claim_as<'a>(
        &'a self,
        endpoint: &'a str,
        replica: &'a Arc<str>,
        claim: &'a Claim,
    ) -> Answer<'a, Claims> {
        self.write(move || self.records.claim_as(endpoint, replica, claim))
    }

    fn end_handoff<'a>(
        &'a self,
        endpoint: &'a str,
        id: &'a str,
        position: usize,
        end: &'a HandoffEnd,
    ) -> Answer<'a, bool> {
        self.records.end_handoff(endpoint, id, position, end)
    }

    fn secret(&self) -> u128 {
        self.records.secret()
    }
}
