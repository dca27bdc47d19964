//! Sending in a transaction that the user began.

use std::any::{TypeId, type_name};
use std::fmt;

use super::database::Database;
use super::parcel::Parcel;
use super::{Bus, Error, SendOptions, outbox, run};
use crate::outbox::{Enlisted, Entry, Outbox};
use crate::{BoxFuture, Command, Event, Message, Result, envelope};

/// Sends as a [`Bus`] does, but in a transaction: the messages leave once that has committed, and
/// never if it does not. `bus.within(&mut tx)` gives one, with `nimbus_sqlx::Transactional` in scope.
///
/// No call waits for the broker, so none can tell that a command has no consumer. Such a message
/// waits in the outbox, and shows in [`Bus::health`].
#[must_use = "it sends nothing by itself"]
pub struct Within<'a> {
    bus: &'a Bus,
    transaction: Box<dyn Adding + 'a>,
}

/// An [`Enlisted`] without its type.
trait Adding: Send {
    fn transaction_type(&self) -> (TypeId, &'static str);

    fn add<'a>(&'a mut self, entry: &'a Entry) -> BoxFuture<'a, Result<()>>;
}

impl<T: Enlisted> Adding for T {
    fn transaction_type(&self) -> (TypeId, &'static str) {
        type Of<T> = <<T as Enlisted>::Outbox as Outbox>::Transaction;
        (TypeId::of::<Of<T>>(), type_name::<Of<T>>())
    }

    fn add<'a>(&'a mut self, entry: &'a Entry) -> BoxFuture<'a, Result<()>> {
        Enlisted::add(self, entry)
    }
}

impl<'a> Within<'a> {
    /// For a crate that fills the [outbox's seam](crate::outbox).
    pub fn new(bus: &'a Bus, transaction: impl Enlisted + 'a) -> Self {
        let transaction = Box::new(transaction);
        Self { bus, transaction }
    }

    /// Sends a command once the transaction has committed.
    pub fn send<C: Command>(&mut self, command: C) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.dispatch(command, SendOptions::new()))
    }

    /// [`send`](Self::send), with options. A delay counts from this call.
    pub fn send_with<C: Command>(
        &mut self,
        command: C,
        options: SendOptions,
    ) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.dispatch(command, options))
    }

    /// Publishes an event once the transaction has committed.
    pub fn publish<E: Event>(&mut self, event: E) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.dispatch(event, SendOptions::new()))
    }

    /// [`publish`](Self::publish), with options. A delay counts from this call.
    pub fn publish_with<E: Event>(
        &mut self,
        event: E,
        options: SendOptions,
    ) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.dispatch(event, options))
    }

    /// Cancels a scheduled message once the transaction has committed, if it is still waiting then.
    pub fn cancel_scheduled(
        &mut self,
        message_id: impl ToString,
    ) -> BoxFuture<'_, Result<(), Error>> {
        let id = envelope::canonical_key(&message_id.to_string()).into_owned();
        Box::pin(async move {
            self.bus.shared().timers()?;
            self.add(Parcel::Cancel(id)).await
        })
    }

    // It works while the bus stops, and after: another relay sends what this one does not.
    async fn dispatch<M: Message>(&mut self, message: M, with: SendOptions) -> Result<(), Error> {
        let handler_of = run::current_endpoint();
        let parcel = (self.bus.any_sender(handler_of.as_ref())).parcel(&message, &with)?;
        self.add(parcel).await
    }

    async fn add(&mut self, parcel: Parcel) -> Result<(), Error> {
        let (database, entry) = (self.database()?, outbox::entry(&parcel)?);
        self.transaction.add(&entry).await.map_err(Error::Outbox)?;
        database.added.notify_one();
        Ok(())
    }

    fn database(&self) -> Result<&'a Database, Error> {
        let refuse = |why| Error::Usage(format!("cannot send within a transaction: {why}"));
        let database = self.bus.shared().database.as_deref().ok_or_else(|| {
            let why =
                "the bus has no outbox. Add `.outbox(Outbox::open(pool).await?)` to its builder";
            refuse(why.to_owned())
        })?;
        let (given, ours) = (
            self.transaction.transaction_type(),
            database.outbox.transaction_type(),
        );
        if given.0 != ours.0 {
            return Err(refuse(format!(
                "it is a `{}`, and the bus's outbox is for a `{}`",
                given.1, ours.1
            )));
        }
        Ok(database)
    }
}

impl fmt::Debug for Within<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Within").finish_non_exhaustive()
    }
}
