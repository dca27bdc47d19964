//! The store's [`Custody`], and what an operator sees of it and does to it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use nimbus_core::store::{
    Admission, Change, Claim, Claims, Custody, Handoff, HandoffEnd, Outlook, Owner, Replica,
    StoreError, Summary,
};
use nimbus_core::{BoxFuture, Result};

use crate::db::{Transaction, values};
use crate::schema::lock::lock_endpoint;
use crate::table::key::{escape, unescape};
use crate::table::{self, LEASED_HEAD, nanos};
use crate::{SqlStore, replicas, write};

impl Custody for SqlStore {
    fn renew<'a>(&'a self, replica: &'a Replica) -> BoxFuture<'a, Result<Vec<usize>, StoreError>> {
        self.hosted().extend(replica.endpoints.iter().cloned());
        Box::pin(self.run(replicas::renew(self.db(), replica)))
    }

    fn look<'a>(
        &'a self,
        endpoints: &'a [String],
        now: SystemTime,
    ) -> BoxFuture<'a, Result<Vec<Outlook>, StoreError>> {
        Box::pin(self.read(async move |tx| look(tx, endpoints, now).await))
    }

    fn apply_as<'a>(
        &'a self,
        endpoint: &'a str,
        owner: &'a Owner,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Admission>, StoreError>> {
        Box::pin(self.run(write::apply(self, endpoint, Some(owner), changes)))
    }

    fn claim_as<'a>(
        &'a self,
        endpoint: &'a str,
        replica: &'a Arc<str>,
        claim: &'a Claim,
    ) -> BoxFuture<'a, Result<Claims, StoreError>> {
        Box::pin(self.run(write::custody::claim_as(self, endpoint, replica, claim)))
    }

    fn end_handoff<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
        position: usize,
        end: &'a HandoffEnd,
    ) -> BoxFuture<'a, Result<bool, StoreError>> {
        Box::pin(self.run(write::end_handoff(
            self, endpoint, message_id, position, end,
        )))
    }

    fn secret(&self) -> u128 {
        self.known_secret().unwrap_or_default()
    }
}

async fn look(tx: &mut Transaction, endpoints: &[String], now: SystemTime) -> Result<Vec<Outlook>> {
    let count = |rows: &str, most: usize| {
        format!("(SELECT count(*) FROM (SELECT 1 FROM {rows} LIMIT {most}) found)")
    };
    let free = format!("heads WHERE endpoint = list.value AND sequence < {LEASED_HEAD}");
    let sql = format!(
        "SELECT list.value, {}, {} + {}, {} FROM {}",
        count(&(free + " ORDER BY sequence"), Outlook::MOST_LANES),
        count(
            "messages WHERE endpoint = list.value AND lease_until < $2 ORDER BY lease_until",
            1
        ),
        count("sweeps WHERE endpoint = list.value", 1),
        count("pauses WHERE endpoint = list.value", 1),
        tx.dialect.list("$1"),
    );
    let names = Vec::from_iter(endpoints.iter().map(|name| escape(name)));
    let mut found = HashMap::new();
    for row in tx.fetch(&sql, values![names.clone(), nanos(now)]).await? {
        let mut outlook = Outlook::default();
        outlook.free_lanes = row.int(1)?.try_into()?;
        (outlook.unsettled, outlook.paused) = (row.int(2)? > 0, row.int(3)? > 0);
        found.insert(row.text(0)?.to_owned(), outlook);
    }
    Ok(Vec::from_iter(
        names
            .iter()
            .map(|name| found.get(name).copied().unwrap_or_default()),
    ))
}

/// An endpoint that an operator has paused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pause {
    /// Its name.
    pub endpoint: String,
    /// Who did it, as free text.
    pub by: String,
    /// When.
    pub at: SystemTime,
}

/// A message that waits for an outside job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenHandoff {
    /// The message.
    pub summary: Summary,
    /// The job.
    pub handoff: Handoff,
    /// Its position among the message's handoffs, for [`Custody::end_handoff`].
    pub position: usize,
}

#[doc(hidden)]
impl SqlStore {
    /// Pauses an endpoint, and says whether it was not paused before. Its replicas finish what
    /// they run, and start nothing more.
    pub async fn pause(
        &self,
        endpoint: &str,
        by: &str,
        at: SystemTime,
    ) -> Result<bool, StoreError> {
        let insert = "INSERT INTO pauses VALUES ($1, $2, $3)
            ON CONFLICT (endpoint) DO NOTHING RETURNING paused_at";
        let values = values![escape(endpoint), escape(by), nanos(at)];
        self.change_pause(endpoint, insert, values).await
    }

    /// Ends a pause, and says whether there was one.
    pub async fn resume(&self, endpoint: &str) -> Result<bool, StoreError> {
        let delete = "DELETE FROM pauses WHERE endpoint = $1 RETURNING paused_at";
        (self.change_pause(endpoint, delete, values![escape(endpoint)])).await
    }

    /// The paused endpoints, by name.
    pub async fn pauses(&self) -> Result<Vec<Pause>, StoreError> {
        self.read_additions(async |tx| {
            let all = "SELECT endpoint, paused_by, paused_at FROM pauses ORDER BY endpoint";
            let rows = tx.fetch(all, values![]).await?;
            let pauses = rows.iter().map(|row| {
                Ok(Pause {
                    endpoint: unescape(row.text(0)?)?,
                    by: unescape(row.text(1)?)?,
                    at: table::time(row.int(2)?),
                })
            });
            pauses.collect()
        })
        .await
    }

    /// The open handoffs with the nearest deadlines, the nearest first.
    pub async fn handoffs(&self, limit: usize) -> Result<Vec<OpenHandoff>, StoreError> {
        self.read_additions(async |tx| {
            let nearest =
                (tx.dialect).among("SELECT id FROM handoffs ORDER BY deadline, id LIMIT $1");
            let records = table::select(tx, &format!("id {nearest}"), values![limit]).await?;
            let mut open = Vec::from_iter(records.iter().filter_map(|stored| {
                Some(OpenHandoff {
                    handoff: stored.entry.state.open_handoff()?.clone(),
                    position: stored.entry.state.kept.handoffs.len() - 1,
                    summary: stored.entry.summary(&stored.endpoint),
                })
            }));
            open.sort_by_key(|each| each.handoff.deadline);
            Ok(open)
        })
        .await
    }

    async fn change_pause(
        &self,
        endpoint: &str,
        statement: &str,
        values: Vec<crate::db::Value>,
    ) -> Result<bool, StoreError> {
        self.run(async {
            if !self.has_additions().await? {
                return Err("no service on it can pause yet: upgrade Nimbus in the service".into());
            }
            let mut tx = lock_endpoint(self.db(), endpoint).await?;
            let changed = tx.fetch(statement, values).await?;
            tx.commit().await?;
            Ok(!changed.is_empty())
        })
        .await
    }
}
