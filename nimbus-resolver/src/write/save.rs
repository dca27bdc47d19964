//! Writes changed records, and keeps the tables that are derived from them in step.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use nimbus_core::__tooling::ledger::{Entry, State};
use nimbus_core::__tooling::stored::StoredProperties;
use nimbus_core::Result;
use nimbus_core::store::Status;

use crate::db::{Batch, Transaction, Value, values};
use crate::outcomes::Tally;
use crate::table::key::{digest, escape, key};
use crate::table::{self, BLOCK, FIXED, LEASED_HEAD, PARKED, STATE};

/// A record as it is stored.
pub(super) struct Before {
    pub(super) state: State,
    pub(super) failure_group: Option<String>,
}

/// Which of the store's later parts a transaction keeps in step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    /// The store has no additions.
    #[default]
    Original,
    /// It has, but the caller may also make claims without custody, which take over a lease that
    /// has merely expired. Those need every head in its place.
    Additions,
    Custody,
}

/// What one transaction writes, in a round trip or two however many records there are.
#[derive(Default)]
pub(super) struct Changes<'a> {
    endpoint: &'a str,
    scope: Scope,
    inserts: Vec<Vec<Value>>,
    bodies: Vec<Vec<Value>>,
    updates: Vec<Vec<Value>>,
    /// By message type.
    streams: HashMap<Arc<str>, Stream>,
    failure_groups: BTreeMap<String, i64>,
    /// The earliest and latest arrival in each block.
    spans: BTreeMap<i64, (i64, i64)>,
    /// The lanes whose heads may have changed.
    pub(super) lanes: BTreeSet<String>,
    opened_handoffs: Vec<Vec<Value>>,
    ended_handoffs: Vec<Vec<Value>>,
    outcomes: Tally,
}

struct Stream {
    id: String,
    gains: BTreeMap<Status, i64>,
}

impl<'a> Changes<'a> {
    pub(super) fn new(endpoint: &'a str, scope: Scope) -> Self {
        Self {
            endpoint,
            scope,
            ..Self::default()
        }
    }

    pub(super) fn insert(&mut self, entry: &Entry, id: i64) -> Result<()> {
        let (stream, state) = self.note(entry, None)?;
        let mut row = table::fixed_values(id, self.endpoint, &stream, &entry.arrival)?;
        row.extend(state);
        self.inserts.push(row);
        let mut body = values![id, entry.arrival.bytes.clone()];
        if self.scope == Scope::Custody {
            let properties = StoredProperties::from(entry.arrival.properties.clone());
            body.push(Some(serde_json::to_vec(&properties)?).into());
        }
        self.bodies.push(body);
        self.note_handoff(id, None, &entry.state);
        let at = table::nanos(entry.arrival.received_at);
        let span = self.spans.entry(id / BLOCK).or_insert((at, at));
        *span = (span.0.min(at), span.1.max(at));
        Ok(())
    }

    pub(super) fn update(&mut self, entry: &Entry, before: &Before) -> Result<()> {
        let (_, mut row) = self.note(entry, Some(before))?;
        row.push(table::id(entry.sequence).into());
        self.updates.push(row);
        self.note_handoff(table::id(entry.sequence), Some(&before.state), &entry.state);
        Ok(())
    }

    fn note_handoff(&mut self, id: i64, before: Option<&State>, after: &State) {
        match (before.and_then(State::open_handoff), after.open_handoff()) {
            (None, Some(open)) => {
                (self.opened_handoffs).push(values![id, table::nanos(open.deadline)])
            }
            (Some(_), None) => self.ended_handoffs.push(values![id]),
            _ => {}
        }
    }

    /// Notes what a record's change means for the other tables, and gives its stream and state.
    fn note(&mut self, entry: &Entry, before: Option<&Before>) -> Result<(String, Vec<Value>)> {
        let Entry { arrival, state, .. } = entry;
        let stream = (self.streams.entry(arrival.message_type.clone())).or_insert_with(|| Stream {
            id: digest(&[self.endpoint, &arrival.message_type]),
            gains: BTreeMap::new(),
        });
        if self.scope != Scope::Original {
            let status = before.map(|before| before.state.status);
            self.outcomes.note(status, state.status, state.updated_at);
        }
        let group = table::failure_group(&stream.id, state);
        let old = before.map(|before| (&before.state, &before.failure_group, -1));
        for (state, group, gain) in old.into_iter().chain([(state, &group, 1)]) {
            *stream.gains.entry(state.status).or_default() += gain;
            if let Some(group) = group {
                *self.failure_groups.entry(group.clone()).or_default() += gain;
            }
            if table::place(state) == Some(PARKED) {
                self.lanes.insert(table::lane(arrival, state));
            }
        }
        Ok((stream.id.clone(), table::state_values(entry, group)?))
    }

    pub(super) async fn save(self, tx: &mut Transaction) -> Result<()> {
        let record = format!("{FIXED}, {STATE}");
        let body = match self.scope {
            Scope::Custody => "id, bytes, properties",
            Scope::Original | Scope::Additions => "id, bytes",
        };
        let assign = |name| format!("{name} = batch.{name}");
        let assignments = Vec::from_iter(STATE.split(", ").map(assign)).join(", ");
        let groups = (self.failure_groups.iter())
            .map(|(id, gain)| values![id.as_str(), escape(self.endpoint), *gain]);
        let spans = (self.spans.iter())
            .map(|(block, span)| values![escape(self.endpoint), *block, span.0, span.1]);
        // SQLite needs a WHERE to tell ON CONFLICT from the ON of a join.
        tx.write(&[
            Batch {
                columns: &record,
                rows: &self.inserts,
                statement: &format!(
                    "INSERT INTO messages (id, {record}) SELECT sequence, {record} FROM batch"
                ),
            },
            Batch {
                columns: body,
                rows: &self.bodies,
                statement: &format!("INSERT INTO bodies ({body}) SELECT {body} FROM batch"),
            },
            Batch {
                columns: "id, deadline",
                rows: &self.opened_handoffs,
                statement: "INSERT INTO handoffs SELECT * FROM batch WHERE true
                    ON CONFLICT (id) DO UPDATE SET deadline = excluded.deadline",
            },
            Batch {
                columns: "id",
                rows: &self.ended_handoffs,
                statement: "DELETE FROM handoffs WHERE id IN (SELECT id FROM batch)",
            },
            Batch {
                columns: &format!("{STATE}, id"),
                rows: &self.updates,
                statement: &format!(
                    "UPDATE messages SET {assignments} FROM batch WHERE messages.id = batch.id"
                ),
            },
            Batch {
                columns: "stream, status, endpoint, message_type, total",
                rows: &self.counts(),
                statement: "INSERT INTO counts SELECT * FROM batch WHERE true
                    ON CONFLICT (stream, status)
                    DO UPDATE SET total = counts.total + excluded.total",
            },
            Batch {
                columns: "endpoint, hour, status, total",
                rows: &self.outcomes.rows(self.endpoint),
                statement: "INSERT INTO outcomes SELECT * FROM batch WHERE true
                    ON CONFLICT (endpoint, hour, status)
                    DO UPDATE SET total = outcomes.total + excluded.total",
            },
            Batch {
                columns: "id, endpoint, total",
                rows: &Vec::from_iter(groups),
                statement: "INSERT INTO failure_groups SELECT * FROM batch WHERE true
                    ON CONFLICT (id) DO UPDATE SET total = failure_groups.total + excluded.total",
            },
            Batch {
                columns: "endpoint, block, earliest, latest",
                rows: &Vec::from_iter(spans),
                statement: "INSERT INTO spans SELECT * FROM batch WHERE true
                    ON CONFLICT (endpoint, block) DO UPDATE SET
                        earliest = CASE WHEN excluded.earliest < spans.earliest
                            THEN excluded.earliest ELSE spans.earliest END,
                        latest = CASE WHEN excluded.latest > spans.latest
                            THEN excluded.latest ELSE spans.latest END",
            },
        ])
        .await?;
        self.save_heads(tx).await
    }

    fn counts(&self) -> Vec<Vec<Value>> {
        let mut rows = Vec::new();
        for (message_type, stream) in &self.streams {
            for (status, gain) in stream.gains.iter().filter(|(_, gain)| **gain != 0) {
                let (endpoint, message_type) = (escape(self.endpoint), key(message_type));
                rows.push(values![
                    &*stream.id,
                    status.as_str(),
                    endpoint,
                    message_type,
                    *gain
                ]);
            }
        }
        rows
    }

    async fn save_heads(mut self, tx: &mut Transaction) -> Result<()> {
        if self.lanes.is_empty() {
            return Ok(());
        }
        let (list, among_lanes) = (tx.dialect.list("$2"), tx.dialect.in_list("$2"));
        let offset = match self.scope {
            Scope::Custody => LEASED_HEAD,
            Scope::Original | Scope::Additions => 0,
        };
        let is_settled = match self.scope {
            Scope::Original => "true",
            _ => "(SELECT count(*) FROM sweeps s WHERE s.endpoint = $1 AND s.lane = head.lane) = 0",
        };
        let upsert = format!(
            "INSERT INTO heads SELECT * FROM (
                SELECT $1 AS endpoint, list.value AS lane, (
                    SELECT m.sequence + CASE WHEN m.lease_until IS NULL THEN 0 ELSE {offset} END
                    FROM messages m
                    WHERE m.endpoint = $1 AND m.lane = list.value AND m.place = {PARKED}
                    ORDER BY m.sequence LIMIT 1
                ) AS sequence FROM {list}
             ) head WHERE sequence IS NOT NULL AND {is_settled}
             ON CONFLICT (lane, endpoint) DO UPDATE SET sequence = excluded.sequence RETURNING lane"
        );
        let lanes = Vec::from_iter(self.lanes.iter().cloned());
        for row in (tx.fetch(&upsert, values![escape(self.endpoint), lanes])).await? {
            self.lanes.remove(row.text(0)?);
        }
        if self.lanes.is_empty() {
            return Ok(());
        }
        // The `||` keeps the planner from walking all of the endpoint's heads.
        let delete = format!("DELETE FROM heads WHERE lane {among_lanes} AND endpoint || '' = $1");
        let headless = values![escape(self.endpoint), Vec::from_iter(self.lanes)];
        tx.fetch(&delete, headless).await.map(drop)
    }
}
