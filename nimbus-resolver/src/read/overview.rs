//! What needs attention: counts, blocked sessions and failures by error.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use nimbus_core::Result;
use nimbus_core::store::{Query, Status, StoreError, Summary};

use super::errors::ErrorFilter;
use super::find;
use crate::SqlStore;
use crate::db::values;
use crate::table::key::{escape, is_digest, unescape};
use crate::table::pattern::pattern;
use crate::table::{self, BLOCKING, DEFERRED, Stored, session_lane};

/// One endpoint in numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EndpointCounts {
    /// Its name.
    pub endpoint: String,
    /// Its records by status. A status that none has is left out.
    pub statuses: BTreeMap<Status, u64>,
    /// How many of its records block a session.
    pub blocked_sessions: u64,
    /// Whether a service has left its catalog.
    pub is_registered: bool,
}

/// The first of an endpoint's records with one status.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Oldest {
    /// The endpoint's name.
    pub endpoint: String,
    /// The status.
    pub status: Status,
    /// When it arrived.
    pub received_at: SystemTime,
}

/// A session that waits for an operator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockedSession {
    /// The failure that blocks it, which names the endpoint and the key.
    pub blocker: Summary,
    /// How many records are deferred behind it.
    pub waiting: u64,
}

/// Unresolved failures of one endpoint, type and status, whose errors differ only in values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FailureGroup {
    /// Its name in searches: 24 hexadecimal digits.
    pub id: String,
    /// The error, with `*` for each value.
    pub pattern: String,
    /// How many failures it has.
    pub count: u64,
    /// The one that arrived last.
    pub latest: Summary,
}

#[doc(hidden)]
impl SqlStore {
    /// Every endpoint that has records or has registered, by name.
    pub async fn counts(&self) -> Result<Vec<EndpointCounts>, StoreError> {
        self.read(async |tx| {
            let sql = format!(
                "SELECT endpoint, status, CAST(sum(total) AS BIGINT) FROM counts WHERE total > 0
                    GROUP BY endpoint, status
                 UNION ALL SELECT endpoint, NULL, count(*) FROM messages WHERE place = {BLOCKING}
                    GROUP BY endpoint
                 UNION ALL SELECT endpoint, NULL, 0 FROM catalogs"
            );
            let mut endpoints = BTreeMap::<_, EndpointCounts>::new();
            for row in tx.fetch(&sql, values![]).await? {
                let name = unescape(row.text(0)?)?;
                let counts = endpoints.entry(name.clone()).or_default();
                counts.endpoint = name;
                match row.maybe_text(1)? {
                    Some(status) => drop(counts.statuses.insert(status.parse()?, row.count(2)?)),
                    None if row.count(2)? == 0 => counts.is_registered = true,
                    None => counts.blocked_sessions = row.count(2)?,
                }
            }
            Ok(endpoints.into_values().collect())
        })
        .await
    }

    /// The URNs that records have, sorted, without any of absurd length.
    pub async fn message_types(&self) -> Result<Vec<String>, StoreError> {
        self.read(async |tx| {
            let sql = "SELECT DISTINCT message_type FROM counts WHERE total > 0 ORDER BY 1";
            let mut types = Vec::new();
            for row in tx.fetch(sql, values![]).await? {
                if !is_digest(row.text(0)?) {
                    types.push(unescape(row.text(0)?)?);
                }
            }
            Ok(types)
        })
        .await
    }

    /// One page of blocked sessions, the oldest first. The next page comes `after` the sequence of
    /// this one's last blocker.
    pub async fn blocked_sessions(
        &self,
        endpoint: Option<&str>,
        after: Option<u64>,
        limit: usize,
    ) -> Result<Vec<BlockedSession>, StoreError> {
        self.read(async |tx| {
            let oldest = tx.dialect.among(&format!(
                "SELECT sequence FROM messages
                 WHERE place = {BLOCKING} AND endpoint = COALESCE($1, endpoint) AND sequence > $2
                 ORDER BY sequence LIMIT $3"
            ));
            let values = values![endpoint.map(escape), after.map_or(0, table::id), limit];
            let blockers = table::select(tx, &format!("id {oldest}"), values).await?;
            let waiting = format!(
                "SELECT (
                    SELECT count(*) FROM messages m
                    WHERE m.endpoint = b.endpoint AND m.lane = b.lane AND m.place = {DEFERRED}
                 ) FROM messages b WHERE b.id {} ORDER BY b.id",
                tx.dialect.in_list("$1")
            );
            let ids = Vec::from_iter(blockers.iter().map(|b| table::id(b.entry.sequence)));
            let waiting = tx.fetch(&waiting, values![ids]).await?;
            let sessions = summaries(blockers).into_iter().zip(waiting);
            sessions
                .map(|(blocker, row)| {
                    row.count(0)
                        .map(|waiting| BlockedSession { blocker, waiting })
                })
                .collect()
        })
        .await
    }

    /// The first records that are deferred in a session, in the order in which they will run.
    pub async fn waiting(
        &self,
        endpoint: &str,
        session: &str,
        limit: usize,
    ) -> Result<Vec<Summary>, StoreError> {
        self.read(async |tx| {
            let first = format!(
                "endpoint = $1 AND lane = $2 AND place = {DEFERRED} ORDER BY sequence LIMIT $3"
            );
            let values = values![escape(endpoint), session_lane(session), limit];
            Ok(summaries(table::select(tx, &first, values).await?))
        })
        .await
    }

    /// The largest groups of unresolved failures, the largest first.
    pub async fn failure_groups(
        &self,
        endpoint: Option<&str>,
        limit: usize,
    ) -> Result<Vec<FailureGroup>, StoreError> {
        self.read(async |tx| {
            let largest = "SELECT g.id, g.total, (
                    SELECT m.sequence FROM messages m WHERE m.failure_group = g.id
                    ORDER BY m.sequence DESC LIMIT 1
                ) FROM (
                    SELECT id, total FROM failure_groups
                    WHERE total > 0 AND endpoint = COALESCE($1, endpoint)
                    ORDER BY total DESC, id LIMIT $2
                ) g ORDER BY g.total DESC, g.id";
            let groups = (tx.fetch(largest, values![endpoint.map(escape), limit])).await?;
            let ids: Vec<i64> = groups.iter().map(|row| row.int(2)).collect::<Result<_>>()?;
            let among_ids = format!("id {}", tx.dialect.in_list("$1"));
            let latest = summaries(table::select(tx, &among_ids, values![ids]).await?);
            let mut latest: HashMap<_, _> = latest.into_iter().map(|s| (s.sequence, s)).collect();
            let groups = groups.iter().map(|row| {
                let latest = latest
                    .remove(&row.count(2)?)
                    .ok_or("a failure is missing")?;
                Ok(FailureGroup {
                    id: row.text(0)?.to_owned(),
                    pattern: pattern(latest.reason.as_deref().unwrap_or_default()),
                    count: row.count(1)?,
                    latest,
                })
            });
            groups.collect()
        })
        .await
    }

    /// Like `Store::find`, and by error too.
    pub async fn find_in(
        &self,
        query: &Query,
        errors: Option<&ErrorFilter>,
    ) -> Result<Vec<Summary>, StoreError> {
        self.read(async |tx| Ok(summaries(find::page(tx, query, errors).await?)))
            .await
    }

    /// The records with these sequences, the oldest first.
    pub async fn numbered(&self, sequences: &[u64]) -> Result<Vec<Summary>, StoreError> {
        self.read(async |tx| {
            let ids = Vec::from_iter(sequences.iter().map(|&sequence| table::id(sequence)));
            let among_ids = format!("id {}", tx.dialect.in_list("$1"));
            Ok(summaries(
                table::select(tx, &among_ids, values![ids]).await?,
            ))
        })
        .await
    }

    /// When the first record arrived, for each endpoint and unresolved status that has any.
    pub async fn oldest(&self) -> Result<Vec<Oldest>, StoreError> {
        self.read(async |tx| {
            let sql = "SELECT endpoint, status, min((
                    SELECT m.received_at FROM messages m
                    WHERE m.stream = counts.stream AND m.status = counts.status
                    ORDER BY m.sequence LIMIT 1
                )) FROM counts WHERE total > 0 AND status NOT IN ('Completed', 'Skipped')
                GROUP BY endpoint, status";
            let rows = tx.fetch(sql, values![]).await?;
            let oldest = rows.iter().map(|row| {
                Ok(Oldest {
                    endpoint: unescape(row.text(0)?)?,
                    status: row.text(1)?.parse()?,
                    received_at: table::time(row.int(2)?),
                })
            });
            oldest.collect()
        })
        .await
    }
}

fn summaries(records: Vec<Stored>) -> Vec<Summary> {
    Vec::from_iter(
        records
            .iter()
            .map(|stored| stored.entry.summary(&stored.endpoint)),
    )
}
