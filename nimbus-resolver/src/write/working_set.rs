//! The records that one transaction can touch, loaded so that the seam's rules run in memory.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::sync::Arc;

use nimbus_core::__tooling::ledger::Ledger;
use nimbus_core::Result;

use super::save::{Before, Changes, Scope};
use crate::SqlStore;
use crate::db::{Transaction, Value, values};
use crate::schema::lock::lock_endpoint;
use crate::table::key::{escape, key};
use crate::table::{self, LIVE, PARKED, session_lane};

/// The most records that one transaction defers or releases.
pub(super) const STEP: usize = 500;

pub(super) struct WorkingSet<'a> {
    pub(super) ledger: Ledger,
    pub(super) endpoint: &'a str,
    pub(super) tx: Transaction,
    scope: Scope,
    /// Each loaded record as it is stored, by sequence.
    before: HashMap<u64, Before>,
    /// The lanes that have entered or left `sweeps`.
    swept: BTreeSet<String>,
}

impl<'a> WorkingSet<'a> {
    /// Locks the endpoint. `has_custody` is false for a caller that may not know of custody.
    pub(super) async fn lock(
        store: &SqlStore,
        endpoint: &'a str,
        has_custody: bool,
    ) -> Result<Self> {
        let scope = match store.has_additions().await? {
            false => Scope::Original,
            true if has_custody => Scope::Custody,
            true => Scope::Additions,
        };
        Ok(Self {
            ledger: Ledger::default(),
            endpoint,
            tx: lock_endpoint(store.db(), endpoint).await?,
            scope,
            before: HashMap::new(),
            swept: BTreeSet::new(),
        })
    }

    /// Loads those of these records that exist.
    pub(super) async fn load(&mut self, message_ids: impl Iterator<Item = &str>) -> Result<()> {
        let keys = distinct(message_ids.map(key));
        let among_ids = self.tx.dialect.in_list("$2");
        let condition = format!("endpoint = $1 AND message_id {among_ids}");
        let values = values![escape(self.endpoint), keys];
        self.add(&condition, values).await.map(drop)
    }

    /// Loads every record of these sessions that is in a place where there are few.
    pub(super) async fn load_all(&mut self, sessions: &[Arc<str>], place: i64) -> Result<()> {
        (self.load_up_to(usize::MAX, sessions, place).await).map(drop)
    }

    /// Loads records of these sessions that are in a place where there may be millions. If they
    /// are too many it leaves the sessions to be [swept](super::sweep), and says so.
    pub(super) async fn load_some(&mut self, sessions: &[Arc<str>], place: i64) -> Result<bool> {
        let most = match self.scope {
            Scope::Original => usize::MAX,
            Scope::Additions | Scope::Custody => STEP,
        };
        if self.load_up_to(most, sessions, place).await? < most {
            return Ok(false);
        }
        let insert = format!(
            "INSERT INTO sweeps SELECT $1, list.value FROM {} WHERE true
             ON CONFLICT (endpoint, lane) DO NOTHING",
            self.tx.dialect.list("$2")
        );
        let values = values![escape(self.endpoint), lanes(sessions)];
        self.tx.fetch(&insert, values).await?;
        self.swept.extend(lanes(sessions));
        Ok(true)
    }

    /// Notes that a lane needs no more sweeping.
    pub(super) async fn settle(&mut self, lane: &str) -> Result<()> {
        let delete = "DELETE FROM sweeps WHERE endpoint = $1 AND lane = $2";
        (self.tx.fetch(delete, values![escape(self.endpoint), lane])).await?;
        self.swept.insert(lane.to_owned());
        Ok(())
    }

    async fn load_up_to(
        &mut self,
        most: usize,
        sessions: &[Arc<str>],
        place: i64,
    ) -> Result<usize> {
        if sessions.is_empty() {
            return Ok(0);
        }
        let among_lanes = self.tx.dialect.in_list("$2");
        let condition = format!("endpoint = $1 AND lane {among_lanes} AND place = $3 LIMIT $4");
        let values = values![escape(self.endpoint), lanes(sessions), place, most];
        Ok(self.add(&condition, values).await?.len())
    }

    /// Loads one more record that holds each of these sessions: one that blocks it if there is any.
    ///
    /// No change names that record, so it holds its session to the end of the batch, and stands
    /// for all the others, of which there may be millions. Where there is none, a live record
    /// tells which replica has the session.
    pub(super) async fn load_holders(&mut self, sessions: &[Arc<str>]) -> Result<()> {
        if sessions.is_empty() {
            return Ok(());
        }
        let loaded = Vec::from_iter(self.before.keys().copied().map(table::id));
        let dialect = self.tx.dialect;
        let (list, among_loaded) = (dialect.list("$2"), dialect.in_list("$3"));
        let holders = dialect.among(&format!(
            "SELECT (
                SELECT m.sequence FROM messages m
                WHERE m.endpoint = $1 AND m.lane = list.value AND m.place >= {LIVE}
                    AND (m.place >= {PARKED} OR m.lease_until + 0 IS NOT NULL)
                    AND NOT (m.sequence {among_loaded})
                ORDER BY m.place DESC, m.sequence DESC LIMIT 1
             ) FROM {list}"
        ));
        let values = values![escape(self.endpoint), lanes(sessions), loaded];
        self.add(&format!("id {holders}"), values).await.map(drop)
    }

    /// Loads the records that meet a condition, and gives their ids in order of arrival.
    pub(super) async fn add(
        &mut self,
        condition: &str,
        values: Vec<Value>,
    ) -> Result<Vec<Arc<str>>> {
        let mut ids = Vec::new();
        for stored in table::select(&mut self.tx, condition, values).await? {
            let before = Before {
                state: stored.entry.state.clone(),
                failure_group: stored.failure_group,
            };
            self.before.insert(stored.entry.sequence, before);
            ids.push(Arc::clone(&stored.entry.arrival.message_id));
            self.ledger.load(stored.entry);
        }
        Ok(ids)
    }

    pub(super) async fn commit(mut self) -> Result<()> {
        self.save().await?;
        self.tx.commit().await
    }

    /// Writes what differs from what was loaded, and starts afresh.
    pub(super) async fn save(&mut self) -> Result<()> {
        let (ledger, before) = (mem::take(&mut self.ledger), mem::take(&mut self.before));
        let mut entries = Vec::from_iter(ledger.entries());
        entries.sort_unstable_by_key(|entry| entry.sequence);
        let (old, new) = entries.split_at(before.len());

        let mut changes = Changes::new(self.endpoint, self.scope);
        changes.lanes = mem::take(&mut self.swept);
        for entry in old {
            let before = &before[&entry.sequence];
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
        changes.save(&mut self.tx).await
    }
}

fn lanes(sessions: &[Arc<str>]) -> Vec<String> {
    distinct(sessions.iter().map(|session| session_lane(session)))
}

fn distinct(keys: impl Iterator<Item = String>) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(keys))
}
