//! Sending. Each lane is a task with one channel, which publishes its messages in order.

mod answers;
mod backlog;
mod confirms;
mod lane;
mod target;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use nimbus_core::transport::{Destination, Health, Outgoing, TransportError};
use tokio::sync::{mpsc, oneshot};

use crate::address::DIRECT_REPLY_TO;
use crate::admin::{Admin, Binding};
use crate::failure::{refused, unavailable};
use crate::link::Shared;
use crate::{lock, names};
use lane::Line;
use target::Target;

/// Some peers use a new reply address for every request, and channels are limited.
const MOST_REPLY_LANES: usize = 256;

/// Jobs are boxed, since each is moved through three queues.
type Lane = mpsc::UnboundedSender<Box<Job>>;

struct Job {
    message: Outgoing,
    target: Target,
    /// How often the broker has rejected this very message.
    strikes: u8,
    done: oneshot::Sender<Result<(), TransportError>>,
}

impl Job {
    fn finish(self, outcome: Result<(), TransportError>) {
        // The caller may have given up.
        let _ = self.done.send(outcome);
    }
}

pub(crate) struct Publisher {
    shared: Arc<Shared>,
    main: Lane,
    /// A publish to a missing exchange closes its channel, so each reply address has its own.
    replies: Mutex<HashMap<String, (Lane, Instant)>>,
}

impl Publisher {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        Self {
            shared: Arc::clone(shared),
            main: lane::spawn(shared, Line::Main),
            replies: Mutex::default(),
        }
    }

    pub(crate) async fn send(&self, message: Outgoing) -> Result<(), TransportError> {
        let target = match &message.destination {
            Destination::Topic(topic) => Target::Topic(Arc::clone(topic)),
            Destination::Error(endpoint) => Target::Aside(names::error(endpoint)),
            Destination::Skipped(endpoint) => Target::Aside(names::skipped(endpoint)),
            Destination::Address { address, reply_to } => {
                let (address, reply_to) = (address.clone(), reply_to.clone());
                return self.answer(message, &address, reply_to.as_deref()).await;
            }
            other => return Err(refused(format!("RabbitMQ cannot send to {other:?}"))),
        };
        self.submit(message, target).await
    }

    /// Adds a message to the end of an endpoint's own queue.
    pub(crate) async fn requeue(
        &self,
        queue: &str,
        message: Outgoing,
    ) -> Result<(), TransportError> {
        self.submit(message, Target::Aside(queue.to_owned())).await
    }

    /// Adds an empty message to a queue.
    pub(crate) async fn tally(&self, queue: &str) -> Result<(), TransportError> {
        let address = Destination::Address {
            address: String::new(),
            reply_to: None,
        };
        let message = Outgoing::new(address, Default::default());
        match self
            .submit(message.clone(), Target::Queue(queue.to_owned()))
            .await
        {
            // A user who may not write to the default exchange, and so to every queue.
            Err(TransportError::Refused(_)) => {}
            sent => return sent,
        }
        let link = self.shared.link().await.ok_or(TransportError::Closed)?;
        let mut admin = Admin::new(&link.consuming);
        // It goes with the queue.
        admin.declare_temporary_exchange(queue).await?;
        admin.bind(&Binding::to_queue(queue, queue)).await?;
        self.submit(message, Target::Exchange(queue.to_owned()))
            .await
    }

    async fn submit(&self, message: Outgoing, target: Target) -> Result<(), TransportError> {
        if self.shared.is_closed() {
            return Err(TransportError::Closed);
        }
        let reply_lane = match &target {
            Target::Topic(_) | Target::Aside(_) => None,
            Target::Exchange(name) => Some(self.reply_lane(name, Line::Replies)),
            _ if target.is_direct_reply() => {
                Some(self.reply_lane(DIRECT_REPLY_TO, Line::DirectReplies))
            }
            Target::Queue(_) => Some(self.reply_lane("", Line::Main)),
        };
        let topic = match &target {
            Target::Topic(topic) => Some(Arc::clone(topic)),
            _ => None,
        };
        let (done, outcome) = oneshot::channel();
        let lane = reply_lane.as_ref().unwrap_or(&self.main);
        lane.send(Box::new(Job {
            message,
            target,
            strikes: 0,
            done,
        }))
        .map_err(|_| TransportError::Closed)?;
        let outcome = match tokio::time::timeout(self.shared.settings.timeout, outcome).await {
            Ok(outcome) => outcome.unwrap_or(Err(TransportError::Closed)),
            Err(_) => Err(self.timed_out()),
        };
        if let Some(topic) = topic {
            self.shared.rejections.note(&topic.name, &outcome);
        }
        outcome
    }

    fn reply_lane(&self, exchange: &str, line: Line) -> Lane {
        let mut lanes = lock(&self.replies);
        if let Some((lane, used)) = lanes.get_mut(exchange) {
            *used = Instant::now();
            return lane.clone();
        }
        if lanes.len() >= MOST_REPLY_LANES {
            // The lane still finishes what it has.
            let oldest = lanes.values().map(|&(_, used)| used).min();
            lanes.retain(|_, (_, used)| Some(*used) != oldest);
        }
        let lane = lane::spawn(&self.shared, line);
        lanes.insert(exchange.to_owned(), (lane.clone(), Instant::now()));
        lane
    }

    fn timed_out(&self) -> TransportError {
        let why = match self.shared.link_health() {
            Health::Degraded(why) => why,
            _ => format!("{} does not answer", self.shared.broker),
        };
        let limit = self.shared.settings.timeout;
        unavailable(format!(
            "the message was not confirmed within {limit:?}, and may still arrive: {why}"
        ))
    }
}
