//! Queues that claim to outlive the process, and that note or refuse what is sent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use nimbus_core::BoxFuture;
use nimbus_core::topology::Topology;
use nimbus_core::transport::*;

#[derive(Clone, Default)]
pub struct Broker {
    queues: InMemory,
    pub refuses: Arc<AtomicBool>,
    sent: Arc<Mutex<Vec<Outgoing>>>,
}

type Answer<'a, T> = BoxFuture<'a, Result<T, TransportError>>;

impl Broker {
    /// How many messages went to an `_error` queue.
    pub fn set_aside(&self) -> usize {
        let sent = self.sent.lock().unwrap();
        let is_there = |each: &&Outgoing| matches!(each.destination, Destination::Error(_));
        sent.iter().filter(is_there).count()
    }
}

impl Transport for Broker {
    fn is_durable(&self) -> bool {
        true
    }

    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.receives_again = true;
        abilities
    }

    fn start<'a>(&'a self, topology: &'a Topology) -> Answer<'a, ()> {
        self.queues.start(topology)
    }

    fn address(&self, name: &str) -> String {
        self.queues.address(name)
    }

    fn send(&self, message: Outgoing) -> Answer<'_, ()> {
        if self.refuses.load(Ordering::SeqCst) {
            return Box::pin(async { Err(TransportError::Unavailable("it is away".into())) });
        }
        self.sent.lock().unwrap().push(message.clone());
        self.queues.send(message)
    }

    fn receive<'a>(&'a self, queue: &'a str, prefetch: u16) -> Answer<'a, Box<dyn Receiver>> {
        self.queues.receive(queue, prefetch)
    }

    fn receive_replies(&self) -> Answer<'_, ReplyQueue> {
        self.queues.receive_replies()
    }

    fn health(&self) -> Health {
        self.queues.health()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.queues.close()
    }
}
