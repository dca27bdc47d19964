//! The handle that users hold.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::task::AbortHandle;

use super::background::Presence;
use super::compose::{Role, Sender};
use super::endpoint::{self, EndpointHandle};
use super::hosted::Hosted;
use super::outbox::Keeper;
use super::scheduler::Scheduler;
use super::shared::Shared;
use super::ticket::Ticket;
use super::{
    BusBuilder, Error, SendOptions, ShutdownReport, clock, courier, failure, requests, run,
};
use crate::catalog::Catalog;
use crate::store::{Action, ActionKind, HandoffEnd, Status, Store};
use crate::transport::{Health, Outgoing};
use crate::{BoxFuture, Command, Event, Message, Request, envelope};

/// Who acts through a `Bus`, in a message's history.
const APPLICATION: &str = "application";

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
    pub(crate) presence: Option<Arc<Presence>>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) outbox: Option<Keeper>,
    pub(crate) background: Vec<AbortHandle>,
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
            let handler_of = run::current_endpoint();
            requests::request(self.sender(handler_of.as_ref())?, request, options).await
        })
    }

    /// Waits until this process has no runnable work: no handler runs, and no message waits for its
    /// turn, a retry or the relay. Messages behind a blocked session do not count, nor do those that a
    /// broker has not delivered yet, that are scheduled for later, or that wait for an outside job.
    ///
    /// Cancel safe. A handler that calls it waits for itself.
    pub async fn idle(&self) {
        let mut before = None;
        // A handler may have set a timer that is due by now, so go on until nothing has run.
        loop {
            let relayed = match &self.0.outbox {
                Some(outbox) => outbox.catch_up().await,
                None => 0,
            };
            self.0.scheduler.send_due().await;
            let after = Some((relayed, endpoint::quiet(&self.0.endpoints).await));
            if after == before {
                return;
            }
            before = after;
        }
    }

    /// Stops taking messages, lets running handlers finish and send until the
    /// [deadline](BusBuilder::shutdown_deadline), disconnects, and tells what was left.
    ///
    /// It does not empty the queues: call [`idle`](Self::idle) first for that. A second call gives
    /// the same report; after a cancelled call, another finishes the job.
    pub async fn shutdown(&self) -> Result<ShutdownReport, Error> {
        self.0
            .report
            .get_or_try_init(|| self.0.stop())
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

    /// Cancels a [scheduled](SendOptions::delay) message by its id, from any process on the same
    /// store. Gives `false`, and does nothing, if it is not waiting: it may have been sent.
    pub fn cancel_scheduled(
        &self,
        message_id: impl ToString,
    ) -> BoxFuture<'_, Result<bool, Error>> {
        let id = envelope::canonical_key(&message_id.to_string()).into_owned();
        Box::pin(async move { Ok(self.0.shared.timers()?.cancel(&id).await?) })
    }

    /// Completes a message that was [handed off](crate::ConsumeContext::hand_off), from any process
    /// on the same store. Gives `false`, and does nothing, if the ticket is unknown or used, or its
    /// message has failed by now.
    pub async fn complete(&self, ticket: &str) -> Result<bool, Error> {
        self.end_handoff(ticket, None).await
    }

    /// Like [`complete`](Self::complete), but the message fails, with no retry. A resubmit runs its
    /// handler again, which then gets a new ticket.
    pub fn fail<'a>(
        &'a self,
        ticket: &'a str,
        reason: impl ToString,
    ) -> BoxFuture<'a, Result<bool, Error>> {
        Box::pin(self.end_handoff(ticket, Some(failure::shorten(reason.to_string()))))
    }

    /// Whether every part of the bus can do its work at this moment, or the first reason why not.
    /// [`health_report`](Self::health_report) has every reason, and tells liveness from readiness.
    pub fn health(&self) -> Health {
        if self.0.shared.is_stopping() {
            return Health::Stopped;
        }
        match self.0.shared.transport.health() {
            Health::Healthy => {
                let stuck = || self.0.endpoints.iter().find_map(EndpointHandle::stuck);
                let trouble = self.0.shared.troubles.first().or_else(stuck);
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

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.shared
    }

    pub(super) fn running(&self) -> &Running {
        &self.0
    }

    pub(crate) fn hosted(&self) -> Vec<Arc<Hosted>> {
        self.0
            .endpoints
            .iter()
            .map(|endpoint| Arc::clone(endpoint.hosted()))
            .collect()
    }

    pub(crate) fn compose<M: Message>(
        &self,
        message: &M,
        options: &SendOptions,
    ) -> Result<Outgoing, Error> {
        let handler_of = run::current_endpoint();
        let letter = (self.sender(handler_of.as_ref())?).letter(message, options, Role::OneWay)?;
        letter.sending.take();
        Ok(letter.outgoing)
    }

    /// Moves this bus's time of day forward, for a test.
    pub(crate) fn skip_time(&self, duration: Duration) {
        let skipped = &self.0.shared.skipped;
        let total = Duration::from_nanos(skipped.load(Ordering::Relaxed)).saturating_add(duration);
        let nanos = u64::try_from(clock::bounded(total).as_nanos()).unwrap_or(u64::MAX);
        skipped.store(nanos, Ordering::Relaxed);
    }

    async fn end_handoff(&self, ticket: &str, error: Option<String>) -> Result<bool, Error> {
        let custody = self.0.shared.custody_for_handoffs()?;
        let Some(ticket) = Ticket::verify(ticket, custody.secret()) else {
            return Ok(false);
        };
        let end = HandoffEnd::new(error, APPLICATION, self.0.shared.now());
        let ending =
            custody.end_handoff(&ticket.endpoint, &ticket.message_id, ticket.position, &end);
        let has_ended = ending.await?;
        self.wake(&ticket.endpoint);
        Ok(has_ended)
    }

    fn wake(&self, endpoint: &str) {
        let hosted = self.0.endpoints.iter();
        (hosted.filter(|each| *each.hosted().name == *endpoint))
            .for_each(|each| each.mailbox.look_for_parked_work());
    }

    async fn act(&self, kind: ActionKind, endpoint: &str, message_id: &str) -> Result<bool, Error> {
        let action = Action::new(kind, APPLICATION, self.0.shared.now());
        let acted = self.store().act(endpoint, message_id, &action).await?;
        self.wake(endpoint);
        Ok(acted)
    }

    async fn dispatch<M: Message>(&self, message: M, options: SendOptions) -> Result<(), Error> {
        let handler_of = run::current_endpoint();
        let parcel = self
            .sender(handler_of.as_ref())?
            .parcel(&message, &options)?;
        courier::deliver(&self.0.shared, parcel).await
    }

    fn sender<'a>(&'a self, handler_of: Option<&'a Arc<str>>) -> Result<Sender<'a>, Error> {
        // Running handlers may still send while the bus shuts down.
        if handler_of.is_none() && self.0.shared.is_stopping() {
            return Err(Error::Stopped);
        }
        Ok(self.any_sender(handler_of))
    }

    /// Whether or not the bus is stopping.
    pub(crate) fn any_sender<'a>(&'a self, handler_of: Option<&'a Arc<str>>) -> Sender<'a> {
        Sender {
            shared: &self.0.shared,
            address: &self.0.address,
            cause: None,
            handler_of,
            run: None,
        }
    }
}

impl Running {
    async fn stop(&self) -> Result<ShutdownReport, Error> {
        let shared = &self.shared;
        shared.stopping.set();
        // What still runs after the deadline is cut off, and reported, just below.
        let quiet = async {
            endpoint::quiet(&self.endpoints).await;
            if let Some(outbox) = &self.outbox {
                outbox.drain().await;
            }
            self.scheduler.finish().await;
        };
        let _ = tokio::time::timeout(self.shutdown_deadline, quiet).await;
        let mut left = endpoint::stop(&self.endpoints).await;
        if let Some(outbox) = &self.outbox {
            outbox.stop().await;
        }
        self.background.iter().for_each(AbortHandle::abort);
        if let Some(presence) = &self.presence {
            presence.withdraw().await;
        }
        shared.replies.close();
        shared.transport.close().await;

        if shared.policy.store_is_volatile && shared.policy.queue_is_volatile {
            for each in &mut left {
                for status in Status::ALL.iter().filter(|it| it.allows(ActionKind::Skip)) {
                    each.unresolved += shared.count(&each.endpoint, *status).await?;
                }
            }
        }
        left.retain(|each| {
            each.unresponsive || each.interrupted.len() + each.waiting + each.unresolved > 0
        });
        let report = ShutdownReport { left };
        if !report.is_clean() {
            tracing::warn!(%report, "the bus stopped with work left");
        }
        Ok(report)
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
