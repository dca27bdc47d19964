//! Tests for one service alone, with no broker and no sleeps.

mod recorder;
mod time;

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use crate::bus::{self, lock};
use crate::store::Record;
use crate::transport::{Destination, InMemory, Outgoing, Properties, Transport};
use crate::{
    Bus, BusBuilder, ConsumeContext, Envelope, Error, Message, Request, Result, SendOptions,
};
use recorder::{Recorder, Recording};
pub use time::{HandedOff, Scheduled};

/// Runs one endpoint on the real bus, feeds it messages, and records what it sends.
///
/// Commands for other endpoints are recorded and go no further; requests to them are answered by
/// [stubs](Self::stub_reply). Every call returns once the endpoint is idle. Under tokio's paused
/// clock, retries and timeouts take no real time.
///
/// ```standalone_crate
/// use nimbus_core::{Bus, ConsumeContext, Result, command, consumes, event};
/// use nimbus_core::{store::Status, testing::Harness};
///
/// #[command]
/// struct ShipOrder { order_id: String }
///
/// #[event]
/// struct OrderShipped { order_id: String }
///
/// #[consumes(ShipOrder, produces(OrderShipped))]
/// async fn ship(command: ShipOrder, ctx: ConsumeContext) -> Result<()> {
///     Ok(ctx.publish(OrderShipped { order_id: command.order_id }).await?)
/// }
///
/// #[tokio::main(flavor = "current_thread")]
/// async fn main() -> Result<()> {
///     let harness = Harness::start(Bus::builder()).await?;
///     let record = harness.deliver(ShipOrder { order_id: "A-1".into() }).await?;
///     assert_eq!(record.summary.status, Status::Completed);
///     assert_eq!(harness.sent::<OrderShipped>()[0].order_id, "A-1");
///     Ok(())
/// }
/// ```
pub struct Harness {
    bus: Bus,
    endpoint: Arc<bus::Hosted>,
    /// A connection to the bus's queues that is not recorded.
    feed: InMemory,
    recording: Arc<Recording>,
}

impl Harness {
    /// Starts the one endpoint that `builder` hosts, with its state, retries and middleware, on a
    /// transport of the harness's own. Where several are linked, choose with
    /// [`host`](BusBuilder::host).
    pub async fn start(builder: BusBuilder) -> Result<Self, Error> {
        let (feed, recording) = (InMemory::new(), Arc::default());
        let recorder = Recorder {
            queues: feed.clone(),
            recording: Arc::clone(&recording),
        };
        let bus = builder.transport(recorder).partial().start().await?;
        let [endpoint] = &bus.hosted()[..] else {
            let names: Vec<_> = bus
                .hosted()
                .iter()
                .map(|each| format!("`{}`", each.name))
                .collect();
            bus.shutdown().await?;
            return Err(Error::Setup(format!(
                "a harness runs one endpoint with handlers, but this builder hosts {}. Choose one with \
                 `.host::<..>()`.",
                if names.is_empty() {
                    "none".to_owned()
                } else {
                    names.join(", ")
                }
            )));
        };
        Ok(Self {
            endpoint: Arc::clone(endpoint),
            bus,
            feed,
            recording,
        })
    }

    /// Answers the endpoint's requests of this type. An error is answered as a fault.
    /// A request with no stub fails at once, and says so.
    pub fn stub_reply<R: Request>(
        &self,
        answer: impl Fn(R) -> Result<R::Reply> + Send + Sync + 'static,
    ) {
        self.recording.stub(answer);
    }

    /// Puts a command or an event in the endpoint's queue, and gives its record in the audit trail:
    /// its status, and each attempt with its error.
    pub async fn deliver<M: Message>(&self, message: M) -> Result<Record, Error> {
        self.deliver_with(message, SendOptions::new()).await
    }

    /// [`deliver`](Self::deliver), with headers and other options.
    pub async fn deliver_with<M: Message>(
        &self,
        message: M,
        options: SendOptions,
    ) -> Result<Record, Error> {
        self.feed(self.bus.compose(&message, &options)?.bytes).await
    }

    /// [`deliver`](Self::deliver) for any bytes, such as an envelope that another system wrote.
    pub async fn deliver_raw(&self, bytes: impl AsRef<[u8]>) -> Result<Record, Error> {
        self.feed(Bytes::copy_from_slice(bytes.as_ref())).await
    }

    /// Every `M` that has left the bus so far, oldest first, those that implement `M` included.
    ///
    /// # Panics
    ///
    /// If one of them cannot be read as an `M`.
    pub fn sent<M: Message>(&self) -> Vec<M> {
        let urn = M::contract().urn();
        let envelopes = self.sent_envelopes();
        let matching = envelopes
            .iter()
            .filter(|each| each.message_types().any(|listed| listed == urn));
        matching
            .map(|each| {
                each.message()
                    .unwrap_or_else(|error| panic!("a sent `{urn}` is unreadable: {error}"))
            })
            .collect()
    }

    /// Everything that has left the bus so far, oldest first, replies and faults included.
    pub fn sent_envelopes(&self) -> Vec<Envelope> {
        lock(&self.recording.sent).clone()
    }

    /// Asserts that each handler with a `produces(...)` has so far sent only what that, or its
    /// endpoint's, lists. A handler that the test called as a function is not checked.
    ///
    /// # Panics
    ///
    /// If one has sent anything else.
    #[track_caller]
    pub fn assert_sends_are_declared(&self) {
        let complaints = self.endpoint.promises.complaints();
        assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    }

    /// A context for calling a handler's function directly. What is sent through it leaves at once.
    pub fn context<M: Message>(&self, message: &M) -> Result<ConsumeContext, Error> {
        let outgoing = self.bus.compose(message, &SendOptions::new())?;
        ConsumeContext::detached(&self.endpoint, outgoing)
    }

    /// The bus, to make a request of the endpoint, to resubmit or to skip.
    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    async fn feed(&self, bytes: Bytes) -> Result<Record, Error> {
        // The id stands in only where the bytes have none, or are unreadable.
        let properties = Properties {
            message_id: Some(crate::envelope::new_id()),
            ..Properties::default()
        };
        let id = bus::message_id_of(&self.endpoint, &bytes, &properties).unwrap_or_default();
        let queue = Destination::Address {
            address: self.endpoint.address.clone(),
            reply_to: None,
        };
        self.feed
            .send(Outgoing {
                properties,
                ..Outgoing::new(queue, bytes)
            })
            .await?;
        self.bus.idle().await;
        let record = self.bus.store().record(&self.endpoint.name, &id).await?;
        record.ok_or_else(|| {
            Error::Usage(format!(
                "the store has no record of {id:?}: the bus is shut down, or keeps no history"
            ))
        })
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Harness")
            .field("endpoint", &self.endpoint.name)
            .finish_non_exhaustive()
    }
}
