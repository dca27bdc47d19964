//! The records that may be dropped, oldest first, and the limits that drop them.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::BytesMut;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::packed::Packed;
use crate::store::ledger::{Entry, Ledger};
use crate::store::{Action, Attempt};

pub(super) struct History {
    records: VecDeque<Past>,
    /// The number of the first record. Numbers only grow, so dropping that one changes no other.
    first: usize,
    /// The numbers of the packed records, by endpoint and id.
    numbers: HashTable<usize>,
    hasher: RandomState,
    block: BytesMut,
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
    kept: Kept,
}

enum Kept {
    InLedger { message_id: Arc<str> },
    Here { record: Packed, hash: u64 },
}

/// Where a record belongs once [`History::note`] has seen it.
#[derive(PartialEq, Eq)]
pub(super) enum Home {
    Ledger,
    History,
}

impl Default for History {
    fn default() -> Self {
        Self {
            records: VecDeque::new(),
            first: 0,
            numbers: HashTable::new(),
            hasher: RandomState::default(),
            block: BytesMut::new(),
            bytes: 0,
            max_records: 10_000,
            max_bytes: 10 << 20,
            retention: Duration::from_hours(7 * 24),
        }
    }
}

impl History {
    /// Takes in a record that has just changed, if that made it history.
    pub(super) fn note(&mut self, endpoint: usize, entry: &Entry) -> Home {
        if !entry.state.is_history() {
            return Home::Ledger;
        }
        let message_id = &entry.arrival.message_id;
        let (kept, bytes, home) = match Packed::of(entry, &mut self.block) {
            Some(record) => {
                let (hash, bytes) = (self.hash(endpoint, message_id), record.footprint());
                (Kept::Here { record, hash }, bytes, Home::History)
            }
            None => {
                let message_id = Arc::clone(message_id);
                (
                    Kept::InLedger { message_id },
                    footprint(entry),
                    Home::Ledger,
                )
            }
        };
        self.push(Past {
            endpoint,
            bytes: bytes + size_of::<Past>(),
            ended_at: entry.state.updated_at,
            kept,
        });
        home
    }

    /// A record that its ledger no longer has.
    pub(super) fn get(&self, endpoint: usize, message_id: &str) -> Option<&Packed> {
        let numbers = self.numbers.iter_hash(self.hash(endpoint, message_id));
        let candidates = numbers.map(|number| &self.records[number.wrapping_sub(self.first)]);
        (candidates.filter_map(Past::packed))
            .find(|(at, record)| *at == endpoint && record.message_id() == message_id)
            .map(|(_, record)| record)
    }

    /// The records that their ledgers no longer have, each with its endpoint.
    pub(super) fn packed(&self) -> impl Iterator<Item = (usize, &Packed)> {
        self.records.iter().filter_map(Past::packed)
    }

    /// Drops the oldest records until it is within its limits.
    pub(super) fn trim(&mut self, ledgers: &mut [(String, Ledger)]) {
        while (self.records.len() > self.max_records || self.bytes > self.max_bytes)
            && let Some(past) = self.pop()
        {
            past.forget(ledgers);
        }
    }

    /// Drops the records that are past the retention.
    pub(super) fn prune(&mut self, now: SystemTime, ledgers: &mut [(String, Ledger)]) {
        let cutoff = now.checked_sub(self.retention);
        let is_expired = |past: &Past| cutoff.is_some_and(|cutoff| past.ended_at < cutoff);
        if !self.records.iter().any(is_expired) {
            return;
        }
        // Clocks can go back, so the expired ones need not be the first.
        for _ in 0..self.records.len() {
            match self.pop() {
                Some(past) if is_expired(&past) => past.forget(ledgers),
                Some(past) => self.push(past),
                None => {}
            }
        }
    }

    fn push(&mut self, past: Past) {
        let (hash, number) = (past.hash(), self.first.wrapping_add(self.records.len()));
        self.bytes += past.bytes;
        self.records.push_back(past);
        if let Some(hash) = hash {
            let record = |number: &usize| &self.records[number.wrapping_sub(self.first)];
            let hash_of = |number: &usize| record(number).hash().unwrap_or_default();
            self.numbers.insert_unique(hash, number, hash_of);
        }
    }

    fn pop(&mut self) -> Option<Past> {
        let past = self.records.pop_front()?;
        if let Some(hash) = past.hash()
            && let Ok(entry) = self
                .numbers
                .find_entry(hash, |&number| number == self.first)
        {
            entry.remove();
        }
        self.first = self.first.wrapping_add(1);
        self.bytes -= past.bytes;
        Some(past)
    }

    fn hash(&self, endpoint: usize, message_id: &str) -> u64 {
        self.hasher.hash_one((endpoint, message_id))
    }
}

impl Past {
    fn packed(&self) -> Option<(usize, &Packed)> {
        match &self.kept {
            Kept::Here { record, .. } => Some((self.endpoint, record)),
            Kept::InLedger { .. } => None,
        }
    }

    fn hash(&self) -> Option<u64> {
        match self.kept {
            Kept::Here { hash, .. } => Some(hash),
            Kept::InLedger { .. } => None,
        }
    }

    fn forget(self, ledgers: &mut [(String, Ledger)]) {
        if let Kept::InLedger { message_id } = self.kept {
            ledgers[self.endpoint].1.forget(message_id, self.ended_at);
        }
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
