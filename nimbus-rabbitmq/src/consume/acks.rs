//! Acknowledgements of one channel: taken in any order, and sent in few frames.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::try_join_all;
use lapin::Channel;
use lapin::message::Delivery;
use lapin::options::BasicAckOptions;
use nimbus_core::__tooling::envelope::is_blank_id;
use nimbus_core::BoxFuture;
use nimbus_core::transport::Receipt;
use tokio::sync::{Notify, watch};

use super::budget::Share;
use super::tally::Tally;
use crate::failure::Failure;
use crate::lock;

/// How long acknowledgements that follow a flush may wait for company. The first one after a
/// pause goes out at once.
const LINGER: Duration = Duration::from_millis(10);
const LARGEST_BATCH: u16 = 100;

/// Which deliveries are running, and which are done but not yet reported.
#[derive(Default)]
struct Ledger {
    running: BTreeSet<u64>,
    done: Vec<u64>,
}

impl Ledger {
    /// The frames to send, as tags with their `multiple` flag.
    fn take(&mut self) -> Vec<(u64, bool)> {
        let oldest = self.running.first().copied().unwrap_or(u64::MAX);
        let prefix = self.done.iter().copied().filter(|&tag| tag < oldest).max();
        // Those behind a running delivery go singly, so that it does not hold their prefetch.
        let singles = self
            .done
            .drain(..)
            .filter(|&tag| tag > oldest)
            .map(|tag| (tag, false));
        prefix
            .map(|tag| (tag, true))
            .into_iter()
            .chain(singles)
            .collect()
    }
}

pub(super) struct Acks {
    channel: Channel,
    ledger: Mutex<Ledger>,
    /// The broker refuses a tag that a later batch has covered, so batches leave in turn.
    flushing: tokio::sync::Mutex<()>,
    batch: usize,
    any_done: Notify,
    batch_done: Notify,
    retired: AtomicBool,
    receiver_dropped: Arc<AtomicBool>,
    /// Each receipt of a delivery without a `message_id` holds a receiver.
    nameless: watch::Sender<()>,
}

impl Acks {
    pub(super) fn new(
        channel: &Channel,
        prefetch: u16,
        receiver_dropped: &Arc<AtomicBool>,
    ) -> Arc<Self> {
        Arc::new(Self {
            channel: channel.clone(),
            ledger: Mutex::default(),
            flushing: tokio::sync::Mutex::default(),
            // The broker refills one half of the window while the other is handled.
            batch: (prefetch / 2).clamp(1, LARGEST_BATCH).into(),
            any_done: Notify::new(),
            batch_done: Notify::new(),
            retired: AtomicBool::new(false),
            receiver_dropped: Arc::clone(receiver_dropped),
            nameless: watch::Sender::default(),
        })
    }

    /// Deliveries must be given in the order in which they came.
    pub(super) fn receipt(
        self: &Arc<Self>,
        delivery: &Delivery,
        share: Share,
        tally: Option<Tally>,
    ) -> Box<dyn Receipt> {
        let (tag, id) = (delivery.delivery_tag, delivery.properties.message_id());
        let is_nameless = id.as_ref().is_none_or(|id| is_blank_id(id.as_str()));
        lock(&self.ledger).running.insert(tag);
        Box::new(Ticket {
            acks: Arc::clone(self),
            tag,
            tally,
            _share: share,
            _nameless: is_nameless.then(|| self.nameless.subscribe()),
        })
    }

    /// Whether no receipt can still be used.
    pub(super) fn is_settled(&self) -> bool {
        self.is_stale() || lock(&self.ledger).running.is_empty()
    }

    /// Waits until every delivery that is out has a `message_id`.
    pub(super) async fn none_is_nameless(&self) {
        self.nameless.closed().await;
    }

    /// Whether every delivery before this one is acknowledged.
    pub(super) fn is_oldest(&self, tag: u64) -> bool {
        lock(&self.ledger).running.first() == Some(&tag)
    }

    pub(super) fn is_stale(&self) -> bool {
        self.retired.load(Ordering::Acquire)
            || self.receiver_dropped.load(Ordering::Acquire)
            || !self.channel.status().connected()
    }

    /// Turns every receipt stale.
    pub(super) fn retire(&self) {
        self.retired.store(true, Ordering::Release);
    }

    pub(super) async fn flush(&self) -> Result<(), Failure> {
        let _turn = self.flushing.lock().await;
        let frames = lock(&self.ledger).take();
        let acks = frames
            .into_iter()
            .map(|(tag, multiple)| self.channel.basic_ack(tag, BasicAckOptions { multiple }));
        try_join_all(acks).await?;
        Ok(())
    }

    /// Ends with the channel, whose consumer is told why.
    pub(super) async fn keep_flushing(self: Arc<Self>) {
        loop {
            self.any_done.notified().await;
            if self.flush().await.is_err() {
                return;
            }
            let _ = tokio::time::timeout(LINGER, self.batch_done.notified()).await;
        }
    }
}

struct Ticket {
    acks: Arc<Acks>,
    tag: u64,
    tally: Option<Tally>,
    _share: Share,
    _nameless: Option<watch::Receiver<()>>,
}

impl Receipt for Ticket {
    fn acknowledge(self: Box<Self>) {
        if self.is_stale() {
            return;
        }
        let done = {
            let mut ledger = lock(&self.acks.ledger);
            ledger.running.remove(&self.tag);
            ledger.done.push(self.tag);
            ledger.done.len()
        };
        if done == 1 {
            self.acks.any_done.notify_one();
        }
        if done == self.acks.batch {
            self.acks.batch_done.notify_one();
        }
        if let Some(tally) = &self.tally {
            tally.acknowledged();
        }
    }

    fn is_stale(&self) -> bool {
        self.acks.is_stale()
    }

    fn starting(&self) -> Option<BoxFuture<'static, ()>> {
        let marking = self.tally.as_ref().filter(|_| !self.is_stale())?.mark();
        let acks = Arc::clone(&self.acks);
        Some(Box::pin(async move {
            // This run may end the process, and must not take finished messages with it.
            let _ = acks.flush().await;
            marking.await;
        }))
    }

    fn survived(&self) {
        if let Some(tally) = &self.tally {
            tally.survived();
        }
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket")
            .field("tag", &self.tag)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(running: &[u64], done: &[u64]) -> Vec<(u64, bool)> {
        let mut ledger = Ledger {
            running: running.iter().copied().collect(),
            done: done.to_vec(),
        };
        let frames = ledger.take();
        assert_eq!(ledger.take(), [], "nothing is acknowledged twice");
        frames
    }

    #[test]
    fn a_finished_prefix_is_one_frame() {
        assert_eq!(frames(&[], &[2, 3, 1]), [(3, true)]);
        assert_eq!(frames(&[4], &[2, 3, 1]), [(3, true)]);
    }

    #[test]
    fn a_running_delivery_is_neither_passed_nor_waited_for() {
        assert_eq!(
            frames(&[3, 5], &[6, 1, 4, 2]),
            [(2, true), (6, false), (4, false)]
        );
        assert_eq!(frames(&[1], &[2]), [(2, false)]);
    }
}
