//! What a handler knows about its message, and can do because of it.

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::compose::{self, Role, Sender};
use super::endpoint::{Hosted, Incoming};
use super::route::Route;
use super::shared::Shared;
use super::{Error, HandlerError, SendOptions, State, lock, requests};
use crate::transport::Outgoing;
use crate::{BoxFuture, Command, Envelope, Event, Message, Reply, Request, Result, envelope};

/// A handler argument: the message's envelope, and the way to send what follows from it.
///
/// What a handler sends through it leaves only if the handler succeeds, and carries on the
/// message's conversation, headers and trace. To call a handler from a unit test, get one from
/// [`Harness::context`](crate::testing::Harness::context).
#[derive(Clone)]
pub struct ConsumeContext(Arc<Run>);

/// One run of one handler.
struct Run {
    endpoint: Arc<Hosted>,
    incoming: Arc<Incoming>,
    /// Its position among the endpoint's handlers; `None` in a context that a test made, whose
    /// messages leave at once.
    handler: Option<usize>,
    attempt: u32,
    /// `None` once the handler has returned.
    effects: Mutex<Option<Effects>>,
}

/// What a run leaves behind besides its result.
#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) outbox: Vec<Outgoing>,
    pub(crate) permanent: bool,
    pub(crate) unreadable: bool,
    pub(crate) error_type: Option<&'static str>,
}

impl ConsumeContext {
    /// The envelope, with every id, address, time and header.
    pub fn envelope(&self) -> &Envelope {
        &self.0.incoming.envelope
    }

    /// Whether the message is an `M`, or implements it.
    pub fn is<M: Message>(&self) -> bool {
        let urn = M::contract().urn();
        self.envelope()
            .message_types()
            .any(|each| each.eq_ignore_ascii_case(&urn))
    }

    /// The body as an `M`. It is an error if the message [is](Self::is) no `M`.
    pub fn message<M: Message>(&self) -> Result<M, Error> {
        if !self.is::<M>() {
            return Err(Error::Usage(format!(
                "this message is a {:?}, not a `{}`. Ask `ctx.is::<{}>()` first",
                self.envelope().message_types().next().unwrap_or_default(),
                M::contract().urn(),
                type_name::<M>().rsplit("::").next().unwrap_or_default(),
            )));
        }
        Ok(self.envelope().message()?)
    }

    /// The message's id in the audit trail: the envelope's, or a new one where it has none.
    pub fn message_id(&self) -> &str {
        &self.0.incoming.id
    }

    /// The id that the sender correlates it by.
    pub fn correlation_id(&self) -> Option<&str> {
        self.envelope().correlation_id()
    }

    /// The id that it shares with the message that started it all, and all that followed.
    pub fn conversation_id(&self) -> Option<&str> {
        self.envelope().conversation_id()
    }

    /// A header, whatever the case of its name.
    pub fn header(&self, name: &str) -> Option<&Value> {
        self.envelope().header(name)
    }

    /// Its session key, in the canonical spelling.
    pub fn session_key(&self) -> Option<&str> {
        self.0.incoming.session.as_deref()
    }

    /// Which attempt this is, from 1. It counts on after a resubmit.
    pub fn attempt(&self) -> u32 {
        self.0.attempt
    }

    /// The name of the endpoint that received it.
    pub fn endpoint(&self) -> &str {
        &self.0.endpoint.name
    }

    /// The running handler's function, with its module path.
    pub fn handler(&self) -> &str {
        self.0
            .handler
            .map_or("(test)", |index| &self.0.endpoint.handlers[index].name)
    }

    /// Whether the bus is shutting down. A handler that then returns an error has not failed for
    /// good: its message stays in its queue.
    pub fn is_cancelled(&self) -> bool {
        self.shared().is_stopping()
    }

    /// Resolves when the bus begins to shut down. Cancel safe.
    pub async fn cancelled(&self) {
        self.shared().stopping.begun().await;
    }

    /// Marks this run's failure as one that no retry can mend, and gives the error back.
    ///
    /// ```
    /// # fn example(ctx: nimbus_core::ConsumeContext) -> nimbus_core::Result<()> {
    /// return Err(ctx.permanent("the card is reported stolen").into());
    /// # }
    /// ```
    pub fn permanent<E>(&self, error: E) -> E {
        self.note(|effects| effects.permanent = true);
        error
    }

    /// Sends a command once this handler has succeeded.
    pub fn send<C: Command>(&self, command: C) -> BoxFuture<'_, Result<(), Error>> {
        self.send_with(command, SendOptions::new())
    }

    /// [`send`](Self::send), with options.
    pub fn send_with<C: Command>(
        &self,
        command: C,
        options: SendOptions,
    ) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let outgoing = self.sender().message(&command, &options, Role::OneWay)?;
            self.follow_up(outgoing).await
        })
    }

    /// Publishes an event once this handler has succeeded.
    pub fn publish<E: Event>(&self, event: E) -> BoxFuture<'_, Result<(), Error>> {
        self.publish_with(event, SendOptions::new())
    }

    /// [`publish`](Self::publish), with options.
    pub fn publish_with<E: Event>(
        &self,
        event: E,
        options: SendOptions,
    ) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let outgoing = self.sender().message(&event, &options, Role::OneWay)?;
            self.follow_up(outgoing).await
        })
    }

    /// Sends a request and waits for its reply. Unlike other messages, it leaves at once.
    pub fn request<R: Request>(&self, request: R) -> BoxFuture<'_, Result<R::Reply, Error>> {
        self.request_with(request, SendOptions::new())
    }

    /// [`request`](Self::request), with options.
    pub fn request_with<R: Request>(
        &self,
        request: R,
        options: SendOptions,
    ) -> BoxFuture<'_, Result<R::Reply, Error>> {
        Box::pin(async move { requests::request(self.sender(), request, options).await })
    }
}

impl ConsumeContext {
    pub(crate) fn new(
        endpoint: Arc<Hosted>,
        incoming: Arc<Incoming>,
        handler: Option<usize>,
        attempt: u32,
    ) -> Self {
        let effects = Mutex::new(Some(Effects::default()));
        Self(Arc::new(Run {
            endpoint,
            incoming,
            handler,
            attempt,
            effects,
        }))
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.endpoint.shared
    }

    pub(crate) fn hosted(&self) -> &Arc<Hosted> {
        &self.0.endpoint
    }

    pub(crate) fn state<T: Send + Sync + 'static>(&self) -> Result<State<T>, HandlerError> {
        let value = self.shared().states.get(&TypeId::of::<T>()).cloned();
        value
            .and_then(|value| value.downcast().ok())
            .map(State)
            .ok_or_else(|| {
                Error::Usage(format!(
                    "the bus has no state of type `{}`",
                    type_name::<T>()
                ))
                .into()
            })
    }

    /// Answers the request. A command that was merely sent has nobody to answer.
    pub(crate) fn respond<R: Reply>(&self, reply: &R) -> Result<(), HandlerError> {
        let Some(address) = self.envelope().response_address() else {
            return Ok(());
        };
        let reply_to = self.0.incoming.reply_to.as_deref();
        let route = Route::to_address(address, reply_to, vec![R::URN.to_owned()]);
        let outgoing = envelope::encode_body(reply, &self.shared().limits)
            .map_err(|cause| compose::unwritable(R::URN, cause))
            .and_then(|body| {
                self.sender()
                    .wrap(&route, &body, &SendOptions::new(), Role::Answer)
            })
            .map_err(|error| self.permanent(error))?;
        self.note(|effects| effects.outbox.push(outgoing));
        Ok(())
    }

    /// Runs the handler itself, inside all middleware.
    pub(crate) async fn call_handler(self) -> Result<()> {
        let Some(index) = self.0.handler else {
            return Ok(());
        };
        match (self.0.endpoint.handlers[index].registration.run)(self.clone()).await {
            Ok(()) => Ok(()),
            Err(failure) => Err(self.fail(failure)),
        }
    }

    /// Drops what the handler sent, even if middleware goes on to swallow the error.
    fn fail(&self, failure: HandlerError) -> crate::BoxError {
        self.note(|effects| effects.outbox.clear());
        match failure {
            HandlerError::Unreadable(error) => {
                self.note(|effects| effects.unreadable = true);
                error.into()
            }
            HandlerError::Failed { error, type_name } => {
                self.note(|effects| effects.error_type = Some(type_name));
                error
            }
        }
    }

    /// Ends the run: nothing more can be sent through this context.
    pub(crate) fn finish(&self) -> Effects {
        lock(&self.0.effects).take().unwrap_or_default()
    }

    fn note(&self, change: impl FnOnce(&mut Effects)) -> Option<()> {
        lock(&self.0.effects).as_mut().map(change)
    }

    fn sender(&self) -> Sender<'_> {
        self.0.endpoint.sender(self.envelope())
    }

    async fn follow_up(&self, outgoing: Outgoing) -> Result<(), Error> {
        if self.0.handler.is_none() {
            return Ok(self.shared().transport.send(outgoing).await?);
        }
        self.note(|effects| effects.outbox.push(outgoing))
            .ok_or_else(|| {
                Error::Usage(format!(
                    "`{}` has already returned, so its context sends nothing more. \
                 Await the work in the handler, or give the task a clone of the `Bus`",
                    self.handler()
                ))
            })
    }
}

impl fmt::Debug for ConsumeContext {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ConsumeContext")
            .field("endpoint", &self.endpoint())
            .field("message_id", &self.message_id())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
