//! The settings of a bus.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::database::AnyOutbox;
use super::dispatch::Middleware;
use super::state::States;
use super::{ConsumeContext, Next, Retry, TracePropagator, clock};
use crate::outbox::Outbox;
use crate::store::Store;
use crate::transport::{Intake, Transport};
use crate::{Endpoint, Limits, Result};

/// The settings of a bus. [`Bus::builder`](crate::Bus::builder) makes one.
#[must_use = "a builder does nothing until `.start().await`"]
pub struct BusBuilder {
    pub(crate) transport: Option<Arc<dyn Transport>>,
    pub(crate) store: Option<Arc<dyn Store>>,
    pub(crate) outbox: Option<Arc<dyn AnyOutbox>>,
    pub(crate) states: States,
    pub(crate) state_names: BTreeSet<&'static str>,
    pub(crate) middleware: Vec<Middleware>,
    pub(crate) propagator: Option<Arc<dyn TracePropagator>>,
    pub(crate) hosts: BTreeSet<&'static str>,
    pub(crate) sends_as: Option<&'static str>,
    pub(crate) partial: bool,
    pub(crate) retry: Retry,
    pub(crate) endpoint_retries: BTreeMap<&'static str, Retry>,
    pub(crate) handler_retries: BTreeMap<String, Retry>,
    pub(crate) concurrency: usize,
    pub(crate) endpoint_concurrency: BTreeMap<&'static str, usize>,
    pub(crate) prefetch: u16,
    pub(crate) prefetch_bytes: usize,
    pub(crate) failover_after: Duration,
    pub(crate) version: String,
    pub(crate) limits: Limits,
    pub(crate) request_timeout: Duration,
    pub(crate) shutdown_deadline: Duration,
}

impl BusBuilder {
    pub(crate) fn new() -> Self {
        Self {
            transport: None,
            store: None,
            outbox: None,
            states: States::default(),
            state_names: BTreeSet::new(),
            middleware: Vec::new(),
            propagator: None,
            hosts: BTreeSet::new(),
            sends_as: None,
            partial: false,
            retry: Retry::default(),
            endpoint_retries: BTreeMap::new(),
            handler_retries: BTreeMap::new(),
            concurrency: 64,
            endpoint_concurrency: BTreeMap::new(),
            prefetch: 256,
            prefetch_bytes: Intake::new(0).bytes,
            failover_after: Duration::from_secs(10),
            version: String::new(),
            limits: Limits::default(),
            request_timeout: Duration::from_secs(30),
            shutdown_deadline: Duration::from_secs(30),
        }
    }

    /// Carries the messages. The default is [`InMemory`](crate::transport::InMemory).
    /// A broker implies [`partial`](Self::partial).
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.transport = Some(Arc::new(transport));
        self
    }

    /// Keeps the audit trail and the blocked sessions. The default is
    /// [`MemoryStore`](crate::store::MemoryStore).
    pub fn store(mut self, store: impl Store) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// Names the service's own database, such as a `nimbus_sqlx::Outbox`. Handlers can then take a
    /// transaction in it, and the bus relays what is sent [`Within`](crate::Within) others.
    pub fn outbox(mut self, outbox: impl Outbox) -> Self {
        self.outbox = Some(Arc::new(outbox));
        self
    }

    /// Gives handlers a [`State<T>`](crate::State). There is one value per type: the last.
    /// For a `State<dyn Api>`, write `.state::<Arc<dyn Api>>(Arc::new(client))`.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.states.insert(value);
        self.state_names.insert(std::any::type_name::<T>());
        self
    }

    /// Hosts this endpoint, and no others but those named in further calls. By default a process
    /// hosts what its [`hosts!`](crate::hosts) lists, and without one every endpoint that it links.
    /// On a broker, naming an endpoint that `hosts!` leaves out is an error at start-up.
    pub fn host<E: Endpoint>(mut self) -> Self {
        self.hosts.insert(E::NAME);
        self
    }

    /// Sends in the name of this endpoint, and hosts none but those given to [`host`](Self::host).
    pub fn send_only<E: Endpoint>(mut self) -> Self {
        self.sends_as = Some(E::NAME);
        self
    }

    /// Says that this process is only part of a system, so a command may have its consumer
    /// elsewhere. Sending one that reaches nobody is then an error at `send`.
    pub fn partial(mut self) -> Self {
        self.partial = true;
        self
    }

    /// The retry policy of every handler that has no nearer one.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.retry = retry;
        self
    }

    /// The retry policy of one endpoint's handlers.
    pub fn endpoint_retry<E: Endpoint>(mut self, retry: Retry) -> Self {
        self.endpoint_retries.insert(E::NAME, retry);
        self
    }

    /// The retry policy of one handler, by its function's name (`"charge"`) or as much of its path
    /// as tells it apart (`"billing::charge"`). Any other name is an error at start-up.
    pub fn handler_retry(mut self, function: impl Into<String>, retry: Retry) -> Self {
        self.handler_retries.insert(function.into(), retry);
        self
    }

    /// How many messages each endpoint handles at once: 64 by default.
    pub fn concurrency(mut self, messages: usize) -> Self {
        self.concurrency = messages;
        self
    }

    /// How many messages one endpoint handles at once.
    pub fn endpoint_concurrency<E: Endpoint>(mut self, messages: usize) -> Self {
        self.endpoint_concurrency.insert(E::NAME, messages);
        self
    }

    /// How many unacknowledged messages each endpoint holds: 256 by default, and never fewer than
    /// its concurrency.
    pub fn prefetch(mut self, messages: u16) -> Self {
        self.prefetch = messages;
        self
    }

    /// About how many bytes of messages each endpoint holds from its queue, and as many again from
    /// its store: 64 MiB by default. A larger message is held alone.
    pub fn prefetch_bytes(mut self, bytes: usize) -> Self {
        self.prefetch_bytes = bytes;
        self
    }

    /// How long other replicas wait for a silent one before they take its messages: 10 seconds by
    /// default, and at least one. A replica that has not reached its store for four fifths of that
    /// [cancels](ConsumeContext::is_cancelled) its handlers.
    pub fn failover_after(mut self, silence: Duration) -> Self {
        self.failover_after = clock::bounded(silence).max(Duration::from_secs(1));
        self
    }

    /// This program's version, such as `env!("CARGO_PKG_VERSION")`, for operators to see.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = version.into();
        self
    }

    /// The limits on an envelope's size and nesting, for sending and receiving.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// How long a request waits for its reply: 30 seconds by default.
    pub fn request_timeout(mut self, timeout: Duration) -> Self {
        self.request_timeout = clock::bounded(timeout);
        self
    }

    /// How long [`Bus::shutdown`](crate::Bus::shutdown) lets running handlers finish: 30 seconds by default.
    pub fn shutdown_deadline(mut self, deadline: Duration) -> Self {
        self.shutdown_deadline = clock::bounded(deadline);
        self
    }

    /// Runs `middleware` around every run of every handler. The first one added is the outermost.
    ///
    /// ```
    /// use nimbus_core::{Bus, ConsumeContext, Next, Permanent};
    ///
    /// let builder = Bus::builder().middleware(|ctx: ConsumeContext, next: Next| async move {
    ///     if ctx.header("tenant").is_none() {
    ///         return Err(Permanent::new("the message names no tenant").into());
    ///     }
    ///     next.run().await
    /// });
    /// ```
    pub fn middleware<F, Fut>(mut self, middleware: F) -> Self
    where
        F: Fn(ConsumeContext, Next) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<()>> + Send + 'static,
    {
        self.middleware.push(Arc::new(move |context, next| {
            Box::pin(middleware(context, next))
        }));
        self
    }

    /// Connects the bus's spans to a tracing system.
    pub fn trace_propagator(mut self, propagator: impl TracePropagator) -> Self {
        self.propagator = Some(Arc::new(propagator));
        self
    }
}

impl fmt::Debug for BusBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("BusBuilder")
            .field("hosts", &self.hosts)
            .field("sends_as", &self.sends_as)
            .field("partial", &self.partial)
            .finish_non_exhaustive()
    }
}
