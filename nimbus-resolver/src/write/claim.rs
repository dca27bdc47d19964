//! Leases on parked records, for a caller that does not use the store's custody.

use nimbus_core::Result;
use nimbus_core::store::{Claim, Claimed};

use crate::db::{Access, Database, Transaction, values};
use crate::schema::lock::lock_endpoint;
use crate::table::key::{escape, key};
use crate::table::{self, PARKED, nanos};

/// The earliest `$3` lanes of endpoint `$1` in which no lease reaches the time `$2`.
const FREE_LANES: &str = "
    SELECT lane FROM heads WHERE endpoint = $1 AND lane NOT IN (
        SELECT lane FROM messages WHERE endpoint = $1 AND lease_until >= $2
    ) ORDER BY sequence LIMIT $3";

pub(crate) async fn claim(
    db: &dyn Database,
    endpoint: &str,
    claim: &Claim,
) -> Result<Vec<Claimed>> {
    // Nearly every call finds nothing, and should neither wait for the lock nor hold it.
    if claim.holding.is_empty() && !any_free(db, endpoint, claim).await? {
        return Ok(Vec::new());
    }
    let mut tx = lock_endpoint(db, endpoint).await?;
    renew(&mut tx, endpoint, claim).await?;
    let taken = take(&mut tx, endpoint, claim).await?;
    tx.commit().await?;
    Ok(taken)
}

async fn any_free(db: &dyn Database, endpoint: &str, claim: &Claim) -> Result<bool> {
    let mut tx = db.begin(Access::Read).await?;
    let values = values![escape(endpoint), nanos(claim.now), claim.limit.min(1)];
    let lanes = tx.fetch(FREE_LANES, values).await?;
    tx.commit().await?;
    Ok(!lanes.is_empty())
}

async fn renew(tx: &mut Transaction, endpoint: &str, claim: &Claim) -> Result<()> {
    if claim.holding.is_empty() {
        return Ok(());
    }
    let keys = Vec::from_iter(claim.holding.iter().map(|id| key(id)));
    let renew = format!(
        "UPDATE messages SET lease_until = $3
         WHERE endpoint = $1 AND message_id {} AND lease_until IS NOT NULL",
        tx.dialect.in_list("$2")
    );
    let values = values![escape(endpoint), keys, nanos(claim.lease_until)];
    tx.fetch(&renew, values).await.map(drop)
}

async fn take(tx: &mut Transaction, endpoint: &str, claim: &Claim) -> Result<Vec<Claimed>> {
    let dialect = tx.dialect;
    let earliest = format!(
        "SELECT m.sequence FROM messages m
         WHERE m.endpoint = $1 AND m.lane = free.lane AND m.place = {PARKED}
         ORDER BY m.sequence LIMIT {}",
        Claim::PER_SESSION
    );
    let picks = dialect.for_each(&format!("({FREE_LANES}) free"), &earliest);
    let picks = dialect.among(&format!("{picks} ORDER BY 1 LIMIT $3"));
    let values = values![escape(endpoint), nanos(claim.now), claim.limit];
    let taken = table::select_whole(tx, &format!("id {picks}"), values).await?;
    if !taken.is_empty() {
        let ids = Vec::from_iter(taken.iter().map(|stored| table::id(stored.entry.sequence)));
        let among_ids = dialect.in_list("$1");
        let lease = format!("UPDATE messages SET lease_until = $2 WHERE id {among_ids}");
        (tx.fetch(&lease, values![ids, nanos(claim.lease_until)])).await?;
    }
    Ok(taken.iter().map(|stored| stored.entry.claimed()).collect())
}
