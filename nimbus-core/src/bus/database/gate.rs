//! Who may have a transaction. Handlers queue here, and not in the pool, so that they leave it a
//! connection and no acquire times out.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::outbox::Capacity;

/// For each handler that has a transaction, the ids of the requests whose replies it awaits.
type Holders = HashMap<u64, Vec<Arc<str>>>;

pub(crate) struct Gate {
    capacity: Capacity,
    size: usize,
    permits: Arc<Semaphore>,
    holders: watch::Sender<Holders>,
    passes: AtomicU64,
}

/// A message that is a request.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'a> {
    pub(crate) id: &'a str,
    /// Whether a handler made it, maybe on another replica, rather than a new conversation.
    pub(crate) by_a_handler: bool,
}

/// The only writer waits for this request's reply.
#[derive(Debug)]
pub(crate) struct Deadlock;

/// The right to one transaction.
pub(crate) struct Pass {
    holders: watch::Sender<Holders>,
    number: u64,
    permit: Option<OwnedSemaphorePermit>,
}

/// Counts a handler that has a transaction as waiting for a reply.
pub(crate) struct Awaiting {
    holders: watch::Sender<Holders>,
    number: u64,
    request: Arc<str>,
}

impl Gate {
    pub(crate) fn new(capacity: Capacity) -> Self {
        let size = match capacity {
            Capacity::Pool(size) => size.clamp(1, Semaphore::MAX_PERMITS),
            Capacity::OneWriter => 1,
        };
        Self {
            capacity,
            size,
            permits: Arc::new(Semaphore::new(size)),
            holders: watch::Sender::default(),
            passes: AtomicU64::new(0),
        }
    }

    /// Waits for a turn. A handler's request also gets one when all that have a transaction are
    /// waiting for replies, since none of those may ever end otherwise.
    pub(crate) async fn enter(&self, request: Option<Asked<'_>>) -> Result<Pass, Deadlock> {
        let mut pass = Pass {
            holders: self.holders.clone(),
            number: self.passes.fetch_add(1, Ordering::Relaxed),
            permit: None,
        };
        tokio::select! {
            biased;
            permit = Arc::clone(&self.permits).acquire_owned() => {
                pass.permit = permit.ok();
                self.holders.send_modify(|holders| drop(holders.insert(pass.number, Vec::new())));
            }
            Some(()) = async { self.break_stall(pass.number, request?).await } => {
                if self.capacity == Capacity::OneWriter {
                    return Err(Deadlock);
                }
            }
        }
        Ok(pass)
    }

    /// Becomes a holder without a permit, once that is the only way on.
    async fn break_stall(&self, number: u64, request: Asked<'_>) -> Option<()> {
        let may_be_remote = request.by_a_handler && self.capacity != Capacity::OneWriter;
        let mut changes = self.holders.subscribe();
        let enter = |holders: &mut Holders| {
            let is_stalled =
                holders.len() >= self.size && holders.values().all(|awaited| !awaited.is_empty());
            let mut awaited = holders.values().flatten();
            is_stalled
                && (may_be_remote || awaited.any(|id| **id == *request.id))
                && holders.insert(number, Vec::new()).is_none()
        };
        while !self.holders.send_if_modified(enter) {
            changes.changed().await.ok()?;
        }
        Some(())
    }

    /// A turn for one of the bus's own calls, where they too must queue: SQLite serves those who
    /// wait for its lock in no order, and its pool may have one connection.
    pub(crate) async fn turn_of_the_bus(&self) -> Option<OwnedSemaphorePermit> {
        match self.capacity {
            Capacity::OneWriter => Arc::clone(&self.permits).acquire_owned().await.ok(),
            Capacity::Pool(_) => None,
        }
    }
}

impl Pass {
    pub(crate) fn is_beyond_pool(&self) -> bool {
        self.permit.is_none()
    }

    pub(crate) fn awaiting(&self, request: Arc<str>) -> Awaiting {
        let (holders, number) = (self.holders.clone(), self.number);
        holders.send_modify(|all| all.entry(number).or_default().push(Arc::clone(&request)));
        Awaiting {
            holders,
            number,
            request,
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        (self.holders).send_modify(|holders| drop(holders.remove(&self.number)));
    }
}

impl Drop for Awaiting {
    fn drop(&mut self) {
        self.holders.send_modify(|holders| {
            if let Some(awaited) = holders.get_mut(&self.number) {
                awaited.retain(|id| *id != self.request);
            }
        });
    }
}
