//! Reads one queue, and starts again whenever its channel ends.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures_util::StreamExt;
use lapin::{Channel, Consumer};
use nimbus_core::transport::{Delivery, TransportError};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::Source;
use super::acks::Acks;
use super::redelivery::{Counter, Suspect};
use crate::admin::{Admin, Binding, short};
use crate::connection::GOODBYE;
use crate::failure::{Backoff, Failure, NOT_FOUND, refused, within};
use crate::link::{LONGEST_PAUSE, Link, Shared};
use crate::properties;
use crate::provision::Occasion;
use crate::publish::Publisher;

/// How long a reply queue waits for its process to reconnect.
const REPLIES_LEASE: Duration = Duration::from_secs(60);

type Started = oneshot::Sender<Result<(), TransportError>>;

pub(super) struct Reader {
    pub(super) shared: Arc<Shared>,
    pub(super) publisher: Arc<Publisher>,
    pub(super) source: Source,
    pub(super) deliveries: mpsc::UnboundedSender<Delivery>,
    pub(super) dropped: Arc<AtomicBool>,
}

impl Reader {
    pub(super) async fn run(self, started: Started) {
        let queue = &self.source.queue;
        let mut started = Some(started);
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        while let Some(Some(link)) = self.unless_stopped(self.shared.link()).await {
            let since = Instant::now();
            let Err(failure) = self.read(&link, &mut started).await else {
                continue;
            };
            let why = format!("cannot read the queue `{queue}`: {failure}");
            if let Some(started) = started.take_if(|_| failure.is_refusal()) {
                let _ = started.send(Err(refused(why)));
                break;
            }
            tracing::warn!("{why}; trying again");
            self.shared.set_trouble(queue, Some(why));
            if since.elapsed() > LONGEST_PAUSE {
                backoff = Backoff::up_to(LONGEST_PAUSE);
            }
            self.unless_stopped(backoff.pause()).await;
            // Not cancelled halfway, which would leave the broker's lock taken.
            if failure.is(NOT_FOUND)
                && let Err(error) = self.shared.declare(&link, Occasion::Recovery).await
            {
                self.shared.set_trouble(queue, Some(error.to_string()));
            }
        }
        self.shared.set_trouble(queue, None);
    }

    fn is_stopped(&self) -> bool {
        self.deliveries.is_closed() || self.shared.is_closed()
    }

    async fn unless_stopped<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.deliveries.closed() => None,
            () = self.shared.closed() => None,
            outcome = wait => Some(outcome),
        }
    }

    /// Reads through one channel. `Ok` means that the link ended, or that nobody listens.
    async fn read(&self, link: &Arc<Link>, started: &mut Option<Started>) -> Result<(), Failure> {
        let (channel, mut consumer) = self.subscribe(link).await?;
        self.shared.set_trouble(&self.source.queue, None);
        if let Some(started) = started.take() {
            let _ = started.send(Ok(()));
        }
        let acks = Acks::new(&channel, self.source.prefetch, &self.dropped);
        let outcome = tokio::select! {
            biased;
            () = self.shared.ended(link) => Ok(()),
            () = self.deliveries.closed() => Ok(()),
            failure = acks.keep_flushing() => Err(failure),
            outcome = self.forward(link, &mut consumer, &acks) => outcome,
        };
        acks.retire();
        let closed = tokio::time::timeout(GOODBYE, async {
            let _ = acks.flush().await;
            let _ = channel.close(200, "OK".into()).await;
        });
        if closed.await.is_err() {
            link.consuming.cut();
        }
        // Only now: dropping it cancels it, and a standby would then be given the messages behind
        // those that this channel still held.
        drop(consumer);
        if self.source.replies && self.is_stopped() {
            // Otherwise the lease ends it.
            let _ = Admin::new(&link.consuming)
                .delete_queue(&self.source.queue)
                .await;
        }
        outcome
    }

    async fn subscribe(&self, link: &Link) -> Result<(Channel, Consumer), Failure> {
        let Source {
            queue,
            prefetch,
            replies,
        } = &self.source;
        if *replies {
            let mut admin = Admin::new(&link.consuming);
            admin.lease_queue(queue, REPLIES_LEASE).await?;
            admin.declare_temporary_exchange(queue).await?;
            admin.bind(&Binding::to_queue(queue, queue)).await?;
        }
        let (channel, limit) = (link.consuming.channel().await?, link.consuming.timeout());
        // To the broker, zero means no limit.
        within(
            limit,
            channel.basic_qos((*prefetch).max(1), Default::default()),
        )
        .await?;
        let consumer = channel.basic_consume(
            short(queue)?,
            "".into(),
            Default::default(),
            Default::default(),
        );
        let consumer = within(limit, consumer).await?;
        Ok((channel, consumer))
    }

    async fn forward(
        &self,
        link: &Link,
        consumer: &mut Consumer,
        acks: &Arc<Acks>,
    ) -> Result<(), Failure> {
        let queue = &self.source.queue;
        // A keyed endpoint has a durable store, which does the counting.
        let keyed = self
            .shared
            .topology
            .queues
            .iter()
            .any(|each| each.name == *queue && each.keyed);
        let counter = Counter::new(&self.shared, &self.publisher, link, queue);
        let counter = (!keyed && !self.source.replies).then_some(counter);
        let mut previous: Option<Suspect> = None;
        while let Some(received) = consumer.next().await {
            let received = received?;
            if let Some(suspect) = previous.take() {
                suspect.give_way(acks).await?;
            }
            let (mut interruptions, mut acknowledged) = (received.redelivered.into(), None);
            if let Some(counter) = counter
                .as_ref()
                .filter(|_| received.redelivered && !acks.is_stale())
            {
                let (suspect, sender) = counter.count(&received.data).await;
                (interruptions, acknowledged) = (suspect.interruptions, Some(sender));
                previous = Some(suspect);
            }
            let receipt = acks.receipt(received.delivery_tag, acknowledged);
            let properties = properties::read(&received.properties);
            let mut delivery = Delivery::new(received.data.into(), properties, receipt);
            delivery.interruptions = interruptions;
            if self.deliveries.send(delivery).is_err() {
                return Ok(());
            }
        }
        Err(Failure::silent("the broker ended the subscription"))
    }
}
