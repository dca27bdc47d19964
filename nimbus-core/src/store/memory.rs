//! The store that a bus has unless it is given another.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::future::ready;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::ledger::{Effect, Entry, Ledger};
use super::{
    Action, Admission, Attempt, Change, Claim, Claimed, Query, Record, Store, StoreError, Summary,
};
use crate::BoxFuture;
use crate::catalog::Catalog;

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
}

/// The records that may be dropped, oldest first.
struct History {
    records: VecDeque<Past>,
    bytes: usize,
    max_records: usize,
    max_bytes: usize,
    retention: Duration,
}

struct Past {
    ledger: usize,
    message_id: Arc<str>,
    bytes: usize,
    ended_at: SystemTime,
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
        self.answer(|inner| {
            let index = inner.position(endpoint).unwrap_or_else(|| {
                inner.ledgers.push((endpoint.to_owned(), Ledger::default()));
                inner.ledgers.len() - 1
            });
            let mut answers = Vec::new();
            for change in changes {
                match inner.ledgers[index]
                    .1
                    .apply(change, &mut inner.last_sequence)
                {
                    Effect::Answer(answer) => answers.push(answer),
                    Effect::Finished(entry) => inner.history.note(index, entry),
                    Effect::None => {}
                }
            }
            inner.trim();
            answers
        })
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
        self.answer(|inner| {
            let mut found = Vec::new();
            for (endpoint, ledger) in &inner.ledgers {
                if query.endpoint.as_ref().is_none_or(|name| name == endpoint) {
                    let matching = ledger.entries().filter(|entry| matches(query, entry));
                    found.extend(matching.map(|entry| (endpoint, entry)));
                }
            }
            found.sort_unstable_by_key(|(_, entry)| Reverse(entry.sequence));
            let page = found.into_iter().take(query.page_size());
            page.map(|(endpoint, entry)| entry.summary(endpoint))
                .collect()
        })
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
        self.answer(|inner| {
            let history = &mut inner.history;
            let Some(cutoff) = now.checked_sub(history.retention) else {
                return;
            };
            history.records.retain(|past| {
                let expired = past.ended_at < cutoff;
                if expired {
                    history.bytes -= past.bytes;
                    inner.ledgers[past.ledger]
                        .1
                        .forget(past.message_id.clone(), past.ended_at);
                }
                !expired
            });
        })
    }
}

impl Inner {
    fn position(&self, endpoint: &str) -> Option<usize> {
        self.ledgers.iter().position(|(name, _)| name == endpoint)
    }

    fn trim(&mut self) {
        let history = &mut self.history;
        while (history.records.len() > history.max_records || history.bytes > history.max_bytes)
            && let Some(past) = history.records.pop_front()
        {
            history.bytes -= past.bytes;
            self.ledgers[past.ledger]
                .1
                .forget(past.message_id, past.ended_at);
        }
    }
}

impl Default for History {
    fn default() -> Self {
        Self {
            records: VecDeque::new(),
            bytes: 0,
            max_records: 10_000,
            max_bytes: 10 << 20,
            retention: Duration::from_hours(7 * 24),
        }
    }
}

impl History {
    /// Takes in a record that has just changed, if that made it history.
    fn note(&mut self, ledger: usize, entry: &Entry) {
        if entry.state.is_history() {
            let bytes = footprint(entry);
            self.bytes += bytes;
            self.records.push_back(Past {
                ledger,
                message_id: entry.arrival.message_id.clone(),
                bytes,
                ended_at: entry.state.updated_at,
            });
        }
    }
}

/// About how much memory a record takes.
fn footprint(Entry { arrival, state, .. }: &Entry) -> usize {
    let length = |text: Option<&str>| text.map_or(0, str::len);
    let attempts = state.attempts.iter();
    let actions = state.actions.iter();
    size_of::<Entry>()
        + size_of::<Past>()
        + arrival.bytes.len()
        + arrival.message_id.len()
        + arrival.message_type.len()
        + length(arrival.session.as_deref())
        + length(arrival.conversation_id.as_deref())
        + length(state.reason.as_deref())
        + (attempts.map(|a| size_of::<Attempt>() + length(a.error.as_deref()))).sum::<usize>()
        + (actions.map(|a| size_of::<Action>() + a.by.len())).sum::<usize>()
}

fn matches(query: &Query, entry: &Entry) -> bool {
    let is = |wanted: &Option<String>, actual: Option<&str>| {
        wanted.is_none() || wanted.as_deref() == actual
    };
    let arrival = &entry.arrival;
    is(&query.message_id, Some(&arrival.message_id))
        && is(&query.message_type, Some(&arrival.message_type))
        && is(&query.session, arrival.session.as_deref())
        && is(&query.conversation_id, arrival.conversation_id.as_deref())
        && (query.status).is_none_or(|status| status == entry.state.status)
        && query.since.is_none_or(|since| arrival.received_at >= since)
        && query.until.is_none_or(|until| arrival.received_at < until)
        && query.before.is_none_or(|before| entry.sequence < before)
}
