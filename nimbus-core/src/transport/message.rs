//! What crosses the transport seam.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::BoxFuture;
use crate::topology::Topic;

/// Where a message goes. A transport refuses a kind of destination that it does not know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// To the subscribers of a topic and of its bases. It need not be in the start-up topology:
    /// the topics of faults are not.
    Topic(Arc<Topic>),
    /// To a response or fault address from an envelope. If nobody listens there, that is no error.
    Address {
        /// The address, as the sender wrote it.
        address: String,
        /// [`Properties::reply_to`] of the message that is answered.
        reply_to: Option<String>,
    },
    /// To the `_error` destination of this endpoint.
    Error(Arc<str>),
    /// To the `_skipped` destination of this endpoint.
    Skipped(Arc<str>),
}

/// What a broker carries beside the envelope.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The message's id.
    pub message_id: Option<Arc<str>>,
    /// The message's correlation id.
    pub correlation_id: Option<String>,
    /// The body's media type, where it is not MassTransit's envelope.
    pub content_type: Option<String>,
    /// The broker's own reply address.
    pub reply_to: Option<String>,
    /// Headers with a scalar value, as text.
    pub headers: Vec<(String, String)>,
    /// A delivery's headers and further properties in the transport's own encoding, where text
    /// does not do them justice. Passed back with a message that is set aside, it lets them stay.
    pub native_headers: Option<Bytes>,
    /// Why a delivery must be set aside without running, if the transport knows a reason.
    pub defect: Option<String>,
}

/// A message on its way to a transport.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outgoing {
    /// Where it goes.
    pub destination: Destination,
    /// The whole envelope.
    pub bytes: Bytes,
    /// What travels beside it.
    pub properties: Properties,
    /// How long a request, a reply or a message for an external endpoint is of use. A broker may
    /// drop it after that. Other messages carry their expiry in the envelope alone, so that the
    /// receiver can set them aside.
    pub time_to_live: Option<Duration>,
    /// The endpoint whose handler sends it. Such a message must never wait for room in a queue,
    /// since that handler may be what empties the queue.
    pub handler_of: Option<Arc<str>>,
}

impl Outgoing {
    /// A message with no properties.
    pub fn new(destination: Destination, bytes: Bytes) -> Self {
        Self {
            destination,
            bytes,
            properties: Properties::default(),
            time_to_live: None,
            handler_of: None,
        }
    }
}

/// A message that a queue handed out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// The bytes as they were sent.
    pub bytes: Bytes,
    /// What travelled beside them.
    pub properties: Properties,
    /// How often it was handed out before and never acknowledged, as far as the transport can
    /// tell. Without a durable store, the bus sets a message aside at 5: it probably kills the
    /// process. So the count must not rise for messages that only waited behind such a one.
    pub interruptions: u32,
    /// Acknowledges it.
    pub receipt: Box<dyn Receipt>,
}

impl Delivery {
    /// A first delivery.
    pub fn new(bytes: Bytes, properties: Properties, receipt: Box<dyn Receipt>) -> Self {
        Self {
            bytes,
            properties,
            interruptions: 0,
            receipt,
        }
    }
}

/// The right to acknowledge one delivery, in any order relative to the others.
///
/// A receipt that is dropped leaves its delivery unacknowledged until its
/// [`Receiver`](super::Receiver) is dropped or loses its connection.
pub trait Receipt: Send + Sync + std::fmt::Debug + 'static {
    /// Removes the message from its queue. It does not wait, and does nothing once stale.
    fn acknowledge(self: Box<Self>);

    /// Whether the queue has taken the delivery back, as after a lost connection. It turns stale
    /// before the redelivery is handed out, and on a keyed queue together with all others.
    fn is_stale(&self) -> bool;

    /// Notes, where it outlives the process, that a handler is about to run for this delivery.
    /// The bus awaits it before each run of one whose [`Delivery::interruptions`] is not zero.
    ///
    /// A transport that counts only these starts, and forgets them when the receipt is
    /// acknowledged or dropped, blames a message for nothing but a death during its own run.
    fn starting(&self) -> Option<BoxFuture<'static, ()>> {
        None
    }

    /// Takes back [`starting`](Self::starting): that run has failed, and the delivery waits for
    /// another. It does not wait.
    fn survived(&self) {}
}
