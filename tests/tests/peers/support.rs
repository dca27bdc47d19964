use std::sync::{Arc, Mutex};

use nimbus_core::topology::Topology;
use nimbus_core::transport::{
    Destination, Health, InMemory, Outgoing, Receiver, Transport, TransportError,
};
use nimbus_core::{BoxFuture, Envelope};
use serde_json::Value;

/// A message as a broker carried it.
#[derive(Clone)]
pub struct Captured {
    pub body: Value,
    pub headers: Vec<(String, String)>,
}

impl Captured {
    /// One of the messages in a file under `wire/live`.
    pub fn live(name: &str, position: usize) -> Self {
        let path = format!("{}/wire/live/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let all: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let headers = all[position]["headers"].as_object().unwrap().iter();
        Self {
            body: all[position]["body"].clone(),
            headers: headers
                .map(|(name, value)| (name.clone(), text(value)))
                .collect(),
        }
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

type Answer = dyn Fn(&Envelope) -> Captured + Send + Sync;

/// A broker in memory, with a foreign service behind every topic that no Rust endpoint consumes.
#[derive(Clone, Default)]
pub struct Broker {
    queues: InMemory,
    sent: Arc<Mutex<Vec<Outgoing>>>,
    answer: Option<Arc<Answer>>,
}

impl Broker {
    pub fn answering(answer: impl Fn(&Envelope) -> Captured + Send + Sync + 'static) -> Self {
        Self {
            answer: Some(Arc::new(answer)),
            ..Self::default()
        }
    }

    /// What the bus has sent since the last call.
    pub fn take_sent(&self) -> Vec<(Envelope, Outgoing)> {
        let sent = std::mem::take(&mut *self.sent.lock().unwrap());
        let read = |each: Outgoing| (Envelope::from_slice(&each.bytes).unwrap(), each);
        sent.into_iter().map(read).collect()
    }

    pub async fn deliver(&self, address: &str, message: Captured) {
        let destination = Destination::Address {
            address: address.to_owned(),
            reply_to: None,
        };
        let mut outgoing = Outgoing::new(destination, message.body.to_string().into());
        outgoing.properties.headers = message.headers;
        self.queues.send(outgoing).await.unwrap();
    }
}

impl Transport for Broker {
    fn send(&self, message: Outgoing) -> BoxFuture<'_, Result<(), TransportError>> {
        Box::pin(async move {
            self.sent.lock().unwrap().push(message.clone());
            match self.queues.send(message.clone()).await {
                Err(TransportError::Unrouted { .. }) => {}
                other => return other,
            }
            let request = Envelope::from_slice(&message.bytes).unwrap();
            if let (Some(answer), Some(address)) = (&self.answer, request.response_address()) {
                self.deliver(address, answer(&request)).await;
            }
            Ok(())
        })
    }

    fn is_durable(&self) -> bool {
        self.queues.is_durable()
    }

    fn start<'a>(&'a self, topology: &'a Topology) -> BoxFuture<'a, Result<(), TransportError>> {
        self.queues.start(topology)
    }

    fn address(&self, name: &str) -> String {
        self.queues.address(name)
    }

    fn receive<'a>(
        &'a self,
        queue: &'a str,
        prefetch: u16,
    ) -> BoxFuture<'a, Result<Box<dyn Receiver>, TransportError>> {
        self.queues.receive(queue, prefetch)
    }

    fn receive_replies(
        &self,
    ) -> BoxFuture<'_, Result<(String, Box<dyn Receiver>), TransportError>> {
        self.queues.receive_replies()
    }

    fn health(&self) -> Health {
        self.queues.health()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.queues.close()
    }
}
