//! The asking side of request and reply.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::{OnceCell, oneshot};

use super::compose::{Role, Sender};
use super::shared::Shared;
use super::{Error, SendOptions, endpoint, lock, route};
use crate::contract::Received;
use crate::transport::Receiver;
use crate::{Envelope, Limits, ReadError, Reply, Request, envelope};

/// Who waits for which request id; `None` once no more replies can come.
type Waiting = Arc<Mutex<Option<HashMap<Arc<str>, oneshot::Sender<Envelope>>>>>;

pub(crate) struct Requests {
    /// The reply queue is opened by the first request.
    address: OnceCell<String>,
    waiting: Waiting,
}

impl Requests {
    pub(crate) fn new() -> Self {
        Self {
            address: OnceCell::new(),
            waiting: Arc::new(Mutex::new(Some(HashMap::new()))),
        }
    }

    /// Ends every request that still waits.
    pub(crate) fn close(&self) {
        lock(&self.waiting).take();
    }

    async fn address(&self, shared: &Shared) -> Result<&String, Error> {
        self.address
            .get_or_try_init(|| async {
                let (address, replies) = shared.transport.receive_replies().await?;
                tokio::spawn(hand_out_replies(
                    replies,
                    Arc::clone(&self.waiting),
                    shared.limits,
                ));
                Ok(address)
            })
            .await
    }
}

pub(crate) async fn request<R: Request>(
    sender: Sender<'_>,
    message: R,
    mut options: SendOptions,
) -> Result<R::Reply, Error> {
    let (shared, urn) = (sender.shared, R::contract().urn());
    let timeout = *options.time_to_live.get_or_insert(shared.request_timeout);
    let accepted = || R::Reply::BODIES.iter().map(|body| body.urn);
    (options.headers).insert("MT-Request-AcceptType".into(), accepted().collect());
    let exchange = async move {
        let response_address = shared.requests.address(shared).await?;
        let id = envelope::new_id();
        let outgoing = sender.message(
            &message,
            &options,
            Role::Request {
                id: &id,
                response_address,
            },
        )?;
        let _awaiting = endpoint::await_reply(&outgoing)?;
        let (answer, answered) = oneshot::channel();
        lock(&shared.requests.waiting)
            .as_mut()
            .ok_or(Error::Stopped)?
            .insert(Arc::clone(&id), answer);
        let _forget = Forget {
            waiting: &shared.requests.waiting,
            id,
        };
        // A reply proves that the request arrived, and may come before the broker's confirmation.
        tokio::select! {
            biased;
            Err(error) = shared.transport.send(outgoing) => Err(Error::from(error)),
            answer = answered => answer.map_err(|_| Error::Stopped),
        }
    };
    let answer = tokio::time::timeout(timeout, exchange)
        .await
        .map_err(|_| Error::Timeout {
            request: urn.to_string(),
            after: timeout,
        })??;

    if let Some(reply) = (answer.message_types()).find_map(|urn| R::Reply::take(urn, &answer)) {
        return Ok(reply?);
    }
    let reason = if answer.message_types().any(route::is_fault) {
        fault_reason(&answer)
    } else {
        let received = answer.message_types().next().unwrap_or_default();
        format!(
            "it was answered with {received:?}, not with `{}`. To take several types, let \
             `reply = ...` name a `#[payload(replies)]` enum of them",
            Vec::from_iter(accepted()).join("` or `")
        )
    };
    Err(Error::Faulted {
        request: urn.into_owned(),
        reason,
    })
}

impl Received for Envelope {
    type Error = ReadError;

    fn read<R: Reply>(&self) -> Result<R, ReadError> {
        self.message()
    }
}

/// Removes a request from the waiting ones, also when its caller gives up.
struct Forget<'a> {
    waiting: &'a Waiting,
    id: Arc<str>,
}

impl Drop for Forget<'_> {
    fn drop(&mut self) {
        if let Some(waiting) = lock(self.waiting).as_mut() {
            waiting.remove(&self.id);
        }
    }
}

async fn hand_out_replies(mut replies: Box<dyn Receiver>, waiting: Waiting, limits: Limits) {
    while let Some(delivery) = poll_fn(|context| replies.poll_next(context)).await {
        delivery.receipt.acknowledge();
        let headers = &delivery.properties.headers;
        let answer = match Envelope::from_delivery(delivery.bytes, headers, &limits) {
            Ok(answer) => answer,
            Err(error) => {
                tracing::warn!(%error, "a reply is unreadable, so its request will time out");
                continue;
            }
        };
        let id = answer
            .request_id()
            .and_then(envelope::as_guid)
            .unwrap_or_default();
        match lock(&waiting)
            .as_mut()
            .and_then(|waiting| waiting.remove(id.as_str()))
        {
            Some(caller) => drop(caller.send(answer)),
            None => tracing::debug!(request_id = id, "a reply came after its caller gave up"),
        }
    }
}

/// The messages of a fault's exceptions, each followed by its causes.
fn fault_reason(fault: &Envelope) -> String {
    fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
        let mut fields = object.as_object()?.iter();
        fields
            .find(|(key, _)| key.replace('_', "").eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }
    let body: Value = serde_json::from_slice(fault.body()).unwrap_or_default();
    let exceptions = field(&body, "exceptions")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let reasons: Vec<String> = exceptions
        .map(|exception| {
            std::iter::successors(Some(exception), |outer| field(outer, "innerException"))
                .filter_map(|each| field(each, "message")?.as_str())
                .collect::<Vec<_>>()
                .join(": ")
        })
        .collect();
    if reasons.is_empty() {
        "the fault gives no reason".to_owned()
    } else {
        reasons.join("; ")
    }
}
