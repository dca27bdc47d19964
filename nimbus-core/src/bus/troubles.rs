//! Why parts of a bus cannot do their work at this moment.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::clock;
use super::health::Wait;
use crate::sync::lock;
use crate::transport::Health;

/// What a trouble is with. The first that there is speaks for the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Store,
    Lease,
    Outlook,
    Queue,
    Intake,
    Transactions,
    FollowUps,
    SettingAside,
    Timers,
    Relay,
    Outbox,
}

impl Part {
    /// Whether it means that the store, or the outbox's database, is away.
    pub(crate) fn is_outage(self) -> bool {
        matches!(
            self,
            Self::Store | Self::Lease | Self::Outlook | Self::Relay
        )
    }
}

#[derive(Default)]
pub(crate) struct Troubles {
    /// Under the name of their endpoint, which is empty for the bus as a whole.
    current: Mutex<BTreeMap<(Part, String), Trouble>>,
    /// Spares the lock where there never was any.
    has_had_any: AtomicBool,
    /// A transport says why it does not work, but not since when.
    broker_since: Mutex<Option<SystemTime>>,
}

struct Trouble {
    reason: String,
    since: SystemTime,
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
        self.all().into_iter().next().map(|(.., wait)| wait.reason)
    }

    /// Each with its part and its endpoint.
    pub(crate) fn all(&self) -> Vec<(Part, String, Wait)> {
        let mut current = lock(&self.current);
        current.retain(|_, trouble| trouble.lasts());
        Vec::from_iter(current.iter().map(|((part, endpoint), trouble)| {
            let (reason, since) = (trouble.reason.clone(), trouble.since);
            (*part, endpoint.clone(), Wait { reason, since })
        }))
    }

    /// Takes what the transport says of itself, and gives the wait that it amounts to.
    pub(crate) fn note_broker(&self, health: Health) -> Option<Wait> {
        let mut since = lock(&self.broker_since);
        let Health::Degraded(reason) = health else {
            *since = None;
            return None;
        };
        let since = *since.get_or_insert_with(clock::now);
        Some(Wait { reason, since })
    }

    fn raise(&self, part: Part, endpoint: &str, reason: String, until: Option<Instant>) {
        self.has_had_any.store(true, Ordering::Release);
        let (mut current, key) = (lock(&self.current), (part, endpoint.to_owned()));
        let earlier = current.get(&key).filter(|it| it.lasts()).map(|it| it.since);
        let trouble = Trouble {
            reason: reason.clone(),
            since: earlier.unwrap_or_else(clock::now),
            until,
        };
        current.insert(key, trouble);
        drop(current);
        if earlier.is_none() {
            tracing::error!(endpoint, "{reason}");
        }
    }
}

impl Trouble {
    fn lasts(&self) -> bool {
        self.until.is_none_or(|end| Instant::now() < end)
    }
}
