//! The relay's statements, and the inbox's upkeep. Each is a transaction by itself.

use std::collections::HashMap;
use std::time::Duration;

use nimbus_core::outbox::{Backlog, Entry, Leased, Mark, Settlement, Tables};
use nimbus_core::{BoxFuture, Result};

use crate::Outbox;
use crate::driver::Value::{Int, Text};
use crate::driver::{Database, Row, Session, Value, key, millis, note};

/// The entries of the lanes that nothing holds.
const FREE: &str = "
    FROM nimbus_outbox
    WHERE lane NOT IN (SELECT lane FROM nimbus_outbox WHERE not_before > {now})";
const PRUNED_AT_ONCE: usize = 1000;

impl<DB: Database> Outbox<DB> {
    pub(crate) async fn fetch(
        &self,
        sql: &str,
        values: &[Value<'_>],
    ) -> sqlx::Result<Vec<Row<DB>>> {
        let mut connection = self.pool.acquire().await?;
        Session(&mut *connection).fetch(sql, values).await
    }

    async fn script(&self, sql: &str) -> sqlx::Result<Vec<Row<DB>>> {
        let mut connection = self.pool.acquire().await?;
        Session(&mut *connection).script(sql).await
    }
}

pub(crate) async fn add<DB: Database>(mut session: Session<'_, DB>, entry: &Entry) -> Result<()> {
    let sql = "
        INSERT INTO nimbus_outbox (lane, summary, content, added_at) VALUES ($1, $2, $3, {now})";
    let (lane, summary) = (key(&entry.lane), note(&entry.summary));
    let values = [Text(&lane), Text(&summary), Text(&entry.content)];
    session.fetch(sql, &values).await?;
    Ok(())
}

impl<DB: Database> Tables for Outbox<DB> {
    fn add<'a>(&'a self, entry: &'a Entry) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { add(Session::<DB>(&mut *self.pool.acquire().await?), entry).await })
    }

    fn backlog(&self) -> BoxFuture<'_, Result<Backlog>> {
        Box::pin(async {
            let sql = format!(
                "SELECT (SELECT count(*) FROM (SELECT 1 {FREE} LIMIT 1) AS due),
                    (SELECT count(*) FROM nimbus_outbox WHERE reason IS NOT NULL),
                    (SELECT reason FROM nimbus_outbox WHERE reason IS NOT NULL ORDER BY id LIMIT 1),
                    coalesce((SELECT {{now}} - added_at FROM nimbus_outbox ORDER BY id LIMIT 1), 0)"
            );
            let mut connection = self.pool.acquire().await?;
            let row = Session::<DB>(&mut connection).one(&sql, &[]).await?;
            let mut backlog = Backlog::default();
            backlog.is_due = row.int(0)? > 0;
            backlog.lag = Duration::from_millis(row.int(3)?.try_into().unwrap_or_default());
            backlog.held = row.int(1)?.try_into()?;
            backlog.reason = row.maybe_text(2)?;
            Ok(backlog)
        })
    }

    fn take(&self, most: usize, lease: Duration) -> BoxFuture<'_, Result<Vec<Leased>>> {
        Box::pin(async move {
            // Only ids: a server that waits for a frozen reader of a long answer keeps its lock.
            let sql = format!(
                "{} UPDATE nimbus_outbox SET not_before = {{now}} + {}
                 WHERE id IN (SELECT id {FREE} ORDER BY id LIMIT {most}) RETURNING id",
                DB::BEGIN_LEASE,
                millis(lease),
            );
            // On one connection, since the pool tests it each time that it lends or takes it back.
            let mut connection = self.pool.acquire().await?;
            let mut session = Session::<DB>(&mut connection);
            let rows = session.script(&sql).await?;
            let ids = (rows.iter().map(|row| row.int(0))).collect::<sqlx::Result<Vec<_>>>()?;
            if ids.is_empty() {
                return Ok(Vec::new());
            }
            let sql = format!(
                "SELECT id, lane, content, failures FROM nimbus_outbox WHERE {} ORDER BY id",
                among(&ids)
            );
            let leased = |row: Row<DB>| {
                let mut leased = Leased::new(row.int(0)?, row.text(1)?, row.text(2)?);
                leased.failures = row.int(3)?.try_into().unwrap_or(u32::MAX);
                Ok(leased)
            };
            session
                .script(&sql)
                .await?
                .into_iter()
                .map(leased)
                .collect()
        })
    }

    fn settle<'a>(&'a self, entries: &'a [(i64, Settlement)]) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut groups: HashMap<&Settlement, Vec<i64>> = HashMap::new();
            for (id, settlement) in entries {
                groups.entry(settlement).or_default().push(*id);
            }
            // In any order: a lane stays leased until its last entry is settled.
            for (settlement, ids) in groups {
                let sql = match settlement {
                    Settlement::Sent => "DELETE FROM nimbus_outbox",
                    Settlement::Released => "UPDATE nimbus_outbox SET not_before = NULL",
                    Settlement::Held { wait, reason } => {
                        let sql = format!(
                            "UPDATE nimbus_outbox
                             SET not_before = {{now}} + $1, failures = failures + 1, reason = $3
                             WHERE id {}",
                            DB::IN_IDS
                        );
                        let (ids, reason) = (serde_json::to_string(&ids)?, note(reason));
                        let values = [Int(millis(*wait)), Text(&ids), Text(&reason)];
                        self.fetch(&sql, &values).await?;
                        continue;
                    }
                };
                self.script(&format!("{sql} WHERE {}", among(&ids))).await?;
            }
            Ok(())
        })
    }

    fn mark_sent<'a>(&'a self, marks: &'a [Mark]) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let sql = format!(
                "UPDATE nimbus_inbox SET unsent = NULL, unsent_since = NULL
                 WHERE endpoint = $1 AND mark {}",
                DB::IN_TEXTS
            );
            let mut by_endpoint: HashMap<&str, Vec<_>> = HashMap::new();
            for mark in marks {
                let keys = by_endpoint.entry(&mark.endpoint).or_default();
                keys.push(key(&mark.key));
            }
            for (endpoint, keys) in by_endpoint {
                let keys = serde_json::to_string(&keys)?;
                self.fetch(&sql, &[Text(endpoint), Text(&keys)]).await?;
            }
            Ok(())
        })
    }

    fn unsent<'a>(
        &'a self,
        endpoint: &'a str,
        age: Duration,
    ) -> BoxFuture<'a, Result<Vec<(Mark, String)>>> {
        Box::pin(async move {
            let sql = "
                SELECT mark, unsent FROM nimbus_inbox
                WHERE endpoint = $1 AND unsent_since <= {now} - $2 ORDER BY unsent_since LIMIT 256";
            let mut found = Vec::new();
            for row in self.fetch(sql, &[Text(endpoint), Int(millis(age))]).await? {
                let (endpoint, key) = (endpoint.to_owned(), row.text(0)?);
                found.push((Mark { endpoint, key }, row.text(1)?));
            }
            if !found.is_empty() {
                let sql = format!(
                    "UPDATE nimbus_inbox SET unsent_since = {{now}}
                     WHERE endpoint = $1 AND mark {} AND unsent IS NOT NULL",
                    DB::IN_TEXTS
                );
                let keys = Vec::from_iter(found.iter().map(|(mark, _)| &mark.key));
                let keys = serde_json::to_string(&keys)?;
                self.fetch(&sql, &[Text(endpoint), Text(&keys)]).await?;
            }
            Ok(found)
        })
    }

    fn prune(&self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async {
            let sql = format!(
                "DELETE FROM nimbus_inbox WHERE (endpoint, mark) IN (
                    SELECT endpoint, mark FROM nimbus_inbox
                    WHERE keep_until <= {{now}} AND unsent_since IS NULL
                    ORDER BY keep_until LIMIT {PRUNED_AT_ONCE}
                 ) RETURNING 1"
            );
            Ok(self.script(&sql).await?.len() == PRUNED_AT_ONCE)
        })
    }
}

/// A condition for a script. There is at least one id.
fn among(ids: &[i64]) -> String {
    let ids = Vec::from_iter(ids.iter().map(i64::to_string));
    format!("id IN ({})", ids.join(","))
}
