//! What a bus decides once, as it starts: from what its store and transport can do, and from its builder.

use std::time::Duration;

use crate::store::Store;
use crate::transport::Transport;

/// How long a killed process keeps others from its parked records, in a store without custody.
/// Every version that shares such a store counts on it.
const LEASE_WITHOUT_CUSTODY: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    /// Every record has an owner, and what waits is held by the store.
    pub(crate) fenced: bool,
    /// The store keeps scheduled messages.
    pub(crate) schedules: bool,
    pub(crate) store_is_volatile: bool,
    pub(crate) queue_is_volatile: bool,
    pub(crate) lease: Duration,
}

impl Policy {
    pub(crate) fn choose(transport: &dyn Transport, store: &dyn Store, lease: Duration) -> Self {
        let (store_is_volatile, queue_is_volatile) = (!store.is_durable(), !transport.is_durable());
        // What a broker would keep through a restart must not be left to memory.
        let may_hold = queue_is_volatile || !store_is_volatile;
        let fenced = may_hold && store.custody().is_some();
        Self {
            fenced,
            schedules: may_hold && store.timers().is_some(),
            store_is_volatile,
            queue_is_volatile,
            lease: if fenced { lease } else { LEASE_WITHOUT_CUSTODY },
        }
    }

    /// Whether a message that is set aside must go to the broker's `_error` or `_skipped` queue,
    /// because only the broker would still have it after a restart.
    pub(crate) fn broker_keeps_failures(self) -> bool {
        self.store_is_volatile && !self.queue_is_volatile
    }

    /// Why a feature that needs the store's `ability` cannot be had, and what to do.
    pub(crate) fn lacks(self, feature: &str, ability: &str) -> String {
        if self.broker_keeps_failures() {
            format!(
                "{feature} needs a durable store, since a restart would lose what waits in memory. \
                 Add `.store(nimbus_resolver::connect(url).await?)` to the bus's builder"
            )
        } else {
            format!(
                "{feature} needs a store that offers `Store::{ability}`, and this one does not. \
                 One from `nimbus_resolver::connect` does, once a user who owns its tables has \
                 connected with this version of Nimbus"
            )
        }
    }
}

/// The builder's settings for one endpoint.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) concurrency: usize,
    pub(crate) prefetch: u16,
    pub(crate) prefetch_bytes: usize,
    /// Whether it keeps sessions.
    pub(crate) ordered: bool,
}
