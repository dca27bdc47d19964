//! The handle that users hold.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::task::AbortHandle;

use super::compose::{Role, Sender};
use super::endpoint::{self, EndpointHandle, Hosted};
use super::shared::Shared;
use super::{BusBuilder, Error, SendOptions, ShutdownReport, clock, requests, shutdown};
use crate::catalog::Catalog;
use crate::store::{Action, ActionKind, Store};
use crate::transport::{Health, Outgoing};
use crate::{BoxFuture, Command, Event, Message, Request};

/// A running bus. Clones are cheap, and share it.
///
/// Dropping every handle does not stop it: it runs until [`shutdown`](Self::shutdown), or until
/// its runtime ends.
///
/// ```standalone_crate
/// use nimbus_core::{Bus, Result, command, consumes};
///
/// #[command]
/// struct Greet { name: String }
///
/// #[consumes(Greet)]
/// async fn greet(command: Greet) {
///     println!("Hello, {}", command.name);
/// }
///
/// #[tokio::main(flavor = "current_thread")]
/// async fn main() -> Result<()> {
///     let bus = Bus::builder().start().await?;
///     bus.send(Greet { name: "world".into() }).await?;
///     bus.idle().await;
///     bus.shutdown().await?;
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Bus(Arc<Running>);

pub(crate) struct Running {
    pub(crate) shared: Arc<Shared>,
    /// The source address of what is sent outside handlers.
    pub(crate) address: String,
    pub(crate) catalog: Catalog,
    pub(crate) endpoints: Vec<EndpointHandle>,
    pub(crate) pruning: AbortHandle,
    pub(crate) shutdown_deadline: Duration,
    pub(crate) report: OnceCell<ShutdownReport>,
}

// The sending methods return a `BoxFuture` because an `async fn` would repeat its bound in its future's type, and
// the compiler would report `send` of an event three times.
impl Bus {
    /// The settings of a bus: in memory, and hosting every linked endpoint, unless they are changed.
    pub fn builder() -> BusBuilder {
        BusBuilder::new()
    }

    pub(crate) fn new(running: Running) -> Self {
        Self(Arc::new(running))
    }

    /// Sends a command to its one consumer. It returns once the transport has the message, which
    /// may mean waiting for room; it is an error if the command reaches nobody.
    ///
    /// If the call is cancelled, the command may or may not have been sent.
    pub fn send<C: Command>(&self, command: C) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.dispatch(command, SendOptions::new()))
    }

    /// [`send`](Self::send), with options.
    pub fn send_with<C: Command>(
        &self,
        command: C,
        options: SendOptions,
    ) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.dispatch(command, options))
    }

    /// Publishes an event to the consumers of its contract and of every base, if there are any.
    /// It returns, and can be cancelled, as [`send`](Self::send) does.
    pub fn publish<E: Event>(&self, event: E) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.dispatch(event, SendOptions::new()))
    }

    /// [`publish`](Self::publish), with options.
    pub fn publish_with<E: Event>(
        &self,
        event: E,
        options: SendOptions,
    ) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.dispatch(event, options))
    }

    /// Sends a command that has a `reply`, and waits for that, for a fault or for the timeout.
    ///
    /// If the call is cancelled, the handler may still run, and its reply is dropped.
    pub fn request<R: Request>(&self, request: R) -> BoxFuture<'_, Result<R::Reply, Error>> {
        self.request_with(request, SendOptions::new())
    }

    /// [`request`](Self::request), with options. Their time to live is the timeout.
    pub fn request_with<R: Request>(
        &self,
        request: R,
        options: SendOptions,
    ) -> BoxFuture<'_, Result<R::Reply, Error>> {
        Box::pin(async move {
            let handler_of = endpoint::current_name();
            requests::request(self.sender(handler_of.as_ref())?, request, options).await
        })
    }

    /// Waits until this process has no runnable work: no handler runs, and no message waits for its
    /// turn or for a retry. Messages behind a blocked session do not count, nor do those that a
    /// broker has not delivered yet.
    ///
    /// Cancel safe. A handler that calls it waits for itself.
    pub async fn idle(&self) {
        endpoint::quiet(&self.0.endpoints).await;
    }

    /// Stops taking messages, lets running handlers finish and send until the
    /// [deadline](BusBuilder::shutdown_deadline), disconnects, and tells what was left.
    ///
    /// It does not empty the queues: call [`idle`](Self::idle) first for that. A second call gives
    /// the same report; after a cancelled call, another finishes the job.
    pub async fn shutdown(&self) -> Result<ShutdownReport, Error> {
        self.0
            .report
            .get_or_try_init(|| shutdown::run(&self.0))
            .await
            .cloned()
    }

    /// Runs a message that was set aside again, and then what waited behind it in its session.
    /// Gives `false`, and does nothing, if that endpoint has no such message set aside.
    pub async fn resubmit(&self, endpoint: &str, message_id: &str) -> Result<bool, Error> {
        self.act(ActionKind::Resubmit, endpoint, message_id).await
    }

    /// Gives up a message that was set aside or deferred, which releases what waited behind it.
    /// Gives `false`, and does nothing, if that endpoint has no such message.
    pub async fn skip(&self, endpoint: &str, message_id: &str) -> Result<bool, Error> {
        self.act(ActionKind::Skip, endpoint, message_id).await
    }

    /// Whether the transport and the store work at this moment, for a readiness probe.
    pub fn health(&self) -> Health {
        if self.0.shared.is_stopping() {
            return Health::Stopped;
        }
        match self.0.shared.transport.health() {
            Health::Healthy => {
                let trouble = self.0.endpoints.iter().find_map(EndpointHandle::trouble);
                trouble.map_or(Health::Healthy, Health::Degraded)
            }
            other => other,
        }
    }

    /// The audit trail.
    pub fn store(&self) -> &dyn Store {
        &*self.0.shared.store
    }

    /// What this process links.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    pub(crate) fn hosted(&self) -> Vec<Arc<Hosted>> {
        self.0
            .endpoints
            .iter()
            .map(|endpoint| Arc::clone(&endpoint.hosted))
            .collect()
    }

    pub(crate) fn compose<M: Message>(
        &self,
        message: &M,
        options: &SendOptions,
    ) -> Result<Outgoing, Error> {
        let handler_of = endpoint::current_name();
        self.sender(handler_of.as_ref())?
            .message(message, options, Role::OneWay)
    }

    async fn act(&self, kind: ActionKind, endpoint: &str, message_id: &str) -> Result<bool, Error> {
        let action = Action::new(kind, "application", clock::now());
        let acted = self.store().act(endpoint, message_id, &action).await?;
        self.0
            .endpoints
            .iter()
            .for_each(EndpointHandle::look_for_parked_work);
        Ok(acted)
    }

    async fn dispatch<M: Message>(&self, message: M, options: SendOptions) -> Result<(), Error> {
        let outgoing = self.compose(&message, &options)?;
        Ok(self.0.shared.transport.send(outgoing).await?)
    }

    fn sender<'a>(&'a self, handler_of: Option<&'a Arc<str>>) -> Result<Sender<'a>, Error> {
        // Running handlers may still send while the bus shuts down.
        if handler_of.is_none() && self.0.shared.is_stopping() {
            return Err(Error::Stopped);
        }
        Ok(Sender {
            shared: &self.0.shared,
            address: &self.0.address,
            cause: None,
            handler_of,
        })
    }
}

impl fmt::Debug for Bus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Bus")
            .field("address", &self.0.address)
            .finish_non_exhaustive()
    }
}
