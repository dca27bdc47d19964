//! What a handler knows about its message, and can do because of it.

use std::any::type_name;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::compose::{self, Role, Sender};
use super::hosted::Hosted;
use super::incoming::Incoming;
use super::parcel::Parcel;
use super::route::Route;
use super::run::{OutsideJob, ReplyBody, Run, Turn};
use super::shared::Shared;
use super::ticket::Ticket;
use super::{Error, HandlerError, SendOptions, State, clock, courier, requests};
use crate::transport::Outgoing;
use crate::{BoxFuture, Command, Envelope, Event, Message, Reply, Request, Result, envelope};

/// A handler argument: the message's envelope, and the way to send what follows from it.
///
/// What a handler sends through it leaves only if the handler succeeds, and carries on the
/// message's conversation, headers and trace. To call a handler from a unit test, get one from
/// [`Harness::context`](crate::testing::Harness::context).
#[derive(Clone)]
pub struct ConsumeContext(Arc<Run>);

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
        self.0.turn.attempt
    }

    /// The name of the endpoint that received it.
    pub fn endpoint(&self) -> &str {
        &self.0.hosted.name
    }

    /// The running handler's function, with its module path.
    pub fn handler(&self) -> &str {
        self.0.handler_name()
    }

    /// Whether the handler should stop: the bus is shutting down, or this replica could not renew
    /// its lease, so that another may soon run the message. An error that it then returns uses up
    /// no retry.
    pub fn is_cancelled(&self) -> bool {
        self.shared().is_stopping() || self.0.has_lapsed()
    }

    /// Resolves once it [is cancelled](Self::is_cancelled). Cancel safe.
    pub async fn cancelled(&self) {
        match &self.0.term {
            Some(term) => tokio::select! {
                () = self.shared().stopping.wait() => {}
                () = term.ended.wait() => {}
            },
            None => self.shared().stopping.wait().await,
        }
    }

    /// Marks this run, so that **whatever** error it ends with is not retried, and gives the error
    /// back. The call alone does that, even in an `ok_or` that is not taken: so prefer to return a
    /// [`Permanent`](crate::Permanent).
    pub fn permanent<E>(&self, error: E) -> E {
        self.0.note(|effects| effects.permanent = true);
        error
    }

    /// Passes the message to an outside job, and gives the ticket with which that job calls
    /// [`Bus::complete`](crate::Bus::complete) or [`Bus::fail`](crate::Bus::fail).
    ///
    /// Once the handler has returned `Ok`, the message and its session wait in the store. If the job
    /// has not ended `within` that time, the message fails. A ticket is safe in a URL and cannot be
    /// guessed, and a retry of the handler gets the same one.
    ///
    /// On a broker it needs a durable store; without one the message fails, and says so.
    pub fn hand_off(&self, label: impl Into<String>, within: Duration) -> String {
        let (run, shared) = (&self.0, self.shared());
        let job = OutsideJob {
            label: label.into(),
            deadline: shared.now() + clock::bounded(within),
        };
        run.note(|effects| effects.produced.handoff = Some(job));
        let ticket = Ticket {
            endpoint: run.hosted.name.to_string(),
            message_id: run.incoming.id.to_string(),
            position: run.turn.handoffs,
        };
        (shared.custody()).map_or_else(String::new, |custody| ticket.sign(custody.secret()))
    }

    /// Cancels a scheduled message once this handler has succeeded, and says whether it is still
    /// waiting at this moment.
    pub fn cancel_scheduled(
        &self,
        message_id: impl ToString,
    ) -> BoxFuture<'_, Result<bool, Error>> {
        let id = envelope::canonical_key(&message_id.to_string()).into_owned();
        Box::pin(async move {
            let in_this_run = self.0.note(|effects| {
                let mut parcels = effects.produced.parcels.iter();
                (parcels.rfind(|parcel| parcel.is_about_timer(&id)))
                    .map(|last| matches!(last, Parcel::Message(_)))
            });
            let is_waiting = match in_this_run.flatten() {
                Some(is_waiting) => is_waiting,
                None => self.shared().timers()?.waiting(&id).await?.is_some(),
            };
            self.follow_up(Parcel::Cancel(id)).await?;
            Ok(is_waiting)
        })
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
            self.follow_up(self.sender().parcel(&command, &options)?)
                .await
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
            self.follow_up(self.sender().parcel(&event, &options)?)
                .await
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
    pub(crate) fn new(run: Arc<Run>) -> Self {
        Self(run)
    }

    /// A context for a test, as if the endpoint had received this message.
    pub(crate) fn detached(hosted: &Arc<Hosted>, message: Outgoing) -> Result<Self, Error> {
        let shared = &hosted.shared;
        let envelope = Envelope::from_bytes(message.bytes, &shared.limits)?;
        let incoming = Arc::new(Incoming::new(
            &shared.contracts,
            envelope,
            &message.properties,
        ));
        let turn = Turn {
            attempt: 1,
            ..Turn::default()
        };
        Ok(Self(Run::new(
            Arc::clone(hosted),
            incoming,
            None,
            turn,
            None,
        )))
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.hosted.shared
    }

    pub(crate) fn state<T: ?Sized + 'static>(&self) -> Result<State<T>, HandlerError> {
        (self.shared().states.get()).ok_or_else(|| {
            Error::Usage(format!(
                "the bus has no state of type `{}`",
                type_name::<T>()
            ))
            .into()
        })
    }

    pub(crate) fn transaction<T: 'static>(&self) -> Result<T, HandlerError> {
        let argument = self.0.lending(|lending| lending.argument.take()).flatten();
        let transaction = argument.and_then(|argument| argument.downcast().ok());
        let missing = || Error::Usage("this run has no transaction".to_owned());
        Ok(*transaction.ok_or_else(missing)?)
    }

    /// What a handler sent shares the fate of what it wrote.
    pub(crate) fn end_in_transaction(&self, has_succeeded: bool) {
        (self.0).lending(|lending| lending.has_succeeded = has_succeeded);
        if !has_succeeded {
            self.0.note(|effects| effects.produced = Default::default());
        }
    }

    /// Answers the request. A command that was merely sent has nobody to answer.
    pub(crate) fn respond<R: Reply>(&self, reply: &R) -> Result<(), HandlerError> {
        if self.envelope().response_address().is_none() {
            return Ok(());
        }
        let body = envelope::encode_body(reply, &self.shared().limits)
            .map_err(|cause| self.permanent(compose::unwritable(R::URN, cause)))?;
        let parcel = (self.answer(R::URN, &body)).map_err(|error| self.permanent(error))?;
        self.0
            .note(|effects| effects.produced.parcels.extend(parcel));
        self.0.lending(|lending| {
            let (urn, body) = (R::URN.to_owned(), String::from_utf8_lossy(&body).into());
            lending.reply = Some(ReplyBody { urn, body });
        });
        Ok(())
    }

    /// A reply in its envelope, if the message is a request.
    pub(crate) fn answer(&self, urn: &str, body: &[u8]) -> Result<Option<Parcel>, Error> {
        let Some(address) = self.envelope().response_address() else {
            return Ok(None);
        };
        let reply_to = self.0.incoming.reply_to.as_deref();
        let route = Route::to_address(address, reply_to, vec![urn.to_owned()]);
        let letter = (self.sender()).wrap(&route, body, &SendOptions::new(), Role::Answer)?;
        Ok(Some(Parcel::Message(self.0.incoming.correlate(letter))))
    }

    /// Drops what the handler sent, even if middleware goes on to swallow the error.
    pub(crate) fn fail(&self, failure: HandlerError) -> crate::BoxError {
        self.0.note(|effects| effects.produced = Default::default());
        match failure {
            HandlerError::Unreadable(error) => {
                self.0.note(|effects| effects.unreadable = true);
                error.into()
            }
            HandlerError::Failed { error, type_name } => {
                self.0.note(|effects| effects.error_type = Some(type_name));
                error
            }
        }
    }

    fn sender(&self) -> Sender<'_> {
        Sender {
            run: Some(&self.0),
            ..Sender::at(&self.0.hosted, self.envelope())
        }
    }

    async fn follow_up(&self, parcel: Parcel) -> Result<(), Error> {
        if self.0.handler.is_none() {
            return Box::pin(courier::deliver(self.shared(), parcel)).await;
        }
        self.0
            .note(|effects| effects.produced.parcels.push_back(parcel))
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
