//! One receiving link, for as long as it lasts.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use fe2o3_amqp::link::RecvError;
use fe2o3_amqp::link::delivery::DeliveryInfo;
use fe2o3_amqp::types::definitions::{Error, ErrorCondition};
use fe2o3_amqp::types::messaging::annotations::OwnedKey;
use fe2o3_amqp::types::messaging::{Body, Message};
use fe2o3_amqp::types::primitives::Value;
use fe2o3_amqp::{Delivery as Transfer, Receiver};
use nimbus_core::transport::{Delivery, Intake, Receipt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, sleep_until, timeout};

use super::locks::{Lock, Renewer};
use crate::amqp::{Connection, Link};
use crate::failure::{Cause, Result};
use crate::{message, names};

/// How often the locks are looked over.
const TICK: Duration = Duration::from_millis(250);
/// How long a closing link waits for what is on its way, which would otherwise stay locked.
const STRAGGLERS: Duration = Duration::from_millis(100);
/// Microsoft's SDKs close a link only once its settlements are confirmed. The AMQP library does
/// not show that, so a closing link allows them this long.
const SETTLING: Duration = Duration::from_millis(250);
/// The number of lost locks at which a message is taken to kill its process.
const SUSPECT_AT: u32 = 20;
/// The largest message of the Standard tier.
const STANDARD_SIZE: usize = 256 * 1024;
/// .NET's ticks, of 100 nanoseconds, at the start of 1970.
const TICKS_AT_1970: i64 = 621_355_968_000_000_000;

pub(crate) type Outlet = mpsc::UnboundedSender<Delivery>;

pub(crate) struct Reading {
    link: Link<Receiver>,
    held: Held,
    intake: Intake,
    /// The size that the next body is taken to have. Credit cannot be taken back, so this is never
    /// less than Standard allows, and on Premium the largest of late.
    expected_size: usize,
    /// When Service Bus will have carried out the latest completion or release.
    settled_by: Instant,
    acknowledged: mpsc::UnboundedReceiver<u64>,
    acknowledge: mpsc::UnboundedSender<u64>,
    renewer: Arc<Renewer>,
    /// Renewals, and deliveries that wait a moment.
    chores: JoinSet<()>,
    arrived: u64,
}

/// The locks that a link has. They all go with it.
#[derive(Default)]
struct Held {
    session: Option<Arc<Lock>>,
    messages: BTreeMap<u64, Locked>,
    /// Of their bodies.
    bytes: usize,
}

struct Locked {
    info: DeliveryInfo,
    sequence_number: Option<i64>,
    size: usize,
    /// Its own, or its session's.
    lock: Arc<Lock>,
}

#[derive(Debug)]
struct LockReceipt {
    number: u64,
    lock: Arc<Lock>,
    acknowledge: mpsc::UnboundedSender<u64>,
    /// Closes at the moment that the bus drops the receiver.
    outlet: mpsc::WeakUnboundedSender<Delivery>,
}

impl Receipt for LockReceipt {
    fn acknowledge(self: Box<Self>) {
        if !self.is_stale() {
            let _ = self.acknowledge.send(self.number);
        }
    }

    fn is_stale(&self) -> bool {
        self.lock.is_lost() || self.outlet.upgrade().is_none_or(|it| it.is_closed())
    }
}

impl Held {
    fn remove(&mut self, number: u64) -> Option<DeliveryInfo> {
        let message = self.messages.remove(&number)?;
        self.bytes -= message.size;
        Some(message.info)
    }

    fn locks(&self) -> impl Iterator<Item = &Arc<Lock>> {
        self.session
            .iter()
            .chain(self.messages.values().map(|it| &it.lock))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.locks().for_each(|lock| lock.lose());
    }
}

impl Reading {
    pub(crate) async fn open(
        connection: &Arc<Connection>,
        path: &str,
        in_session: bool,
        intake: Intake,
    ) -> Result<Self> {
        let asked = Instant::now();
        let link = connection
            .receiver(path, in_session.then_some(names::SESSION))
            .await?;
        let renewer = Arc::new(Renewer::new(connection, path, link.end.name()));
        let ticks = link.end.properties(|properties| {
            message::integer(properties.as_ref()?.get("com.microsoft:locked-until-utc")?)
        });
        let ends = ticks.map(|ticks| ticks.saturating_sub(TICKS_AT_1970) / 10_000);
        let mut held = Held::default();
        held.session = in_session.then(|| Lock::of_session(renewer.term(asked, ends)));
        let (acknowledge, acknowledged) = mpsc::unbounded_channel();
        let mut reading = Self {
            link,
            held,
            intake,
            expected_size: STANDARD_SIZE,
            settled_by: Instant::now(),
            acknowledged,
            acknowledge,
            renewer,
            chores: JoinSet::new(),
            arrived: 0,
        };
        reading.grant_credit().await?;
        Ok(reading)
    }

    /// Hands out messages and keeps their locks until `stop` resolves, or the link is lost.
    pub(crate) async fn until<T>(
        mut self,
        outlet: &Outlet,
        stop: impl Future<Output = T>,
    ) -> Result<T> {
        let connection = Arc::clone(&self.renewer.connection);
        let outcome = tokio::select! {
            outcome = self.read(outlet, stop) => outcome,
            failure = connection.lost() => return Err(failure),
        };
        let _ = timeout(Duration::from_secs(5), self.give_back()).await;
        outcome
    }

    async fn read<T>(&mut self, outlet: &Outlet, stop: impl Future<Output = T>) -> Result<T> {
        let (mut stop, mut ticks) = (pin!(stop), tokio::time::interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                value = &mut stop => return Ok(value),
                _ = ticks.tick() => self.look_over_locks().await?,
                Some(number) = self.acknowledged.recv() => self.complete(Some(number)).await?,
                Some(_) = self.chores.join_next() => {}
                arrival = self.link.end.recv() => self.take(arrival, outlet).await?,
            }
            self.grant_credit().await?;
        }
    }

    async fn grant_credit(&mut self) -> Result<()> {
        let Held {
            messages, bytes, ..
        } = &self.held;
        let fitting = self.intake.bytes.saturating_sub(*bytes) / self.expected_size;
        let room = usize::from(self.intake.prefetch).saturating_sub(messages.len());
        let room = room.min(fitting.max(messages.is_empty().into())) as u32;
        let credit = self.link.end.credit();
        if room > credit && credit <= room / 2 {
            self.link.end.set_credit(room).await?;
        }
        Ok(())
    }

    /// Completes that message, and every other that has been acknowledged.
    async fn complete(&mut self, first: Option<u64>) -> Result<()> {
        let others = std::iter::from_fn(|| self.acknowledged.try_recv().ok());
        let numbers = first.into_iter().chain(others);
        let done = Vec::from_iter(numbers.filter_map(|it| self.held.remove(it)));
        for info in done {
            self.link.end.accept(info).await?;
            self.settled_by = Instant::now() + SETTLING;
        }
        Ok(())
    }

    async fn look_over_locks(&mut self) -> Result<()> {
        if self.held.session.as_ref().is_some_and(|it| it.is_lost()) {
            return Err(Cause::LockLost.because("the session's lock ran out"));
        }
        let lost = self
            .held
            .messages
            .iter()
            .filter(|(_, it)| it.lock.is_lost());
        for number in Vec::from_iter(lost.map(|(&number, _)| number)) {
            if let Some(info) = self.held.remove(number) {
                self.link.end.release(info).await?;
            }
        }
        for lock in self.held.locks().filter(|lock| lock.begin_renewal()) {
            self.chores
                .spawn(Arc::clone(&self.renewer).renew(Arc::clone(lock)));
        }
        Ok(())
    }

    async fn take(
        &mut self,
        arrival: Result<Transfer<Body<Value>>, RecvError>,
        outlet: &Outlet,
    ) -> Result<()> {
        let (info, message) = match arrival {
            Err(RecvError::MessageDecode(undecodable)) => {
                tracing::error!(error = %undecodable.source, "a message that is not valid AMQP goes to the dead-letter queue");
                let condition = ErrorCondition::Custom("com.microsoft:dead-letter".into());
                let why = Error::new(condition, undecodable.source.to_string(), None);
                return Ok(self.link.end.reject(undecodable.info, why).await?);
            }
            arrival => arrival?.into_parts(),
        };
        let sequence_number = annotation(&message, "x-opt-sequence-number");
        let lock = self.held.session.clone().unwrap_or_else(|| {
            let ends = annotation(&message, "x-opt-locked-until");
            Lock::of_message(info.delivery_tag(), self.renewer.term(Instant::now(), ends))
        });
        let lost_locks = match (&self.held.session, &message.header) {
            (None, Some(header)) => header.delivery_count,
            _ => 0,
        };
        if lost_locks > 0 && sequence_number.is_some() {
            let earlier = self
                .held
                .messages
                .values()
                .filter(|it| it.sequence_number == sequence_number);
            earlier.for_each(|it| it.lock.lose());
        }
        self.arrived += 1;
        let receipt = LockReceipt {
            number: self.arrived,
            lock: Arc::clone(&lock),
            acknowledge: self.acknowledge.clone(),
            outlet: outlet.downgrade(),
        };
        let (bytes, properties) = message::read(message);
        let size = bytes.len();
        let fading = self.expected_size - self.expected_size / 16;
        self.expected_size = size.max(fading).max(STANDARD_SIZE);
        self.held.bytes += size;
        self.held.messages.insert(
            self.arrived,
            Locked {
                info,
                sequence_number,
                size,
                lock,
            },
        );

        // A crash raises the count of all that was prefetched. At 2 the bus runs a message alone,
        // so in a new order each time, the innocent get away long before they are suspected.
        let mut delivery = Delivery::new(bytes, properties, Box::new(receipt));
        delivery.interruptions = if lost_locks < SUSPECT_AT {
            lost_locks.min(2)
        } else {
            lost_locks
        };
        if lost_locks < 2 {
            let _ = outlet.send(delivery);
        } else {
            let outlet = outlet.clone();
            self.chores.spawn(async move {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(..1000))).await;
                let _ = outlet.send(delivery);
            });
        }
        Ok(())
    }

    /// Closing the link frees a session, but messages with locks of their own have to be released.
    async fn give_back(mut self) -> Result<()> {
        self.held.locks().for_each(|lock| lock.lose());
        self.complete(None).await?;
        if self.held.session.is_none() {
            let mut unfinished =
                Vec::from_iter(self.held.messages.values().map(|it| it.info.clone()));
            while self.link.end.credit() > 0
                && let Ok(Ok(late)) = timeout(STRAGGLERS, self.link.end.recv::<Body<Value>>()).await
            {
                unfinished.push(late.into());
            }
            // Or they would come straight back.
            self.link.end.set_credit(0).await?;
            for info in unfinished {
                self.link.end.release(info).await?;
                self.settled_by = Instant::now() + SETTLING;
            }
        }
        sleep_until(self.settled_by).await;
        Ok(self.link.end.close().await?)
    }
}

fn annotation<T>(message: &Message<T>, name: &str) -> Option<i64> {
    message::integer(
        message
            .message_annotations
            .as_ref()?
            .get(&OwnedKey::from(name))?,
    )
}
