//! Finds the message that kills the process, among those that only waited behind it.
//!
//! A classic queue does not count deliveries, and a quorum queue counts every message that was
//! prefetched. So redelivered messages are handed out one at a time, and each is first counted in
//! a small queue of its own, which outlives the process. The message itself stays where it is.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};

use super::acks::Acks;
use crate::admin::Admin;
use crate::failure::Failure;
use crate::link::{Link, Shared};
use crate::names;
use crate::publish::Publisher;

/// A count that nobody has looked at for this long is dropped.
const LEASE: Duration = Duration::from_secs(60 * 60);

/// A redelivered message that has been handed out.
pub(super) struct Suspect {
    pub(super) interruptions: u32,
    acknowledged: watch::Receiver<bool>,
}

impl Suspect {
    /// Waits until the next message may go. The more often this one was interrupted, the longer
    /// it gets to run alone: after an ordinary restart a slow handler holds nobody up.
    pub(super) async fn give_way(mut self, acks: &Acks) -> Result<(), Failure> {
        let patience = match self.interruptions {
            ..=1 => Duration::from_millis(50),
            2 => Duration::from_secs(5),
            _ => Duration::MAX,
        };
        let finished = async {
            while !*self.acknowledged.borrow() && !acks.is_stale() {
                tokio::select! {
                    Ok(()) = self.acknowledged.changed() => {}
                    () = tokio::time::sleep(Duration::from_secs(1)) => {}
                }
            }
        };
        let _ = tokio::time::timeout(patience, finished).await;
        // The next message may end the process, and must not take this one with it.
        acks.flush().await
    }
}

pub(super) struct Counter<'a> {
    shared: &'a Shared,
    publisher: &'a Publisher,
    queue: &'a str,
    admin: Arc<Mutex<Admin>>,
}

impl<'a> Counter<'a> {
    pub(super) fn new(
        shared: &'a Shared,
        publisher: &'a Publisher,
        link: &Link,
        queue: &'a str,
    ) -> Self {
        Self {
            shared,
            publisher,
            queue,
            admin: Arc::new(Mutex::new(Admin::new(&link.consuming))),
        }
    }

    /// Counts one more attempt at a redelivered message. The sender is for its receipt.
    pub(super) async fn count(&self, message: &[u8]) -> (Suspect, watch::Sender<bool>) {
        let tally = names::attempts(self.queue, message);
        let earlier = self.admin.lock().await.lease_queue(&tally, LEASE).await;
        // A blocked broker recovers only if its queues are emptied, so counting must not wait.
        let counted = match &earlier {
            Ok(_) => tokio::select! {
                counted = self.publisher.tally(&tally) => counted,
                () = self.blocked() => Ok(()),
            },
            Err(failure) => Err(failure.clone().into()),
        };
        if let Err(error) = counted {
            tracing::warn!(queue = self.queue, %error, "a redelivery could not be counted");
        }

        let (sender, acknowledged) = watch::channel(false);
        let (admin, mut outcome) = (Arc::clone(&self.admin), acknowledged.clone());
        tokio::spawn(async move {
            if outcome.changed().await.is_ok() {
                // Otherwise the lease ends it.
                let _ = admin.lock().await.delete_queue(&tally).await;
            }
        });
        (
            Suspect {
                interruptions: earlier.unwrap_or(0).saturating_add(1),
                acknowledged,
            },
            sender,
        )
    }

    async fn blocked(&self) {
        while !self.shared.is_blocked() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}
