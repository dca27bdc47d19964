//! The store that a bus has unless it is given another.

mod custody;
mod history;
mod timers;

use std::cmp::Reverse;
use std::future::ready;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::ledger::{Effect, Entry, Ledger};
use super::{
    Action, Admission, Change, Claim, Claimed, Custody, Owner, Query, Record, Store, StoreError,
    Summary, Timers,
};
use crate::BoxFuture;
use crate::catalog::Catalog;
use history::History;

/// A [`Store`] in this process's memory. Clones share their records and limits.
///
/// Completed history is capped, and the oldest goes first; a message that arrives again after its
/// record has gone runs again. Unresolved messages are never dropped, and do not count.
///
/// ```
/// use nimbus_core::store::MemoryStore;
///
/// let store = MemoryStore::new().history_limit(500).history_bytes(1 << 20);
/// ```
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Inner>>);

#[derive(Default)]
struct Inner {
    /// A process hosts few endpoints, so a scan beats a hash.
    ledgers: Vec<(String, Ledger)>,
    last_sequence: u64,
    history: History,
    replicas: custody::Replicas,
    timers: timers::Calendar,
}

impl MemoryStore {
    /// An empty store with the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most completed records to keep; 10,000 by default.
    #[must_use]
    pub fn history_limit(self, records: usize) -> Self {
        self.with(|inner| inner.history.max_records = records);
        self
    }

    /// About how much memory completed records may take; 10 MiB by default.
    #[must_use]
    pub fn history_bytes(self, bytes: usize) -> Self {
        self.with(|inner| inner.history.max_bytes = bytes);
        self
    }

    /// How long to keep a completed record at most; 7 days by default.
    #[must_use]
    pub fn retention(self, retention: Duration) -> Self {
        self.with(|inner| inner.history.retention = retention);
        self
    }

    fn with<T>(&self, work: impl FnOnce(&mut Inner) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Does the work at once, which keeps the future as small as its answer.
    fn answer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Inner) -> T,
    ) -> BoxFuture<'_, Result<T, StoreError>> {
        Box::pin(ready(Ok(self.with(work))))
    }
}

impl std::fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

impl Store for MemoryStore {
    fn is_durable(&self) -> bool {
        false
    }

    fn register<'a>(
        &'a self,
        _: &'a [String],
        _: &'a Catalog,
    ) -> BoxFuture<'a, Result<(), StoreError>> {
        // No console can read this process's memory.
        Box::pin(ready(Ok(())))
    }

    fn apply<'a>(
        &'a self,
        endpoint: &'a str,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Admission>, StoreError>> {
        self.answer(|inner| inner.apply_all(endpoint, None, changes))
    }

    fn claim<'a>(
        &'a self,
        endpoint: &'a str,
        claim: &'a Claim,
    ) -> BoxFuture<'a, Result<Vec<Claimed>, StoreError>> {
        self.answer(|inner| match inner.position(endpoint) {
            Some(index) => inner.ledgers[index].1.claim(claim),
            None => Vec::new(),
        })
    }

    fn act<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
        action: &'a Action,
    ) -> BoxFuture<'a, Result<bool, StoreError>> {
        self.answer(|inner| {
            let Some(index) = inner.position(endpoint) else {
                return false;
            };
            let Some(entry) = inner.ledgers[index].1.act(message_id, action) else {
                return false;
            };
            inner.history.note(index, entry);
            inner.trim();
            true
        })
    }

    fn find<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Vec<Summary>, StoreError>> {
        self.answer(|inner| inner.find(query))
    }

    fn record<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
    ) -> BoxFuture<'a, Result<Option<Record>, StoreError>> {
        self.answer(|inner| {
            let (_, ledger) = &inner.ledgers[inner.position(endpoint)?];
            Some(ledger.get(message_id)?.record(endpoint))
        })
    }

    fn prune(&self, now: SystemTime) -> BoxFuture<'_, Result<(), StoreError>> {
        self.answer(|inner| inner.history.prune(now, &mut inner.ledgers))
    }

    fn custody(&self) -> Option<&dyn Custody> {
        Some(self)
    }

    fn timers(&self) -> Option<&dyn Timers> {
        Some(self)
    }
}

impl Inner {
    fn position(&self, endpoint: &str) -> Option<usize> {
        self.ledgers.iter().position(|(name, _)| name == endpoint)
    }

    fn apply_all(
        &mut self,
        endpoint: &str,
        owner: Option<&Owner>,
        changes: &[Change],
    ) -> Vec<Admission> {
        let index = self.position(endpoint).unwrap_or_else(|| {
            self.ledgers.push((endpoint.to_owned(), Ledger::default()));
            self.ledgers.len() - 1
        });
        let (_, ledger) = &mut self.ledgers[index];
        let mut answers = Vec::new();
        for change in changes {
            match ledger.apply(change, owner, &mut self.last_sequence) {
                Effect::Answer(answer) => answers.push(answer),
                Effect::Finished(entry) => self.history.note(index, entry),
                Effect::None => {}
            }
        }
        for refused in std::mem::take(&mut ledger.refused) {
            if let Some(entry) = ledger.get(&refused) {
                self.history.note(index, entry);
            }
        }
        self.trim();
        answers
    }

    fn find(&self, query: &Query) -> Vec<Summary> {
        let ledgers = (self.ledgers.iter()).filter(|(name, _)| is(&query.endpoint, Some(name)));
        let entries =
            ledgers.flat_map(|(name, ledger)| ledger.entries().map(move |entry| (name, entry)));
        let mut found = Vec::from_iter(entries.filter(|(_, entry)| matches(entry, query)));
        found.sort_unstable_by_key(|(_, entry)| Reverse(entry.sequence));
        let page = found.into_iter().take(query.page_size());
        page.map(|(name, entry)| entry.summary(name)).collect()
    }

    fn trim(&mut self) {
        self.history.trim(&mut self.ledgers);
    }
}

/// By all but the endpoint.
fn matches(entry: &Entry, query: &Query) -> bool {
    let arrival = &entry.arrival;
    is(&query.message_id, Some(&arrival.message_id))
        && is(&query.message_type, Some(&arrival.message_type))
        && is(&query.session, arrival.session.as_deref())
        && is(&query.conversation_id, arrival.conversation_id.as_deref())
        && query
            .status
            .is_none_or(|status| status == entry.state.status)
        && query.since.is_none_or(|since| arrival.received_at >= since)
        && query.until.is_none_or(|until| arrival.received_at < until)
        && query.before.is_none_or(|before| entry.sequence < before)
}

fn is(wanted: &Option<String>, actual: Option<&str>) -> bool {
    wanted.is_none() || wanted.as_deref() == actual
}
