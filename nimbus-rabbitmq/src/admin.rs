//! Declarations, on a channel that is opened again whenever a refusal closes it.

use std::sync::Arc;
use std::time::Duration;

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Consumer, ExchangeKind};

use crate::connection::Connection;
use crate::failure::{Backoff, Failure, NOT_FOUND, PRECONDITION_FAILED, RESOURCE_LOCKED, within};
use crate::mismatch::{Mismatch, Value};
use crate::names;
use crate::on_demand::release;

/// The argument that carries a marker's value. The broker compares it on every declaration.
pub(crate) const MARKER_ARGUMENT: &str = "alternate-exchange";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Binding {
    pub(crate) source: String,
    pub(crate) destination: String,
    pub(crate) to_queue: bool,
    /// Empty in ours. A fanout exchange ignores it, but unbinding needs it.
    pub(crate) key: String,
}

impl Binding {
    pub(crate) fn to_exchange(source: &str, destination: &str) -> Self {
        Self {
            source: source.to_owned(),
            destination: destination.to_owned(),
            to_queue: false,
            key: String::new(),
        }
    }

    pub(crate) fn to_queue(source: &str, destination: &str) -> Self {
        Self {
            to_queue: true,
            ..Self::to_exchange(source, destination)
        }
    }

    /// In the order that AMQP takes them.
    fn names(&self) -> Result<(ShortString, ShortString, ShortString), Failure> {
        Ok((
            short(&self.destination)?,
            short(&self.source)?,
            short(&self.key)?,
        ))
    }
}

/// What a marker holds, compared with an expected value.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Marker {
    Absent,
    Expected,
    /// `None` if the broker's answer was too short to tell.
    Other(Option<String>),
}

/// What a declaration says about a queue.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    /// Without those that a consumer holds.
    pub(crate) messages: u32,
    pub(crate) consumers: u32,
}

pub(crate) struct Admin {
    connection: Arc<Connection>,
    channel: Option<Channel>,
    /// Takes over once `connection` has no channel left, as after looking for a large topology.
    overflow: Option<Arc<Connection>>,
    /// The lock's name and the channel that took it, kept so that it can be released.
    locking: Option<(String, Option<Channel>)>,
    /// lapin cancels a consumer that is dropped.
    consumer: Option<Consumer>,
}

impl Admin {
    pub(crate) fn new(connection: &Arc<Connection>) -> Self {
        Self {
            connection: Arc::clone(connection),
            channel: None,
            overflow: None,
            locking: None,
            consumer: None,
        }
    }

    async fn open_channel(&mut self) -> Result<Channel, Failure> {
        if let Some(channel) = self
            .overflow
            .as_ref()
            .unwrap_or(&self.connection)
            .try_channel()
            .await?
        {
            return Ok(channel);
        }
        release(self.overflow.take()).await;
        let another = Arc::new(self.connection.another("declaring").await?);
        self.overflow.insert(another).channel().await
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.connection.timeout()
    }

    /// Closes what it opened. Dropping it ends that less politely.
    pub(crate) async fn close(mut self) {
        release(self.overflow.take()).await;
    }

    async fn call<T, F>(&mut self, operation: impl FnOnce(Channel) -> F) -> Result<T, Failure>
    where
        F: Future<Output = lapin::Result<T>>,
    {
        // With the connection the lock is gone, so nothing more may be done under it.
        if !self.connection.is_alive() {
            return Err(Failure::silent("the connection was lost"));
        }
        let channel = match self.channel.take() {
            Some(channel) => channel,
            None => self.open_channel().await?,
        };
        let answer = within(self.connection.timeout(), operation(channel.clone())).await?;
        self.channel = Some(channel);
        Ok(answer)
    }

    async fn exchange(
        &mut self,
        name: &str,
        options: ExchangeDeclareOptions,
        arguments: FieldTable,
    ) -> Result<(), Failure> {
        let name = short(name)?;
        self.call(|on| async move {
            on.exchange_declare(name, ExchangeKind::Fanout, options, arguments)
                .await
        })
        .await
    }

    pub(crate) async fn has_exchange(&mut self, name: &str) -> Result<bool, Failure> {
        let options = ExchangeDeclareOptions {
            passive: true,
            ..Default::default()
        };
        Ok(found(self.exchange(name, options, FieldTable::default()).await)?.is_some())
    }

    pub(crate) async fn declare_exchange(&mut self, name: &str) -> Result<(), Failure> {
        let options = ExchangeDeclareOptions {
            durable: true,
            ..Default::default()
        };
        self.exchange(name, options, FieldTable::default()).await
    }

    /// What MassTransit declares, and so expects, for an address with `?temporary=true`.
    pub(crate) async fn declare_temporary_exchange(&mut self, name: &str) -> Result<(), Failure> {
        let options = ExchangeDeclareOptions {
            auto_delete: true,
            ..Default::default()
        };
        self.exchange(name, options, FieldTable::default()).await
    }

    pub(crate) async fn delete_exchange(&mut self, name: &str) -> Result<(), Failure> {
        let name = short(name)?;
        self.call(|on| async move { on.exchange_delete(name, Default::default()).await })
            .await
    }

    /// Creates the marker unless it exists. Of several that race, the broker lets one win.
    pub(crate) async fn mark(&mut self, name: &str, value: &str) -> Result<Marker, Failure> {
        let options = ExchangeDeclareOptions {
            durable: true,
            internal: true,
            ..Default::default()
        };
        let arguments = table([(MARKER_ARGUMENT, text(value))]);
        let Err(failure) = self.exchange(name, options, arguments).await else {
            return Ok(Marker::Expected);
        };
        match Mismatch::of(&failure).filter(|differs| differs.argument == MARKER_ARGUMENT) {
            Some(Mismatch {
                current: Value::Set(value),
                ..
            }) => Ok(Marker::Other(Some(value))),
            Some(_) => Ok(Marker::Other(None)),
            None => Err(failure),
        }
    }

    /// Reads a marker without creating it. AMQP shows arguments only in a refusal.
    pub(crate) async fn marker(&mut self, name: &str, expected: &str) -> Result<Marker, Failure> {
        if !self.has_exchange(name).await? {
            return Ok(Marker::Absent);
        }
        match self.mark(name, expected).await? {
            // A shorter question leaves more room for the answer.
            Marker::Other(None) => match self.mark(name, "").await? {
                Marker::Other(value) => Ok(Marker::Other(value)),
                _ => Ok(Marker::Other(None)),
            },
            marker => Ok(marker),
        }
    }

    async fn queue(
        &mut self,
        name: &str,
        options: QueueDeclareOptions,
        arguments: FieldTable,
    ) -> Result<Load, Failure> {
        let queue = short(name)?;
        let queue =
            self.call(|on| async move { on.queue_declare(queue, options, arguments).await });
        let queue = queue.await.map_err(|failure| match failure.code {
            None if self.connection.is_alive() => Failure::silent(format!(
                "{failure} about the queue `{name}`, whose node may be down"
            )),
            _ => failure,
        })?;
        Ok(Load {
            messages: queue.message_count(),
            consumers: queue.consumer_count(),
        })
    }

    /// RabbitMQ 4.2 takes a minute to say that a queue's node is down. This waits for a part of
    /// the timeout, and is for callers that can do without the queue.
    async fn queue_unless_down(
        &mut self,
        name: &str,
        options: QueueDeclareOptions,
        arguments: FieldTable,
    ) -> Result<Load, Failure> {
        let limit = self.timeout() / 6;
        let answer = tokio::time::timeout(limit, self.queue(name, options, arguments)).await;
        answer.unwrap_or_else(|_| {
            Err(Failure {
                code: Some(NOT_FOUND),
                text: format!(
                    "no answer within {limit:?} about the queue `{name}`, whose node may be down"
                ),
            })
        })
    }

    /// `None` if there is no such queue.
    pub(crate) async fn load(&mut self, name: &str) -> Result<Option<Load>, Failure> {
        let options = QueueDeclareOptions {
            passive: true,
            ..Default::default()
        };
        found(
            self.queue_unless_down(name, options, FieldTable::default())
                .await,
        )
    }

    /// Declares a durable queue, and says how many messages wait in it.
    pub(crate) async fn declare_queue(
        &mut self,
        name: &str,
        arguments: FieldTable,
    ) -> Result<u32, Failure> {
        self.queue(
            name,
            QueueDeclareOptions {
                durable: true,
                ..Default::default()
            },
            arguments,
        )
        .await
        .map(|load| load.messages)
    }

    /// Declares a queue that outlives a lost connection, and goes once unused for `lease`.
    pub(crate) async fn lease_queue(
        &mut self,
        name: &str,
        lease: Duration,
    ) -> Result<u32, Failure> {
        let lease = AMQPValue::LongInt(lease.as_millis().try_into().unwrap_or(i32::MAX));
        let options = QueueDeclareOptions {
            durable: true,
            ..Default::default()
        };
        let arguments = table([("x-queue-type", text("classic")), ("x-expires", lease)]);
        Ok(self
            .queue_unless_down(name, options, arguments)
            .await?
            .messages)
    }

    pub(crate) async fn delete_queue(&mut self, name: &str) -> Result<(), Failure> {
        let name = short(name)?;
        self.call(|on| async move { on.queue_delete(name, Default::default()).await.map(drop) })
            .await
    }

    /// Counts as a consumer of an empty queue, until this is dropped.
    pub(crate) async fn listen(&mut self, queue: &str) -> Result<(), Failure> {
        let queue = short(queue)?;
        let consumer = self.call(|on| async move {
            on.basic_consume(queue, "".into(), Default::default(), Default::default())
                .await
        });
        self.consumer = Some(consumer.await?);
        Ok(())
    }

    /// Puts one message into a queue, and says whether the queue took it.
    pub(crate) async fn enqueue(
        &mut self,
        queue: &str,
        body: &[u8],
        properties: BasicProperties,
    ) -> Result<bool, Failure> {
        let queue = short(queue)?;
        self.call(|on| async move {
            on.confirm_select(Default::default()).await?;
            let written = on.basic_publish("".into(), queue, Default::default(), body, properties);
            Ok(written.await?.await?.is_ack())
        })
        .await
    }

    pub(crate) async fn bind(&mut self, binding: &Binding) -> Result<(), Failure> {
        let (to, from, key) = binding.names()?;
        self.call(|on| async move {
            if binding.to_queue {
                on.queue_bind(to, from, key, Default::default(), Default::default())
                    .await
            } else {
                on.exchange_bind(to, from, key, Default::default(), Default::default())
                    .await
            }
        })
        .await
    }

    /// Removes the binding if there is one.
    pub(crate) async fn unbind(&mut self, binding: &Binding) -> Result<(), Failure> {
        let (to, from, key) = binding.names()?;
        let unbound = self.call(|on| async move {
            if binding.to_queue {
                on.queue_unbind(to, from, key, Default::default()).await
            } else {
                on.exchange_unbind(to, from, key, Default::default(), Default::default())
                    .await
            }
        });
        found(unbound.await).map(drop)
    }

    /// Takes the virtual host's provisioning lock, which the end of the connection releases too.
    ///
    /// A lock whose node has died stays until that node is back, so everybody takes the next.
    pub(crate) async fn lock(&mut self) -> Result<(), Failure> {
        let options = QueueDeclareOptions {
            exclusive: true,
            ..Default::default()
        };
        let started = tokio::time::Instant::now();
        let mut backoff = Backoff::up_to(Duration::from_millis(500));
        let mut passed = 0;
        let name = loop {
            let name = names::lock(passed);
            let mut answer = self
                .queue(&name, options, FieldTable::default())
                .await
                .map(drop);
            if answer
                .as_ref()
                .is_err_and(|failure| failure.is(RESOURCE_LOCKED))
            {
                // Only a look at it tells a held lock from a dead one.
                answer = self.load(&name).await.and(answer);
            }
            match answer {
                Ok(()) => break name,
                Err(failure) if failure.is_queue_down() => passed += 1,
                Err(failure) if failure.is(RESOURCE_LOCKED) => backoff.pause().await,
                Err(failure) => return Err(failure),
            }
            if started.elapsed() > self.timeout() {
                return Err(Failure::silent(format!(
                    "another connection has held the queue `{name}` for {:?}, to change the topology",
                    self.timeout()
                )));
            }
        };
        // From here on, the connection that holds the lock is the one to stay with.
        if let Some(overflow) = self.overflow.take() {
            self.connection = overflow;
        }
        self.locking = Some((name, self.channel.take()));
        Ok(())
    }

    pub(crate) async fn unlock(&mut self) {
        let Some((name, channel)) = self.locking.take() else {
            return;
        };
        self.channel = channel;
        if self.delete_queue(&name).await.is_err() {
            self.connection.cut();
        }
    }
}

pub(crate) fn table<'a>(entries: impl IntoIterator<Item = (&'a str, AMQPValue)>) -> FieldTable {
    let mut table = FieldTable::default();
    for (name, value) in entries {
        table.insert(ShortString::truncated(name), value);
    }
    table
}

pub(crate) fn text(value: &str) -> AMQPValue {
    AMQPValue::LongString(value.into())
}

/// lapin's own conversion panics on a long name.
pub(crate) fn short(name: &str) -> Result<ShortString, Failure> {
    ShortString::try_new(name).map_err(|_| Failure {
        code: Some(PRECONDITION_FAILED),
        text: format!("the name `{name}` is longer than 255 bytes"),
    })
}

fn found<T>(answer: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match answer {
        Err(failure) if failure.is_absence() => Ok(None),
        answer => answer.map(Some),
    }
}
