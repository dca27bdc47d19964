//! The asking side of request and reply.

use serde_json::Value;

use super::compose::{Role, Sender};
use super::{Error, SendOptions, route, run, trace};
use crate::contract::Received;
use crate::{Envelope, ReadError, Reply, Request, envelope};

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
        let response_address = (shared.replies.address(&*shared.transport, shared.limits)).await?;
        let id = envelope::new_id();
        let letter = sender.letter(
            &message,
            &options,
            Role::Request {
                id: &id,
                response_address,
            },
        )?;
        let _awaiting = run::await_reply(&letter.outgoing)?;
        let (_forget, answered) = shared.replies.expect(&id)?;
        let span = trace::span_to_send(shared, &letter);
        let send = async { Ok(shared.transport.send(letter.outgoing).await?) };
        // A reply proves that the request arrived, and may come before the broker's confirmation.
        tokio::select! {
            biased;
            Err(error) = trace::sent(span, send) => Err(error),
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
