//! A transport inside one process.

mod broker;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use super::{Delivery, Health, Outgoing, Receipt, Receiver, Transport, TransportError};
use crate::BoxFuture;
use crate::envelope;
use crate::sync::lock;
use crate::topology::Topology;
use broker::{Broker, ConsumerId};

const ADDRESS_PREFIX: &str = "loopback://localhost/";

/// The default transport: queues in this process's memory, which end with it.
///
/// A queue is full at 1,024 messages that are not yet handled. A sender then waits, also where the
/// full queue is one that its message's handlers send on to. Handlers never wait for room, so they
/// cannot deadlock.
///
/// A clone is another connection to the same queues, so that a test can run several buses.
///
/// ```
/// use nimbus_core::{Bus, transport::InMemory};
///
/// let builder = Bus::builder().transport(InMemory::with_capacity(10_000));
/// ```
pub struct InMemory(Arc<Connection>);

struct Connection {
    broker: Arc<Mutex<Broker>>,
    closed: AtomicBool,
}

impl InMemory {
    /// Queues of the default capacity.
    pub fn new() -> Self {
        Self::with_capacity(1024)
    }

    /// Queues that are full at this many messages, or at one if it is 0.
    pub fn with_capacity(messages: usize) -> Self {
        Self::connect(Arc::new(Mutex::new(Broker::new(messages.max(1)))))
    }

    fn connect(broker: Arc<Mutex<Broker>>) -> Self {
        Self(Arc::new(Connection {
            broker,
            closed: AtomicBool::new(false),
        }))
    }

    fn consume(&self, queue: &str, temporary: bool) -> Result<Box<dyn Receiver>, TransportError> {
        self.0.check_open()?;
        let id = lock(&self.0.broker).add_consumer(queue, temporary);
        let consumer = Consumer {
            connection: Arc::clone(&self.0),
            id,
            gone: AtomicBool::new(false),
        };
        Ok(Box::new(MemoryReceiver(Arc::new(consumer))))
    }
}

impl Connection {
    fn check_open(&self) -> Result<(), TransportError> {
        if self.closed.load(Ordering::Acquire) {
            Err(TransportError::Closed)
        } else {
            Ok(())
        }
    }
}

impl Default for InMemory {
    fn default() -> Self {
        Self::new()
    }
}

impl Clone for InMemory {
    fn clone(&self) -> Self {
        Self::connect(Arc::clone(&self.0.broker))
    }
}

impl fmt::Debug for InMemory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("InMemory").finish_non_exhaustive()
    }
}

impl Transport for InMemory {
    fn is_durable(&self) -> bool {
        false
    }

    fn start<'a>(&'a self, topology: &'a Topology) -> BoxFuture<'a, Result<(), TransportError>> {
        Box::pin(async move { lock(&self.0.broker).declare(topology) })
    }

    fn address(&self, name: &str) -> String {
        format!("{ADDRESS_PREFIX}{name}")
    }

    fn send(&self, mut message: Outgoing) -> BoxFuture<'_, Result<(), TransportError>> {
        Box::pin(async move {
            // Each full queue is waited for once, so that faster senders cannot starve this one.
            let mut waited_for = Vec::new();
            loop {
                let full = {
                    let mut broker = lock(&self.0.broker);
                    self.0.check_open()?;
                    broker.offer(message, &mut waited_for)?
                };
                let Some((refused, room)) = full else {
                    return Ok(());
                };
                message = refused;
                // An error too means that it is time to look again.
                let _ = room.await;
            }
        })
    }

    fn receive<'a>(
        &'a self,
        queue: &'a str,
        _prefetch: u16,
    ) -> BoxFuture<'a, Result<Box<dyn Receiver>, TransportError>> {
        Box::pin(async move { self.consume(queue, false) })
    }

    fn receive_replies(
        &self,
    ) -> BoxFuture<'_, Result<(String, Box<dyn Receiver>), TransportError>> {
        Box::pin(async move {
            let name = format!("replies-{}", envelope::new_id());
            Ok((self.address(&name), self.consume(&name, true)?))
        })
    }

    fn health(&self) -> Health {
        if self.0.check_open().is_ok() {
            Health::Healthy
        } else {
            Health::Stopped
        }
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            self.0.closed.store(true, Ordering::Release);
            lock(&self.0.broker).wake_everyone();
        })
    }
}

struct Consumer {
    connection: Arc<Connection>,
    id: ConsumerId,
    gone: AtomicBool,
}

struct MemoryReceiver(Arc<Consumer>);

impl Receiver for MemoryReceiver {
    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Delivery>> {
        let mut broker = lock(&self.0.connection.broker);
        if self.0.connection.check_open().is_err() {
            return Poll::Ready(None);
        }
        let Some(stored) = broker.take(self.0.id, context.waker()) else {
            return Poll::Pending;
        };
        drop(broker);
        let receipt = Box::new(MemoryReceipt {
            consumer: Arc::clone(&self.0),
            sequence: stored.sequence,
        });
        Poll::Ready(Some(Delivery::new(
            stored.bytes,
            stored.properties,
            receipt,
        )))
    }

    fn volatile_backlog(&self) -> usize {
        lock(&self.0.connection.broker).ready_count(self.0.id)
    }
}

impl Drop for MemoryReceiver {
    fn drop(&mut self) {
        self.0.gone.store(true, Ordering::Release);
        lock(&self.0.connection.broker).remove_consumer(self.0.id);
    }
}

struct MemoryReceipt {
    consumer: Arc<Consumer>,
    sequence: u64,
}

impl Receipt for MemoryReceipt {
    fn acknowledge(self: Box<Self>) {
        // The message is freed after the lock is.
        let _message =
            lock(&self.consumer.connection.broker).acknowledge(self.consumer.id, self.sequence);
    }

    fn is_stale(&self) -> bool {
        self.consumer.gone.load(Ordering::Acquire)
    }
}

impl fmt::Debug for MemoryReceipt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("MemoryReceipt")
            .field(&self.sequence)
            .finish()
    }
}
