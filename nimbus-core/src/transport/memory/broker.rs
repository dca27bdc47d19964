//! The queues and subscriptions behind [`InMemory`](super::InMemory).

use std::collections::VecDeque;
use std::task::Waker;

use bytes::Bytes;
use foldhash::HashMap;
use tokio::sync::oneshot;

use super::ADDRESS_PREFIX;
use crate::catalog::Kind;
use crate::topology::Topology;
use crate::transport::{Destination, Outgoing, Properties, TransportError};

type QueueIndex = usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ConsumerId {
    queue: QueueIndex,
    number: u64,
}

#[derive(Clone)]
pub(super) struct Stored {
    pub(super) sequence: u64,
    pub(super) bytes: Bytes,
    pub(super) properties: Properties,
}

/// A message that found a queue full, and the signal that the queue has room again.
pub(super) type Full = (Outgoing, oneshot::Receiver<()>);

pub(super) struct Broker {
    capacity: usize,
    queues: Vec<Queue>,
    by_name: HashMap<String, QueueIndex>,
    subscribers: HashMap<String, Vec<QueueIndex>>,
    /// The queue of each command, by topic.
    owners: HashMap<String, String>,
    last_number: u64,
    /// Reused by every send.
    targets: Vec<QueueIndex>,
}

#[derive(Default)]
struct Queue {
    name: String,
    /// Only its first consumer is served.
    keyed: bool,
    /// It ends with its consumer.
    temporary: bool,
    ready: VecDeque<Stored>,
    /// Ready and unacknowledged messages together.
    load: usize,
    consumers: Vec<Consumer>,
    senders_waiting: Vec<oneshot::Sender<()>>,
    /// The queues that its handlers have sent to.
    feeds: Vec<QueueIndex>,
}

struct Consumer {
    id: ConsumerId,
    waker: Option<Waker>,
    unacknowledged: HashMap<u64, Stored>,
}

impl Broker {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            queues: Vec::new(),
            by_name: HashMap::default(),
            subscribers: HashMap::default(),
            owners: HashMap::default(),
            last_number: 0,
            targets: Vec::new(),
        }
    }

    pub(super) fn declare(&mut self, topology: &Topology) -> Result<(), TransportError> {
        let claims = || {
            topology
                .queues
                .iter()
                .flat_map(|queue| queue.claims.iter().map(|topic| (topic, &queue.name)))
        };
        for (topic, name) in claims() {
            if let Some(owner) = self.owners.get(topic).filter(|&owner| owner != name) {
                let reason = format!(
                    "`{name}` cannot consume the command `{topic}`: `{owner}` already does"
                );
                return Err(TransportError::Refused(reason.into()));
            }
        }
        self.owners
            .extend(claims().map(|(topic, name)| (topic.clone(), name.clone())));
        for declared in &topology.queues {
            let index = self.queue(&declared.name);
            self.queues[index].keyed = declared.keyed;
            for topic in &declared.subscriptions {
                add_once(self.subscribers.entry(topic.clone()).or_default(), index);
            }
        }
        Ok(())
    }

    /// Queues a message, or gives it back if it must first wait for a queue that it has not yet
    /// `waited_for`.
    pub(super) fn offer(
        &mut self,
        message: Outgoing,
        waited_for: &mut Vec<QueueIndex>,
    ) -> Result<Option<Full>, TransportError> {
        self.route(&message.destination)?;
        let direct = self.targets.len();
        if let Some(endpoint) = &message.handler_of {
            if let (Destination::Topic(_), Some(&source)) =
                (&message.destination, self.by_name.get(&**endpoint))
            {
                self.targets
                    .iter()
                    .for_each(|&target| add_once(&mut self.queues[source].feeds, target));
            }
        } else if matches!(message.destination, Destination::Topic(_))
            && let Some(full) = self.full_queue_downstream(waited_for)
        {
            waited_for.push(full);
            let (signal, room) = oneshot::channel();
            let waiting = &mut self.queues[full].senders_waiting;
            if waiting.len() == waiting.capacity() {
                waiting.retain(|sender| !sender.is_closed());
            }
            waiting.push(signal);
            return Ok(Some((message, room)));
        }

        self.last_number += 1;
        let stored = Stored {
            sequence: self.last_number,
            bytes: message.bytes,
            properties: message.properties,
        };
        for (&target, copy) in self.targets.iter().zip(std::iter::repeat_n(stored, direct)) {
            let queue = &mut self.queues[target];
            queue.ready.push_back(copy);
            queue.load += 1;
            queue.wake_consumers();
        }
        Ok(None)
    }

    /// Sets `targets` to the queues that get a copy.
    fn route(&mut self, destination: &Destination) -> Result<(), TransportError> {
        self.targets.clear();
        let target = match destination {
            Destination::Topic(topic) => {
                for name in std::iter::once(&topic.name).chain(&topic.bases) {
                    for &queue in self.subscribers.get(name).into_iter().flatten() {
                        add_once(&mut self.targets, queue);
                    }
                }
                if self.targets.is_empty() && topic.kind == Kind::Command {
                    return Err(TransportError::Unrouted {
                        topic: topic.name.clone(),
                    });
                }
                None
            }
            Destination::Address { address, .. } => address
                .strip_prefix(ADDRESS_PREFIX)
                .and_then(|name| self.by_name.get(name).copied()),
            Destination::Error(endpoint) => Some(self.queue(&format!("{endpoint}_error"))),
            Destination::Skipped(endpoint) => Some(self.queue(&format!("{endpoint}_skipped"))),
        };
        self.targets.extend(target);
        Ok(())
    }

    /// Extends `targets` by every queue that they feed, and finds a full one among them.
    fn full_queue_downstream(&mut self, except: &[QueueIndex]) -> Option<QueueIndex> {
        let mut next = 0;
        while let Some(&index) = self.targets.get(next) {
            let queue = &self.queues[index];
            if queue.load >= self.capacity && !except.contains(&index) {
                return Some(index);
            }
            queue
                .feeds
                .iter()
                .for_each(|&fed| add_once(&mut self.targets, fed));
            next += 1;
        }
        None
    }

    pub(super) fn add_consumer(&mut self, name: &str, temporary: bool) -> ConsumerId {
        self.last_number += 1;
        let id = ConsumerId {
            queue: self.queue(name),
            number: self.last_number,
        };
        let queue = &mut self.queues[id.queue];
        queue.temporary = temporary;
        queue.consumers.push(Consumer {
            id,
            waker: None,
            unacknowledged: HashMap::default(),
        });
        id
    }

    /// Puts what the consumer has not acknowledged back where it was.
    pub(super) fn remove_consumer(&mut self, id: ConsumerId) {
        let queue = &mut self.queues[id.queue];
        for consumer in queue.consumers.extract_if(.., |consumer| consumer.id == id) {
            queue.ready.extend(consumer.unacknowledged.into_values());
        }
        queue
            .ready
            .make_contiguous()
            .sort_by_key(|stored| stored.sequence);
        queue.wake_consumers();
        if queue.temporary {
            self.by_name.remove(&std::mem::take(queue).name);
        }
    }

    pub(super) fn take(&mut self, id: ConsumerId, waker: &Waker) -> Option<Stored> {
        let queue = &mut self.queues[id.queue];
        let position = queue
            .consumers
            .iter()
            .position(|consumer| consumer.id == id)?;
        let consumer = &mut queue.consumers[position];
        let stands_by = queue.keyed && position > 0;
        let Some(stored) = queue.ready.pop_front_if(|_| !stands_by) else {
            consumer.waker = Some(waker.clone());
            return None;
        };
        consumer
            .unacknowledged
            .insert(stored.sequence, stored.clone());
        Some(stored)
    }

    pub(super) fn acknowledge(&mut self, id: ConsumerId, sequence: u64) -> Option<Stored> {
        let queue = &mut self.queues[id.queue];
        let consumer = queue
            .consumers
            .iter_mut()
            .find(|consumer| consumer.id == id)?;
        let stored = consumer.unacknowledged.remove(&sequence)?;
        queue.load -= 1;
        if queue.load < self.capacity {
            queue.senders_waiting.clear();
        }
        Some(stored)
    }

    pub(super) fn ready_count(&self, id: ConsumerId) -> usize {
        self.queues[id.queue].ready.len()
    }

    /// Has every sender and consumer look whether its connection is still open.
    pub(super) fn wake_everyone(&mut self) {
        for queue in &mut self.queues {
            queue.senders_waiting.clear();
            queue.wake_consumers();
        }
    }

    fn queue(&mut self, name: &str) -> QueueIndex {
        *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.queues.push(Queue {
                name: name.to_owned(),
                ..Queue::default()
            });
            self.queues.len() - 1
        })
    }
}

impl Queue {
    fn wake_consumers(&mut self) {
        self.consumers
            .iter_mut()
            .filter_map(|consumer| consumer.waker.take())
            .for_each(Waker::wake);
    }
}

fn add_once(queues: &mut Vec<QueueIndex>, queue: QueueIndex) {
    if !queues.contains(&queue) {
        queues.push(queue);
    }
}
