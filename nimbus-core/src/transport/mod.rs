//! The seam between the bus and a broker.

mod abilities;
pub(crate) mod backoff;
#[cfg(feature = "conformance")]
pub mod conformance;
mod intake;
mod memory;
mod message;
pub(crate) mod probe;
pub(crate) mod stored;

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

pub use abilities::Abilities;
pub use intake::Intake;
pub use memory::InMemory;
pub use message::{Delivery, Destination, Outgoing, Properties, Receipt};

use crate::topology::Topology;
use crate::{BoxError, BoxFuture};
use probe::StoreProbe;

/// Carries envelopes between endpoints, at least once and in order per queue.
///
/// A transport never needs to read an envelope. It heals its own connection: the bus calls
/// [`start`](Self::start) and [`receive_with`](Self::receive_with) once, unless it
/// [`receives_again`](Abilities::receives_again).
pub trait Transport: Send + Sync + 'static {
    /// Whether messages outlive the process, and other services may be listening.
    fn is_durable(&self) -> bool;

    /// What its broker can do, once it has started.
    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// Connects, and declares or verifies `topology`: every topic that the process knows, and the
    /// queues that it hosts.
    fn start<'a>(&'a self, topology: &'a Topology) -> BoxFuture<'a, Result<(), TransportError>>;

    /// Called between [`start`](Self::start) and the first reading of a queue.
    #[doc(hidden)]
    fn lend_store(&self, _probe: Arc<dyn StoreProbe>) {}

    /// The address of a topic or queue, as envelopes spell it.
    fn address(&self, name: &str) -> String;

    /// Resolves once the broker has the message. It may wait for room, and gives up rather than
    /// wait for ever on a broker that does not answer.
    ///
    /// A queue gets one copy, however many of its subscriptions match.
    fn send(&self, message: Outgoing) -> BoxFuture<'_, Result<(), TransportError>>;

    /// Starts reading a queue. The bus holds at most `prefetch` unacknowledged deliveries of it.
    fn receive<'a>(
        &'a self,
        queue: &'a str,
        prefetch: u16,
    ) -> BoxFuture<'a, Result<Box<dyn Receiver>, TransportError>>;

    /// Starts reading a queue within all the limits of `intake`. By default only its `prefetch`
    /// holds.
    fn receive_with<'a>(
        &'a self,
        queue: &'a str,
        intake: Intake,
    ) -> BoxFuture<'a, Result<Box<dyn Receiver>, TransportError>> {
        self.receive(queue, intake.prefetch)
    }

    /// Opens a private, temporary queue for replies, and gives its address with its receiver.
    /// The address stays the same across reconnections.
    fn receive_replies(&self) -> BoxFuture<'_, Result<ReplyQueue, TransportError>>;

    /// Whether messages flow at this moment.
    fn health(&self) -> Health;

    /// Flushes acknowledgements and disconnects. Closing twice is fine.
    fn close(&self) -> BoxFuture<'_, ()>;
}

/// The address of a temporary queue for replies, and its receiver.
pub type ReplyQueue = (String, Box<dyn Receiver>);

/// The deliveries of one queue.
///
/// Dropping it gives every unacknowledged delivery back to the queue, in its original order.
pub trait Receiver: Send + 'static {
    /// The next delivery, or `None` once the transport is closed.
    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Delivery>>;

    /// How many messages wait in the queue and would end with the process: none on a broker.
    fn volatile_backlog(&self) -> usize {
        0
    }
}

/// Whether a part of the bus works at this moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Health {
    /// It works.
    Healthy,
    /// It does not work for the given reason, and keeps trying.
    Degraded(String),
    /// It was shut down.
    Stopped,
}

/// Why a transport could not do something. No text holds a password.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum TransportError {
    /// No queue took a command.
    #[error("no queue is subscribed to `{topic}`, so the command reached nobody")]
    Unrouted {
        /// The command's topic.
        topic: String,
    },
    /// The broker cannot be reached or did not answer in time. A message may or may not have
    /// arrived; trying again can help.
    #[error("{0}")]
    Unavailable(BoxError),
    /// The settings, the topology or the message were refused. Trying again will not help.
    #[error("{0}")]
    Refused(BoxError),
    /// The transport was closed.
    #[error("the transport is closed")]
    Closed,
}

/// As `Display`, since this is what a failing `main` prints.
impl fmt::Debug for TransportError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
