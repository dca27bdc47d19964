//! Receiving. Each queue is read by a task that outlives channels and connections.

mod acks;
mod budget;
mod moves;
mod reader;
mod rescue;
mod subscription;
mod tally;
mod window;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use nimbus_core::transport::{Delivery, Intake, Receiver, TransportError};
use tokio::sync::{mpsc, oneshot, watch};

use crate::failure::unavailable;
use crate::link::Shared;
use crate::lock;
use crate::publish::Publisher;
use budget::Budget;
use reader::Reader;

/// What to read.
pub(crate) struct Source {
    pub(crate) queue: String,
    pub(crate) intake: Intake,
    /// A reply queue is declared and deleted by its reader.
    pub(crate) replies: bool,
}

pub(crate) struct Consumers {
    shared: Arc<Shared>,
    publisher: Arc<Publisher>,
    /// For each reader: whether its receiver was dropped, and a channel that closes with it.
    readers: Mutex<Vec<(Arc<AtomicBool>, watch::Receiver<()>)>>,
}

impl Consumers {
    pub(crate) fn new(shared: &Arc<Shared>, publisher: &Arc<Publisher>) -> Self {
        Self {
            shared: Arc::clone(shared),
            publisher: Arc::clone(publisher),
            readers: Mutex::default(),
        }
    }

    pub(crate) async fn receive(
        &self,
        source: Source,
    ) -> Result<Box<dyn Receiver>, TransportError> {
        let (limit, queue) = (self.shared.settings.timeout, source.queue.clone());
        tokio::time::timeout(limit, self.start_reader(source))
            .await
            .unwrap_or_else(|_| {
                let broker = &self.shared.broker;
                Err(unavailable(format!(
                    "cannot read the queue `{queue}`: {broker} did not answer within {limit:?}"
                )))
            })
    }

    async fn start_reader(&self, source: Source) -> Result<Box<dyn Receiver>, TransportError> {
        // What a dropped receiver held must be back in its queue first, or the order would change.
        for mut ending in self.ending() {
            let _ = ending.changed().await;
        }
        let (deliveries, incoming) = mpsc::unbounded_channel();
        let (started, first_attempt) = oneshot::channel();
        let (running, ended) = watch::channel(());
        let receiver = Deliveries {
            incoming,
            dropped: Arc::default(),
        };
        lock(&self.readers).push((Arc::clone(&receiver.dropped), ended));
        let reader = Reader {
            shared: Arc::clone(&self.shared),
            publisher: Arc::clone(&self.publisher),
            budget: Budget::new(source.intake.bytes),
            tallies: Arc::default(),
            abandoned: Default::default(),
            source,
            deliveries,
            dropped: Arc::clone(&receiver.dropped),
        };
        let guards = (running, self.shared.task_guard());
        tokio::spawn(async move {
            reader.run(started).await;
            drop(guards);
        });
        first_attempt.await.unwrap_or(Err(TransportError::Closed))?;
        Ok(Box::new(receiver))
    }

    fn ending(&self) -> Vec<watch::Receiver<()>> {
        let mut readers = lock(&self.readers);
        readers.retain(|(_, ended)| ended.has_changed().is_ok());
        let dropped = readers
            .iter()
            .filter(|(dropped, _)| dropped.load(Ordering::Acquire));
        dropped.map(|(_, ended)| ended.clone()).collect()
    }
}

struct Deliveries {
    incoming: mpsc::UnboundedReceiver<Delivery>,
    dropped: Arc<AtomicBool>,
}

impl Receiver for Deliveries {
    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Delivery>> {
        loop {
            match ready!(self.incoming.poll_recv(context)) {
                Some(delivery) if delivery.receipt.is_stale() => {}
                delivery => return Poll::Ready(delivery),
            }
        }
    }
}

impl Drop for Deliveries {
    fn drop(&mut self) {
        self.dropped.store(true, Ordering::Release);
    }
}
