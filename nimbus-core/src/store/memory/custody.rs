//! Custody among the buses of one process.

use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;
use tokio::time::Instant;
use uuid::Uuid;

use super::MemoryStore;
use crate::BoxFuture;
use crate::store::{
    Admission, Change, Claim, Claims, Custody, HandoffEnd, Outlook, Owner, Replica, StoreError,
};

pub(super) struct Replicas {
    /// Each with the end of its lease.
    by_id: HashMap<Arc<str>, (Replica, Instant)>,
    secret: u128,
}

impl Default for Replicas {
    fn default() -> Self {
        Self {
            by_id: HashMap::default(),
            secret: Uuid::new_v4().as_u128(),
        }
    }
}

impl Replicas {
    fn renew(&mut self, replica: &Replica) -> Vec<usize> {
        let now = Instant::now();
        self.by_id.remove(&replica.id);
        self.by_id.retain(|_, (_, end)| *end > now);
        let peers = replica.endpoints.iter().map(|endpoint| {
            let others = self.by_id.values();
            (others.filter(|(other, _)| !other.stopping && other.endpoints.contains(endpoint)))
                .count()
        });
        let peers = peers.collect();
        (self.by_id).insert(
            Arc::clone(&replica.id),
            (replica.clone(), now + replica.lease),
        );
        peers
    }

    fn is_alive(&self, id: &str) -> bool {
        (self.by_id.get(id)).is_some_and(|(_, end)| *end > Instant::now())
    }
}

impl Custody for MemoryStore {
    fn renew<'a>(&'a self, replica: &'a Replica) -> BoxFuture<'a, Result<Vec<usize>, StoreError>> {
        self.answer(|inner| inner.replicas.renew(replica))
    }

    fn look<'a>(
        &'a self,
        endpoints: &'a [String],
        now: SystemTime,
    ) -> BoxFuture<'a, Result<Vec<Outlook>, StoreError>> {
        self.answer(|inner| {
            let look =
                |endpoint: &String| Some(inner.ledgers[inner.position(endpoint)?].1.look(now));
            Vec::from_iter(endpoints.iter().map(|each| look(each).unwrap_or_default()))
        })
    }

    fn apply_as<'a>(
        &'a self,
        endpoint: &'a str,
        owner: &'a Owner,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Admission>, StoreError>> {
        self.answer(|inner| inner.apply_all(endpoint, Some(owner), changes))
    }

    fn claim_as<'a>(
        &'a self,
        endpoint: &'a str,
        replica: &'a Arc<str>,
        claim: &'a Claim,
    ) -> BoxFuture<'a, Result<Claims, StoreError>> {
        self.answer(|inner| match inner.position(endpoint) {
            Some(index) => {
                (inner.ledgers[index].1).claim_as(replica, claim, |id| inner.replicas.is_alive(id))
            }
            None => Claims::default(),
        })
    }

    fn end_handoff<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
        position: usize,
        end: &'a HandoffEnd,
    ) -> BoxFuture<'a, Result<bool, StoreError>> {
        self.answer(|inner| {
            (inner.position(endpoint)).is_some_and(|index| {
                inner.ledgers[index]
                    .1
                    .end_handoff(message_id, position, end)
            })
        })
    }

    fn secret(&self) -> u128 {
        self.with(|inner| inner.replicas.secret)
    }
}
