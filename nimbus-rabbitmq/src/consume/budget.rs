//! How many bytes of one queue this process holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Notify;

pub(super) struct Budget {
    limit: usize,
    held: AtomicUsize,
    freed: Notify,
}

/// One delivery's part of the budget, given back when it is dropped.
pub(super) struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    pub(super) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit: limit.max(1),
            held: AtomicUsize::new(0),
            freed: Notify::new(),
        })
    }

    pub(super) fn room(&self) -> usize {
        self.limit.saturating_sub(self.held.load(Ordering::Acquire))
    }

    /// Any room is enough, so that a message larger than the budget waits for no small one.
    pub(super) fn take(self: &Arc<Self>, bytes: usize) -> Option<Share> {
        (self.room() > 0).then(|| {
            let bytes = bytes.max(1);
            self.held.fetch_add(bytes, Ordering::AcqRel);
            Share {
                budget: Arc::clone(self),
                bytes,
            }
        })
    }

    pub(super) async fn has_room(&self) {
        while self.room() == 0 {
            self.freed.notified().await;
        }
    }

    pub(super) async fn is_unused(&self) {
        while self.room() < self.limit {
            self.freed.notified().await;
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let before = self.budget.held.fetch_sub(self.bytes, Ordering::AcqRel);
        if before >= self.budget.limit || before == self.bytes {
            self.budget.freed.notify_one();
        }
    }
}
