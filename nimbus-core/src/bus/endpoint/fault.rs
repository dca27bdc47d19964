//! Tells the world about a message that was set aside, as MassTransit does.

use std::pin::pin;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use super::work::{SetAside, Work};
use crate::bus::compose::{Role, Sender};
use crate::bus::failure::shorten;
use crate::bus::hosted::Hosted;
use crate::bus::incoming::Incoming;
use crate::bus::parcel::{Letter, Parcel};
use crate::bus::route::{self, ANY_FAULT_URN, Route};
use crate::bus::shared::Shared;
use crate::bus::troubles::Part;
use crate::bus::unwind::{catching, caught};
use crate::bus::{Error, Retry, SendOptions, clock, courier};
use crate::envelope::{self, Host};
use crate::store::Status;
use crate::transport::{Destination, Outgoing};

/// How often a fault is tried during an outage, where no store can send it later: for three seconds.
const TRIES: u32 = 7;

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
            .is_none_or(|expiry| hosted.shared.now() < expiry)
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
        Ok(fault) => send(&hosted.shared, fault, incoming.is_request()).await,
        Err(error) => Err(error),
    };
    if let Err(error) = sent {
        tracing::error!(endpoint = &*hosted.name, message_id = &*incoming.id, %error, "a fault was not sent");
    }
}

/// A fault must not keep its message from being set aside, where an operator would see it.
async fn send(shared: &Shared, fault: Letter, is_answer: bool) -> Result<(), Error> {
    let mut failures = 0;
    loop {
        failures += 1;
        match courier::deliver(shared, Parcel::Message(fault.clone())).await {
            Err(error) if courier::is_outage(&error) && failures < TRIES => {}
            done => return done,
        }
        let pause = Retry::after_outage(failures);
        if shared.policy.schedules && !is_answer {
            return courier::schedule(shared, fault, shared.now() + pause).await;
        }
        tokio::time::sleep(pause).await;
    }
}

fn fault_route(hosted: &Hosted, incoming: &Incoming) -> Option<Route> {
    let envelope = &incoming.envelope;
    let known = hosted.shared.contracts.listed_in(envelope).next();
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
) -> Result<Letter, Error> {
    let mut exceptions: Vec<_> = work
        .failures()
        .filter_map(|each| Exception::chain(&each.kind, &each.handler, &each.causes))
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
    let fault = Sender::at(hosted, &incoming.envelope).wrap(route, &body, &options, role)?;
    Ok(incoming.correlate(fault))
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
    outgoing.properties = work.arrival.properties.clone();
    let added = reason_headers(hosted, work, set_aside);
    let headers = &mut outgoing.properties.headers;
    headers.retain(|(name, _)| added.iter().all(|(new, _)| new != name));
    headers.extend(added);

    let (shared, mut failures) = (&hosted.shared, 0u32);
    loop {
        let sent = caught(pin!(async {
            shared.transport.send(outgoing.clone()).await
        }))
        .await;
        let error = sent
            .and_then(|sent| sent.map_err(|error| error.to_string()))
            .err();
        let trouble = error.as_ref().map(|error| {
            format!(
                "the endpoint `{}` cannot set a message aside: {error}",
                hosted.name
            )
        });
        let _ = catching(|| {
            shared
                .troubles
                .set(Part::SettingAside, &hosted.name, trouble)
        });
        if error.is_none() {
            return;
        }
        failures = failures.saturating_add(1);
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
                    .map_or(set_aside.status.as_str(), |it| &it.kind)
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
