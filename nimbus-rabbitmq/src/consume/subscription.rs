//! One consumer on a channel of its own, with a window that cannot change.

use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use lapin::message::{Delivery, DeliveryResult};
use lapin::options::BasicRejectOptions;
use lapin::{Channel, Consumer};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::acks::Acks;
use super::budget::{Budget, Share};
use crate::admin::short;
use crate::connection::Connection;
use crate::failure::{Failure, within};

pub(super) enum Arrival {
    Kept(Box<Delivery>, Share),
    /// It came past the budget, or behind one that did. Its body is gone.
    Surplus {
        tag: u64,
        bytes: usize,
    },
    Ended(Failure),
}

pub(super) type Arrivals = mpsc::UnboundedReceiver<Arrival>;

pub(super) struct Subscription {
    pub(super) acks: Arc<Acks>,
    channel: Channel,
    consumer: Consumer,
    flushing: JoinHandle<()>,
}

impl Subscription {
    pub(super) async fn open(
        connection: &Connection,
        queue: &str,
        window: u16,
        budget: &Arc<Budget>,
        receiver_dropped: &Arc<AtomicBool>,
    ) -> Result<(Self, Arrivals), Failure> {
        let (channel, limit) = (connection.channel().await?, connection.timeout());
        within(limit, channel.basic_qos(window, Default::default())).await?;
        let consumer = channel.basic_consume(
            short(queue)?,
            "".into(),
            Default::default(),
            Default::default(),
        );
        let consumer = within(limit, consumer).await?;

        // lapin reads its socket without pause, and calls a delegate from that thread, in order.
        // So a surplus body is freed before the next is read, however busy the runtime is.
        let (arrived, arrivals) = mpsc::unbounded_channel();
        let (budget, overflowed) = (Arc::clone(budget), AtomicBool::new(false));
        consumer.set_delegate(move |received| {
            let _ = arrived.send(sort(received, &budget, &overflowed));
            ready(())
        });

        let acks = Acks::new(&channel, window, receiver_dropped);
        let subscription = Self {
            flushing: tokio::spawn(Arc::clone(&acks).keep_flushing()),
            acks,
            channel,
            consumer,
        };
        Ok((subscription, arrivals))
    }

    /// Why the arrivals have ended without a word: lapin drops the delegate of a closing channel.
    pub(super) async fn failure(&self) -> Failure {
        let mut rest = self.consumer.clone();
        while let Some(received) = rest.next().await {
            if let Err(error) = received {
                return error.into();
            }
        }
        ended()
    }

    /// Stops the deliveries, and gives the tags of those that were still on their way. What was
    /// handed out can still be acknowledged.
    ///
    /// The answer comes behind all that the broker has sent, so it has no time limit.
    pub(super) async fn cancel(&self) -> Result<Vec<u64>, Failure> {
        let cancelling = self
            .channel
            .basic_cancel(self.consumer.tag(), Default::default());
        let (cancelled, tags) = self.discarding_during(cancelling).await;
        cancelled?;
        Ok(tags)
    }

    /// While a consumer ends, lapin buffers its deliveries instead of calling the delegate. So a
    /// thread frees them, which a busy runtime cannot hold up.
    async fn discarding_during<T>(&self, ending: impl Future<Output = T>) -> (T, Vec<u64>) {
        let (mut rest, mut tags) = (self.consumer.clone(), Vec::new());
        let (going_on, mut over) = oneshot::channel::<()>();
        let discard = async move {
            loop {
                tokio::select! {
                    biased;
                    Some(Ok(delivery)) = rest.next() => tags.push(delivery.delivery_tag),
                    _ = &mut over => return tags,
                }
            }
        };
        let discarding = tokio::task::spawn_blocking(|| Handle::current().block_on(discard));
        let outcome = ending.await;
        drop(going_on);
        (outcome, discarding.await.unwrap_or_default())
    }

    /// Puts deliveries back in their places in the queue.
    pub(super) async fn give_back(&self, tags: &[u64]) -> Result<(), Failure> {
        let options = BasicRejectOptions { requeue: true };
        let rejections = tags
            .iter()
            .map(|&tag| self.channel.basic_reject(tag, options));
        try_join_all(rejections).await?;
        // A rejection has no answer. Once this has one, no other channel can overtake them.
        Ok(self.channel.basic_qos(1, Default::default()).await?)
    }

    /// Gives back all that is unacknowledged. If that takes over `limit`, the connection is cut.
    pub(super) async fn close(self, connection: &Connection, limit: Duration) {
        self.acks.retire();
        // Not cancelled first: a standby would then be given the messages behind those that this
        // channel still held.
        let closed = tokio::time::timeout(
            limit,
            self.discarding_during(async {
                let _ = self.acks.flush().await;
                let _ = self.channel.close(200, "OK".into()).await;
            }),
        );
        if closed.await.is_err() {
            connection.cut();
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.flushing.abort();
    }
}

fn ended() -> Failure {
    Failure::silent("the broker ended the subscription")
}

fn sort(received: DeliveryResult, budget: &Arc<Budget>, overflowed: &AtomicBool) -> Arrival {
    let delivery = match received {
        Ok(Some(delivery)) => delivery,
        Ok(None) => return Arrival::Ended(ended()),
        Err(error) => return Arrival::Ended(error.into()),
    };
    let (tag, bytes) = (delivery.delivery_tag, delivery.data.len());
    if !overflowed.load(Ordering::Relaxed)
        && let Some(share) = budget.take(bytes)
    {
        return Arrival::Kept(Box::new(delivery), share);
    }
    // For good: a later delivery would pass this one, and its acknowledgement could cover it.
    overflowed.store(true, Ordering::Relaxed);
    Arrival::Surplus { tag, bytes }
}
