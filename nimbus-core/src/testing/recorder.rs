//! The harness's transport: it records what leaves, and stands in for the other services.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::bus::{ANY_FAULT_URN, lock};
use crate::contract::Responder;
use crate::envelope::{self, Draft};
use crate::topology::Topology;
use crate::transport::{
    Destination, Health, InMemory, Outgoing, Receiver, Transport, TransportError,
};
use crate::{BoxFuture, Envelope, Limits, Reply, Request, Result, WriteError};

/// Gives the URN and the body of a request's reply.
type Stub = Arc<dyn Fn(&Envelope) -> Result<(&'static str, Vec<u8>)> + Send + Sync>;

#[derive(Default)]
pub(super) struct Recording {
    pub(super) sent: Mutex<Vec<Envelope>>,
    /// By the request's URN.
    stubs: Mutex<HashMap<String, Stub>>,
}

impl Recording {
    pub(super) fn stub<R: Request>(
        &self,
        answer: impl Fn(R) -> Result<R::Reply> + Send + Sync + 'static,
    ) {
        let stub = move |request: &Envelope| {
            let written = Written::default();
            answer(request.message()?)?.give(&written)?;
            Ok(written.0.take())
        };
        lock(&self.stubs).insert(R::contract().urn().into_owned(), Arc::new(stub));
    }

    fn answer(&self, request: &Envelope, address: &str) -> Result<Outgoing> {
        let urn = request.message_types().next().unwrap_or_default();
        let stub = lock(&self.stubs).get(urn).cloned().ok_or_else(|| {
            format!(
                "the harness has no answer to `{urn}`: give it one with `harness.stub_reply(..)`"
            )
        })?;
        let (urn, body) = stub(request).unwrap_or_else(|error| {
            let fault = serde_json::json!({ "exceptions": [{ "message": error.to_string() }] });
            (ANY_FAULT_URN, fault.to_string().into_bytes())
        });
        let draft = Draft {
            message_id: &envelope::new_id(),
            request_id: request.request_id(),
            message_types: &[urn.to_owned()],
            ..Draft::default()
        };
        let destination = Destination::Address {
            address: address.to_owned(),
            reply_to: None,
        };
        Ok(Outgoing::new(destination, draft.write(&body, &any_size())?))
    }
}

/// The URN and the body of a stub's reply.
#[derive(Default)]
struct Written(Cell<(&'static str, Vec<u8>)>);

impl Responder for Written {
    type Error = WriteError;

    fn answer_with<R: Reply>(&self, reply: &R) -> Result<(), WriteError> {
        self.0
            .set((R::URN, envelope::encode_body(reply, &any_size())?));
        Ok(())
    }
}

/// The bus under test applies its own limits.
fn any_size() -> Limits {
    Limits::default().with_max_bytes(usize::MAX)
}

pub(super) struct Recorder {
    pub(super) queues: InMemory,
    pub(super) recording: Arc<Recording>,
}

impl Transport for Recorder {
    fn send(&self, message: Outgoing) -> BoxFuture<'_, Result<(), TransportError>> {
        Box::pin(async move {
            let envelope = Envelope::from_bytes(message.bytes.clone(), &any_size())
                .map_err(|error| TransportError::Refused(error.into()))?;
            lock(&self.recording.sent).push(envelope.clone());
            match (self.queues.send(message).await, envelope.response_address()) {
                (Err(TransportError::Unrouted { .. }), None) => Ok(()),
                (Err(TransportError::Unrouted { .. }), Some(address)) => {
                    let answer = self
                        .recording
                        .answer(&envelope, address)
                        .map_err(TransportError::Refused)?;
                    self.queues.send(answer).await
                }
                (sent, _) => sent,
            }
        })
    }

    fn is_durable(&self) -> bool {
        false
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
