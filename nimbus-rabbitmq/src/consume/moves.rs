//! A running endpoint's part in the move of a command. `provision::handover` has the other part.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nimbus_core::__tooling::provision::Routes;
use nimbus_core::transport::Receipt;
use tokio::time::{Instant, sleep};

use super::acks::Acks;
use crate::admin::{Admin, Marker};
use crate::failure::Failure;
use crate::fence::Fence;
use crate::link::{Link, Shared};
use crate::publish::Publisher;
use crate::{lock, names};

/// How long the queue that shows readiness outlives its last replica.
const READY_LEASE: Duration = Duration::from_secs(60);
const GLANCE: Duration = Duration::from_millis(50);
/// A move that needs no fence is over sooner, and should not show in health.
const USUAL_WAIT: Duration = Duration::from_secs(2);

/// The moves that concern one queue, for as long as one link reads it.
pub(super) struct Moves<'a> {
    shared: &'a Arc<Shared>,
    link: &'a Link,
    queue: &'a str,
    /// The keyed commands that are still to move here.
    incoming: Mutex<BTreeSet<String>>,
    /// Each has the channel of a consumer that shows this replica as ready.
    _ready: Vec<Admin>,
}

impl<'a> Moves<'a> {
    /// Shows that this replica is ready for each command that may come or go.
    pub(super) async fn join(shared: &'a Arc<Shared>, link: &'a Link, queue: &'a str) -> Self {
        let topology = &shared.topology;
        let (mut incoming, mut ready) = (BTreeSet::new(), Vec::new());
        if let Some(own) = topology.queues.iter().find(|each| each.name == queue) {
            incoming = &shared.standing().awaited & &own.claims;
            let drained = own.draining.iter();
            let outgoing = drained.flat_map(|topic| Routes { topology }.commands_reaching(topic));
            for command in BTreeSet::from_iter(outgoing.chain(&incoming)) {
                let (mut admin, name) = (Admin::new(&link.consuming), names::ready(queue, command));
                let listening = async {
                    admin.lease_queue(&name, READY_LEASE).await?;
                    admin.listen(&name).await
                };
                match listening.await {
                    Ok(()) => ready.push(admin),
                    Err(error) => {
                        tracing::warn!(command, %error, "a move will not find this replica ready");
                    }
                }
            }
        }
        Self {
            shared,
            link,
            queue,
            incoming: Mutex::new(&incoming & &topology.keyed_topics),
            _ready: ready,
        }
    }

    /// Holds a message of this topic back for as long as the old endpoint may have older ones.
    pub(super) async fn await_turn(&self, topic: &str, acks: &Acks) -> Result<(), Failure> {
        if !lock(&self.incoming).contains(topic) {
            return Ok(());
        }
        let (mut admin, since) = (Admin::new(&self.link.consuming), Instant::now());
        while !acks.is_stale() {
            match admin
                .marker(&names::claim(topic), names::IN_TRANSIT)
                .await?
            {
                Marker::Expected => {}
                // The move is exchanging the claim, or has not begun.
                Marker::Absent => break,
                Marker::Other(Some(owner)) if owner != self.queue => break,
                Marker::Other(_) => {
                    lock(&self.incoming).remove(topic);
                    break;
                }
            }
            if since.elapsed() > USUAL_WAIT {
                let why = format!(
                    "the queue `{}` is not read until the move of `{topic}` to it is finished. \
                     If that `nb topology move` has ended, run it again",
                    self.queue
                );
                self.shared.set_trouble(self.queue, Some(why));
            }
            sleep(GLANCE).await;
        }
        self.shared.set_trouble(self.queue, None);
        Ok(())
    }

    /// Answers once the deliveries before `tag` are finished, also those that went on to the store.
    /// Later ones run meanwhile.
    pub(super) fn answer(
        &self,
        fence: Fence,
        (acks, tag): (&Arc<Acks>, u64),
        receipt: Box<dyn Receipt>,
        publisher: &Arc<Publisher>,
    ) {
        let (shared, queue) = (Arc::clone(self.shared), self.queue.to_owned());
        let (acks, publisher) = (Arc::clone(acks), Arc::clone(publisher));
        let patience = fence.patience();
        let answering = async move {
            while !acks.is_oldest(tag) {
                if acks.is_stale() {
                    return;
                }
                sleep(GLANCE).await;
            }
            if let Some(store) = shared.store.get() {
                store.finished(&queue, &fence.message_types).await;
            }
            if let Err(error) = publisher.tally(&fence.answers(&queue)).await {
                tracing::warn!(queue, %error, "a move was not told that this endpoint has finished");
            }
        };
        let shared = Arc::clone(self.shared);
        tokio::spawn(async move {
            tokio::select! {
                _ = tokio::time::timeout(patience, answering) => receipt.acknowledge(),
                () = shared.closed() => {}
            }
        });
    }
}
