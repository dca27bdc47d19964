//! The records that one transaction can touch, loaded so that the seam's rules run in memory.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use nimbus_core::__tooling::ledger::Ledger;
use nimbus_core::Result;

use super::save::{Before, Changes};
use crate::db::{Database, Transaction, Value, values};
use crate::schema::lock_endpoint;
use crate::table::key::{escape, key};
use crate::table::{self, PARKED, session_lane};

pub(super) struct WorkingSet<'a> {
    pub(super) ledger: Ledger,
    endpoint: &'a str,
    tx: Transaction,
    /// Each loaded record as it is stored, by sequence.
    before: HashMap<u64, Before>,
}

impl<'a> WorkingSet<'a> {
    /// Locks the endpoint, and loads those of these records that exist.
    pub(super) async fn load(
        db: &dyn Database,
        endpoint: &'a str,
        message_ids: impl Iterator<Item = &str>,
    ) -> Result<Self> {
        let keys = distinct(message_ids.map(key));
        let mut set = Self {
            ledger: Ledger::default(),
            endpoint,
            tx: lock_endpoint(db, endpoint).await?,
            before: HashMap::new(),
        };
        let among_ids = set.tx.dialect.in_list("$2");
        let condition = format!("endpoint = $1 AND message_id {among_ids}");
        set.add(&condition, values![escape(endpoint), keys]).await?;
        Ok(set)
    }

    /// Loads every record of these sessions that is in one of these places.
    pub(super) async fn load_sessions(
        &mut self,
        sessions: &[Arc<str>],
        places: RangeInclusive<i64>,
    ) -> Result<()> {
        if sessions.is_empty() {
            return Ok(());
        }
        let among_lanes = self.tx.dialect.in_list("$2");
        let condition = format!("endpoint = $1 AND lane {among_lanes} AND place BETWEEN $3 AND $4");
        let (endpoint, (first, last)) = (escape(self.endpoint), places.into_inner());
        (self.add(&condition, values![endpoint, lanes(sessions), first, last])).await
    }

    /// Loads one more record that holds each of these sessions: one that blocks it if there is any.
    ///
    /// No change names that record, so it holds its session to the end of the batch, and stands
    /// for all the others, of which there may be millions.
    pub(super) async fn load_holders(&mut self, sessions: &[Arc<str>]) -> Result<()> {
        if sessions.is_empty() {
            return Ok(());
        }
        let loaded = self.ledger.entries().filter(|entry| entry.state.parked);
        let loaded = Vec::from_iter(loaded.map(|entry| table::id(entry.sequence)));
        let dialect = self.tx.dialect;
        let (list, among_loaded) = (dialect.list("$2"), dialect.in_list("$3"));
        let holders = dialect.among(&format!(
            "SELECT (
                SELECT m.sequence FROM messages m
                WHERE m.endpoint = $1 AND m.lane = list.value AND m.place >= {PARKED}
                    AND NOT (m.sequence {among_loaded})
                ORDER BY m.place DESC, m.sequence DESC LIMIT 1
             ) FROM {list}"
        ));
        let values = values![escape(self.endpoint), lanes(sessions), loaded];
        self.add(&format!("id {holders}"), values).await
    }

    async fn add(&mut self, condition: &str, values: Vec<Value>) -> Result<()> {
        for stored in table::select(&mut self.tx, condition, values).await? {
            let before = Before {
                state: stored.entry.state.clone(),
                failure_group: stored.failure_group,
            };
            self.before.insert(stored.entry.sequence, before);
            self.ledger.load(stored.entry);
        }
        Ok(())
    }

    /// Writes what differs from what was loaded.
    pub(super) async fn commit(mut self) -> Result<()> {
        let mut entries = Vec::from_iter(self.ledger.entries());
        entries.sort_unstable_by_key(|entry| entry.sequence);
        let (old, new) = entries.split_at(self.before.len());

        let mut changes = Changes::new(self.endpoint);
        for entry in old {
            let before = &self.before[&entry.sequence];
            if before.state != entry.state {
                changes.update(entry, before)?;
            }
        }
        if !new.is_empty() {
            let new_ids = self.tx.dialect.new_ids();
            let mut ids = self.tx.ints(new_ids, values![new.len()]).await?;
            ids.sort_unstable();
            for (entry, id) in new.iter().zip(ids) {
                changes.insert(entry, id)?;
            }
        }
        changes.save(&mut self.tx).await?;
        self.tx.commit().await
    }
}

fn lanes(sessions: &[Arc<str>]) -> Vec<String> {
    distinct(sessions.iter().map(|session| session_lane(session)))
}

fn distinct(keys: impl Iterator<Item = String>) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(keys))
}
