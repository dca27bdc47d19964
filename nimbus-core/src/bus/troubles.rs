//! Why parts of a bus cannot do their work at this moment.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use crate::sync::lock;

/// What a trouble is with. The first that there is speaks for the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Store,
    Lease,
    Outlook,
    Intake,
    Transactions,
    FollowUps,
    SettingAside,
    Timers,
    Relay,
    Outbox,
}

#[derive(Default)]
pub(crate) struct Troubles {
    /// Under the name of their endpoint, which is empty for the bus as a whole.
    current: Mutex<BTreeMap<(Part, String), Trouble>>,
    /// Spares the lock where there never was any.
    has_had_any: AtomicBool,
}

struct Trouble {
    reason: String,
    /// When it is over unless it is raised again.
    until: Option<Instant>,
}

impl Troubles {
    /// Notes a trouble or its end, and logs only the change.
    pub(crate) fn set(&self, part: Part, endpoint: &str, reason: Option<String>) {
        match reason {
            Some(reason) => self.raise(part, endpoint, reason, None),
            None if self.has_had_any.load(Ordering::Acquire) => {
                let over = lock(&self.current).remove(&(part, endpoint.to_owned()));
                if let Some(Trouble { reason, .. }) = over {
                    tracing::info!(endpoint, "no longer so: {reason}");
                }
            }
            None => {}
        }
    }

    /// Notes a trouble whose end this process may never see, since another may meet it next.
    pub(crate) fn set_for(&self, part: Part, endpoint: &str, reason: String, time: Duration) {
        self.raise(part, endpoint, reason, Some(Instant::now() + time));
    }

    pub(crate) fn first(&self) -> Option<String> {
        let (mut current, now) = (lock(&self.current), Instant::now());
        current.retain(|_, trouble| trouble.until.is_none_or(|end| now < end));
        current
            .values()
            .next()
            .map(|trouble| trouble.reason.clone())
    }

    fn raise(&self, part: Part, endpoint: &str, reason: String, until: Option<Instant>) {
        self.has_had_any.store(true, Ordering::Release);
        let trouble = Trouble {
            reason: reason.clone(),
            until,
        };
        let earlier = lock(&self.current).insert((part, endpoint.to_owned()), trouble);
        if earlier.is_none() {
            tracing::error!(endpoint, "{reason}");
        }
    }
}
