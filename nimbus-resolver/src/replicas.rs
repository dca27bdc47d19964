//! Which buses are alive, by the database's clock.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use nimbus_core::Result;
use nimbus_core::store::{Replica, StoreError};

use crate::SqlStore;
use crate::db::{Access, Database, values};
use crate::table::key::{escape, unescape};
use crate::table::time;

/// How long a replica is remembered after its last sign of life.
const MEMORY: Duration = Duration::from_hours(7 * 24);

/// One bus as a replica of one endpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SeenReplica {
    /// The endpoint.
    pub endpoint: String,
    /// The bus, as [`Summary::owner`](nimbus_core::store::Summary::owner) names it.
    pub id: String,
    /// The name of its executable.
    pub program: String,
    /// Its version, or empty.
    pub version: String,
    /// The machine that it runs on.
    pub machine: String,
    /// Its first sign of life.
    pub started_at: SystemTime,
    /// Its last.
    pub seen_at: SystemTime,
    /// Whether its lease still runs.
    pub is_alive: bool,
    /// Whether it began to shut down. One that is not alive, and did not, has died or frozen.
    pub is_stopping: bool,
}

pub(crate) async fn renew(db: &dyn Database, replica: &Replica) -> Result<Vec<usize>> {
    let mut tx = db.begin(Access::Lease).await?;
    let (now, list) = (tx.dialect.now(), tx.dialect.list("$2"));
    let endpoints = Vec::from_iter(replica.endpoints.iter().map(|name| escape(name)));
    let upsert = format!(
        "INSERT INTO replicas
         SELECT $1, list.value, $3, $4, $5, {now}, {now}, {now} + $6, $7 FROM {list} WHERE true
         ON CONFLICT (id, endpoint) DO UPDATE SET seen_at = excluded.seen_at,
            alive_until = excluded.alive_until, stopping = excluded.stopping"
    );
    let values = values![
        escape(&replica.id),
        endpoints.clone(),
        escape(&replica.program),
        escape(&replica.version),
        escape(&replica.machine),
        i64::try_from(replica.lease.as_nanos())?,
        i64::from(replica.stopping),
    ];
    tx.fetch(&upsert, values).await?;
    let peers = format!(
        "SELECT endpoint FROM replicas
         WHERE endpoint {} AND id <> $1 AND stopping = 0 AND alive_until > {now}",
        tx.dialect.in_list("$2")
    );
    let peers = tx.fetch(&peers, values![escape(&replica.id), endpoints.clone()]);
    let peers = peers.await?;
    tx.commit().await?;
    let peers: Vec<&str> = peers.iter().map(|row| row.text(0)).collect::<Result<_>>()?;
    let count = |endpoint: &String| peers.iter().filter(|peer| **peer == endpoint).count();
    Ok(endpoints.iter().map(count).collect())
}

pub(crate) async fn alive_among(
    db: &dyn Database,
    ids: BTreeSet<&str>,
) -> Result<BTreeSet<String>> {
    if ids.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut tx = db.begin(Access::Lease).await?;
    let (among_ids, now) = (tx.dialect.in_list("$1"), tx.dialect.now());
    let alive = format!("SELECT id FROM replicas WHERE id {among_ids} AND alive_until > {now}");
    let ids = Vec::from_iter(ids.into_iter().map(escape));
    let rows = tx.fetch(&alive, values![ids]).await?;
    tx.commit().await?;
    rows.iter().map(|row| unescape(row.text(0)?)).collect()
}

pub(crate) async fn prune(db: &dyn Database, endpoint: &str) -> Result<()> {
    forget(db, endpoint, MEMORY).await
}

/// Drops the endpoint's replicas that have not been alive for this long.
pub(crate) async fn forget(db: &dyn Database, endpoint: &str, after: Duration) -> Result<()> {
    let mut tx = db.begin(Access::Lease).await?;
    let now = tx.dialect.now();
    let old = format!("DELETE FROM replicas WHERE endpoint = $1 AND alive_until <= {now} - $2");
    let memory = i64::try_from(after.as_nanos())?;
    tx.fetch(&old, values![escape(endpoint), memory]).await?;
    tx.commit().await
}

#[doc(hidden)]
impl SqlStore {
    /// The replicas of the last week, by endpoint and then the newest first. A service of a Nimbus
    /// that had no custody is not among them.
    pub async fn replicas(&self) -> Result<Vec<SeenReplica>, StoreError> {
        self.run(async {
            if !self.has_additions().await? {
                return Ok(Vec::new());
            }
            let mut tx = self.db().begin(Access::Lease).await?;
            let all = format!(
                "SELECT endpoint, id, program, version, machine, started_at, seen_at,
                    alive_until - {}, stopping
                 FROM replicas ORDER BY endpoint, started_at DESC",
                tx.dialect.now()
            );
            // SQLite's side file is not there in a copy of the store alone.
            let rows = match tx.has_table("replicas").await? {
                true => tx.fetch(&all, values![]).await?,
                false => Vec::new(),
            };
            tx.commit().await?;
            let replicas = rows.iter().map(|row| {
                Ok(SeenReplica {
                    endpoint: unescape(row.text(0)?)?,
                    id: unescape(row.text(1)?)?,
                    program: unescape(row.text(2)?)?,
                    version: unescape(row.text(3)?)?,
                    machine: unescape(row.text(4)?)?,
                    started_at: time(row.int(5)?),
                    seen_at: time(row.int(6)?),
                    is_alive: row.int(7)? > 0,
                    is_stopping: row.int(8)? != 0,
                })
            });
            replicas.collect()
        })
        .await
    }
}
