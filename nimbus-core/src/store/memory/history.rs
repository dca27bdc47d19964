//! The records that may be dropped, oldest first, and the limits that drop them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::store::ledger::{Entry, Ledger};
use crate::store::{Action, Attempt};

pub(super) struct History {
    records: VecDeque<Past>,
    bytes: usize,
    pub(super) max_records: usize,
    pub(super) max_bytes: usize,
    pub(super) retention: Duration,
}

struct Past {
    /// The position of its endpoint's ledger.
    endpoint: usize,
    bytes: usize,
    ended_at: SystemTime,
    message_id: Arc<str>,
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
    pub(super) fn note(&mut self, endpoint: usize, entry: &Entry) {
        if entry.state.is_history() {
            let bytes = footprint(entry) + size_of::<Past>();
            self.bytes += bytes;
            self.records.push_back(Past {
                endpoint,
                bytes,
                ended_at: entry.state.updated_at,
                message_id: Arc::clone(&entry.arrival.message_id),
            });
        }
    }

    /// Drops the oldest records until it is within its limits.
    pub(super) fn trim(&mut self, ledgers: &mut [(String, Ledger)]) {
        while (self.records.len() > self.max_records || self.bytes > self.max_bytes)
            && let Some(past) = self.records.pop_front()
        {
            self.forget(past, ledgers);
        }
    }

    /// Drops the records that are past the retention.
    pub(super) fn prune(&mut self, now: SystemTime, ledgers: &mut [(String, Ledger)]) {
        let cutoff = now.checked_sub(self.retention);
        // Clocks can go back, so the expired ones need not be the first.
        for past in std::mem::take(&mut self.records) {
            match cutoff.is_some_and(|cutoff| past.ended_at < cutoff) {
                true => self.forget(past, ledgers),
                false => self.records.push_back(past),
            }
        }
    }

    fn forget(&mut self, past: Past, ledgers: &mut [(String, Ledger)]) {
        self.bytes -= past.bytes;
        ledgers[past.endpoint]
            .1
            .forget(past.message_id, past.ended_at);
    }
}

/// About how much memory a record takes in its ledger.
fn footprint(Entry { arrival, state, .. }: &Entry) -> usize {
    let length = |text: Option<&str>| text.map_or(0, str::len);
    let attempts = state.attempts.iter();
    let actions = state.actions.iter();
    size_of::<Entry>()
        + arrival.bytes.len()
        + arrival.message_id.len()
        + arrival.message_type.len()
        + length(arrival.session.as_deref())
        + length(arrival.conversation_id.as_deref())
        + length(state.reason.as_deref())
        + (attempts.map(|a| size_of::<Attempt>() + length(a.error.as_deref()))).sum::<usize>()
        + (actions.map(|a| size_of::<Action>() + a.by.len())).sum::<usize>()
}
