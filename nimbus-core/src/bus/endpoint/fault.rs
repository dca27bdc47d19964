//! Tells the world about a message that was set aside, as MassTransit does.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use super::attempt::{SetAside, Work, send_through_outages};
use super::{Hosted, Incoming};
use crate::bus::compose::Role;
use crate::bus::route::{self, ANY_FAULT_URN, Route};
use crate::bus::{Error, Retry, SendOptions, clock};
use crate::envelope::{self, Host};
use crate::store::Status;
use crate::transport::{Destination, Outgoing};

/// An error may quote a whole body; it is kept in the store, in logs and in a broker's headers.
const LONGEST_CAUSE: usize = 4096;

/// Why one run of a handler failed.
pub(super) struct Failure {
    pub(super) handler: String,
    /// The error's type.
    pub(super) kind: &'static str,
    /// The error's text, then its sources'.
    pub(super) causes: Vec<String>,
    pub(super) permanent: bool,
    pub(super) unreadable: bool,
}

impl Failure {
    pub(super) fn new(handler: &str, kind: &'static str, causes: Vec<String>) -> Self {
        Self {
            handler: handler.to_owned(),
            kind: if kind.starts_with("alloc::boxed::Box<") {
                "Error"
            } else {
                kind
            },
            causes: causes.into_iter().map(shorten).collect(),
            permanent: false,
            unreadable: false,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.handler, self.causes.join(": "))
    }
}

fn shorten(mut text: String) -> String {
    if text.len() > LONGEST_CAUSE {
        text.truncate(text.floor_char_boundary(LONGEST_CAUSE));
        text.push_str(" [...]");
    }
    text
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FaultBody<'a> {
    fault_id: &'a str,
    faulted_message_id: Option<String>,
    timestamp: String,
    exceptions: Vec<Exception<'a>>,
    host: &'static Host,
    fault_message_types: Vec<&'a str>,
    message: Option<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Exception<'a> {
    exception_type: &'a str,
    inner_exception: Option<Box<Exception<'a>>>,
    stack_trace: &'static str,
    message: &'a str,
    source: &'a str,
}

impl<'a> Exception<'a> {
    fn chain(exception_type: &'a str, source: &'a str, causes: &'a [String]) -> Option<Self> {
        let (message, inner) = causes.split_first()?;
        let inner_exception = Self::chain("Error", source, inner).map(Box::new);
        Some(Self {
            exception_type,
            inner_exception,
            stack_trace: "",
            message,
            source,
        })
    }
}

/// Answers a request with a fault, whatever set it aside, or publishes the fault of a message whose
/// handler failed. A fault that cannot be sent is logged: the message itself is kept all the same.
pub(super) async fn announce(hosted: &Hosted, work: &Work, set_aside: &SetAside) {
    let Some(incoming) = &work.incoming else {
        return;
    };
    let is_wanted = if incoming.is_request() {
        incoming
            .envelope
            .expiration_time()
            .is_none_or(|expiry| clock::now() < expiry)
    } else {
        set_aside.status == Status::Failed
            && !incoming.envelope.message_types().any(route::is_fault)
    };
    let Some(route) = is_wanted.then(|| fault_route(hosted, incoming)).flatten() else {
        return;
    };

    // The original body may be what makes the fault too large or too deep.
    let body = serde_json::from_slice(incoming.envelope.body()).ok();
    let fault = compose(hosted, work, incoming, set_aside, &route, body)
        .or_else(|_| compose(hosted, work, incoming, set_aside, &route, None));
    let sent = match fault {
        Ok(fault) => send_through_outages(hosted, &fault)
            .await
            .map_err(Error::from),
        Err(error) => Err(error),
    };
    if let Err(error) = sent {
        tracing::error!(endpoint = &*hosted.name, message_id = &*incoming.id, %error, "a fault was not sent");
    }
}

fn fault_route(hosted: &Hosted, incoming: &Incoming) -> Option<Route> {
    let envelope = &incoming.envelope;
    let known = hosted.contracts.listed_in(envelope).next();
    let published = known.map(|known| Route::of_fault(&*hosted.shared.transport, known.contract));
    let response_address = envelope
        .response_address()
        .filter(|_| incoming.is_request());
    let Some(address) = envelope.fault_address().or(response_address) else {
        return published;
    };
    let urns = published.map_or_else(|| vec![ANY_FAULT_URN.to_owned()], |route| route.urns);
    Some(Route::to_address(
        address,
        incoming.reply_to.as_deref(),
        urns,
    ))
}

fn compose(
    hosted: &Hosted,
    work: &Work,
    incoming: &Incoming,
    set_aside: &SetAside,
    route: &Route,
    message: Option<&RawValue>,
) -> Result<Outgoing, Error> {
    let mut exceptions: Vec<_> = work
        .failures()
        .filter_map(|each| Exception::chain(each.kind, &each.handler, &each.causes))
        .collect();
    if exceptions.is_empty() {
        let reason = std::slice::from_ref(&set_aside.reason);
        exceptions.extend(Exception::chain(
            set_aside.status.as_str(),
            &hosted.name,
            reason,
        ));
    }
    let body = FaultBody {
        fault_id: &envelope::new_id(),
        faulted_message_id: envelope::as_guid(&incoming.id),
        timestamp: envelope::format_time(clock::now()),
        exceptions,
        host: Host::current(),
        fault_message_types: incoming.envelope.message_types().collect(),
        message,
    };
    let body = serde_json::to_vec(&body).map_err(|error| Error::Usage(error.to_string()))?;
    let options = SendOptions {
        correlation_id: incoming
            .envelope
            .correlation_id()
            .and_then(envelope::as_guid),
        ..SendOptions::new()
    };
    let role = if incoming.is_request() {
        Role::Answer
    } else {
        Role::OneWay
    };
    hosted
        .sender(&incoming.envelope)
        .wrap(route, &body, &options, role)
}

/// Copies the original bytes to the endpoint's `_error` or `_skipped` queue. It does not give up:
/// the delivery is acknowledged next, and this copy is then the only one.
pub(super) async fn move_aside(hosted: &Hosted, work: &Work, set_aside: &SetAside) {
    let name = Arc::clone(&hosted.name);
    let skipped = set_aside.status == Status::Unsupported;
    let destination = if skipped {
        Destination::Skipped(name)
    } else {
        Destination::Error(name)
    };
    let mut outgoing = Outgoing::new(destination, work.arrival.bytes.clone());
    outgoing.properties = work.properties.clone();
    let added = reason_headers(hosted, work, set_aside);
    let headers = &mut outgoing.properties.headers;
    headers.retain(|(name, _)| added.iter().all(|(new, _)| new != name));
    headers.extend(added);

    let mut failures = 0u32;
    while let Err(error) = hosted.shared.transport.send(outgoing.clone()).await {
        failures = failures.saturating_add(1);
        tracing::error!(endpoint = &*hosted.name, %error, "a message cannot be set aside yet");
        tokio::time::sleep(Retry::after_outage(failures)).await;
    }
}

fn reason_headers(hosted: &Hosted, work: &Work, set_aside: &SetAside) -> Vec<(String, String)> {
    let reason = shorten(set_aside.reason.clone());
    let mut headers = Vec::new();
    if set_aside.status == Status::Unsupported {
        headers.extend([
            ("MT-Reason", "dead-letter".to_owned()),
            ("Nimbus-Reason", reason),
        ]);
    } else {
        let failure = work.failures().next();
        let message_type = work
            .arrival
            .message_type
            .trim_start_matches("urn:message:")
            .replace(':', ".");
        headers.extend([
            ("MT-Reason", "fault".to_owned()),
            (
                "MT-Fault-ExceptionType",
                failure
                    .map_or(set_aside.status.as_str(), |it| it.kind)
                    .to_owned(),
            ),
            ("MT-Fault-InputAddress", hosted.address.clone()),
            ("MT-Fault-Message", reason),
            ("MT-Fault-Timestamp", envelope::format_time(clock::now())),
            ("MT-Fault-StackTrace", String::new()),
            ("MT-Fault-MessageType", shorten(message_type)),
        ]);
        headers.extend(failure.map(|failure| ("MT-Fault-ConsumerType", failure.handler.clone())));
        headers.extend(
            (work.tries > 1).then(|| ("MT-Fault-RetryCount", (work.tries - 1).to_string())),
        );
    }
    headers
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .chain(host_headers())
        .collect()
}

/// `machineName` becomes `MT-Host-MachineName`, and so on.
fn host_headers() -> Vec<(String, String)> {
    let host = serde_json::to_value(Host::current()).unwrap_or_default();
    let fields = host
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null());
    fields
        .map(|(name, value)| {
            let (first, rest) = name.split_at(1);
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            (format!("MT-Host-{}{rest}", first.to_uppercase()), text)
        })
        .collect()
}
