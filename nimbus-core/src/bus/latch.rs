//! Something that happens once.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

/// Every message asks, so asking writes to nothing that threads share.
#[derive(Default)]
pub(crate) struct Latch {
    is_set: AtomicBool,
    setting: Notify,
}

impl Latch {
    pub(crate) fn set(&self) {
        self.is_set.store(true, Ordering::SeqCst);
        self.setting.notify_waiters();
    }

    pub(crate) fn is_set(&self) -> bool {
        self.is_set.load(Ordering::SeqCst)
    }

    pub(crate) async fn wait(&self) {
        // It hears `notify_waiters` from the moment that it is made.
        let setting = self.setting.notified();
        if !self.is_set() {
            setting.await;
        }
    }
}
