//! Claims by a replica, which comes to own what it takes.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use nimbus_core::__tooling::ledger::{Candidate, Ledger, choose};
use nimbus_core::__tooling::stored::StoredProperties;
use nimbus_core::Result;
use nimbus_core::store::{Claim, Claimed, Claims, Owner};

use super::sweep;
use super::working_set::WorkingSet;
use crate::db::{Access, Database, Transaction, values};
use crate::table::key::escape;
use crate::table::{self, LEASED_HEAD, LIVE, PARKED, nanos};
use crate::{SqlStore, replicas};

pub(crate) async fn claim_as(
    store: &SqlStore,
    endpoint: &str,
    replica: &Arc<str>,
    claim: &Claim,
) -> Result<Claims> {
    let mut claims = Claims::default();
    let mut set = WorkingSet::lock(store, endpoint, true).await?;
    if claim.renews {
        set.load(claim.holding.iter().map(|id| &**id)).await?;
        claims.lost = set.ledger.renew(replica, claim);
    }
    claims.unsettled = end_leases(store.db(), &mut set, replica, claim).await?;
    set.save().await?;
    claims.unsettled |= sweep::step(&mut set).await?;
    set.save().await?;

    let chosen = choose(candidates(&mut set.tx, endpoint, claim).await?, claim);
    if !chosen.is_empty() {
        let owner = Owner::new(Arc::clone(replica), claim.lease_until);
        let among_ids = format!("id {}", set.tx.dialect.in_list("$1"));
        for id in set.add(&among_ids, values![chosen.clone()]).await? {
            claims.records.extend(set.ledger.take(&id, &owner));
        }
        set.save().await?;
    }
    let next = "SELECT lease_until FROM messages WHERE endpoint = $1 AND lease_until >= $2
        ORDER BY lease_until LIMIT 1";
    let next = set
        .tx
        .ints(next, values![escape(endpoint), nanos(claim.now)]);
    claims.next_due = next.await?.pop().map(table::time);
    set.commit().await?;

    // Without the lock: they may be large, and this process slow to read them.
    read_bodies(store.db(), chosen, &mut claims.records).await?;
    Ok(claims)
}

async fn end_leases(
    db: &dyn Database,
    set: &mut WorkingSet<'_>,
    replica: &str,
    claim: &Claim,
) -> Result<bool> {
    let expired = "endpoint = $1 AND lease_until < $2 ORDER BY lease_until LIMIT $3";
    let values = values![escape(set.endpoint), nanos(claim.now), Ledger::MOST_ENDED];
    set.add(expired, values).await?;
    let owners = (set.ledger.entries()).filter_map(|entry| entry.state.kept.owner.as_deref());
    let others = BTreeSet::from_iter(owners.filter(|owner| *owner != replica));
    // Read under the lock: a replica that comes back later learns of its loss in its next claim.
    let alive = replicas::alive_among(db, others).await?;
    Ok((set.ledger).end_leases(replica, claim, |owner| alive.contains(owner)))
}

/// The earliest records of the earliest lanes that have no lease.
async fn candidates(
    tx: &mut Transaction,
    endpoint: &str,
    claim: &Claim,
) -> Result<Vec<Candidate<i64>>> {
    let lanes = claim.lanes.min(claim.limit);
    if lanes == 0 {
        return Ok(Vec::new());
    }
    let earliest = |column: &str, of: &str| {
        format!(
            "SELECT m.{column} FROM messages m
             WHERE m.endpoint = $1 AND m.lane = {of}.lane AND m.place = {PARKED}
             ORDER BY m.sequence LIMIT {}",
            Claim::PER_SESSION
        )
    };
    // As counts, and behind `+ 0`, so that the planner keeps to each lane's own index.
    let free = format!(
        "(SELECT lane FROM heads WHERE endpoint = $1 AND sequence < {LEASED_HEAD} AND 0 = (
            SELECT count(m.lease_until + 0) FROM messages m
            WHERE m.endpoint = $1 AND m.lane = heads.lane AND m.place = {LIVE}
          ) + (SELECT count(lease_until) FROM ({}) earliest) ORDER BY sequence LIMIT $2) free",
        earliest("lease_until", "heads")
    );
    let picks = (tx.dialect).among(&tx.dialect.for_each(&free, &earliest("sequence", "free")));
    let sql = format!(
        "SELECT id, lane, (SELECT CAST(length(bytes) AS BIGINT) FROM bodies WHERE bodies.id = messages.id)
         FROM messages WHERE id {picks} ORDER BY id"
    );
    let rows = tx.fetch(&sql, values![escape(endpoint), lanes]).await?;
    let mut ranks = HashMap::<_, usize>::new();
    let candidates = rows.iter().map(|row| {
        Ok(Candidate {
            rank: *ranks
                .entry(row.text(1)?)
                .and_modify(|n| *n += 1)
                .or_default(),
            sequence: row.count(0)?,
            bytes: row.int(2)?.try_into()?,
            id: row.int(0)?,
        })
    });
    candidates.collect()
}

/// `ids` are those of the `records`, in the same rising order.
async fn read_bodies(db: &dyn Database, ids: Vec<i64>, records: &mut [Claimed]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let mut tx = db.begin(Access::Read).await?;
    let among_ids = tx.dialect.in_list("$1");
    let sql = format!("SELECT bytes, properties FROM bodies WHERE id {among_ids} ORDER BY id");
    let rows = tx.fetch(&sql, values![ids]).await?;
    tx.commit().await?;
    if rows.len() != records.len() {
        return Err("a message that was just claimed is gone".into());
    }
    for (row, record) in rows.into_iter().zip(records) {
        record.bytes = Bytes::copy_from_slice(row.blob(0)?);
        if let Some(json) = row.maybe_blob(1)? {
            record.properties = serde_json::from_slice::<StoredProperties>(json)?.into();
        }
    }
    Ok(())
}
