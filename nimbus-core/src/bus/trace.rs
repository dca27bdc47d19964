//! Spans, with OpenTelemetry's messaging attributes, and the context that links them across hops.

use std::io::Write;
use std::sync::Once;

use tracing::field::Empty;
use tracing::subscriber::NoSubscriber;
use tracing::{Instrument, Span};

use super::parcel::Letter;
use super::run::Run;
use super::shared::Shared;
use super::{Error, sending};
use crate::Envelope;
use crate::text::printable;
use crate::transport::{Destination, TransportError};

pub(crate) const STATE_HEADER: &str = "tracestate";

/// The span in which a message is made and sent. Its id is recorded once it has one.
pub(crate) fn send_span(shared: &Shared, destination: &Destination) -> Span {
    let destination = match destination {
        Destination::Topic(topic) => &topic.name,
        _ => "(reply)",
    };
    tracing::info_span!(
        "send",
        otel.name = format_args!("send {destination}"),
        otel.kind = "producer",
        messaging.system = shared.system,
        messaging.operation.name = "send",
        "messaging.operation.type" = "send",
        messaging.destination.name = destination,
        messaging.message.id = Empty,
        messaging.message.conversation_id = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

/// The span in which to send a letter now. One that was stored, or is tried again, gets a new span
/// under the one in which it was made.
pub(crate) fn span_to_send(shared: &Shared, letter: &Letter) -> Span {
    letter.sending.take().unwrap_or_else(|| {
        let span = send_span(shared, &letter.outgoing.destination);
        if !span.is_disabled()
            && let Ok(envelope) =
                Envelope::from_bytes(letter.outgoing.bytes.clone(), &shared.limits)
        {
            span.record("messaging.message.id", letter.message_id());
            span.record(
                "messaging.message.conversation_id",
                envelope.conversation_id(),
            );
            join(shared, &span, &envelope);
        }
        span
    })
}

/// Runs a send in its span, and notes there how it failed.
pub(crate) async fn sent(
    span: Span,
    send: impl Future<Output = Result<(), Error>>,
) -> Result<(), Error> {
    send.instrument(span.clone()).await.inspect_err(|error| {
        let kind = match error {
            Error::NoConsumer { .. } => "no_consumer",
            Error::Transport(TransportError::Unavailable(_)) => "unavailable",
            Error::Transport(_) => "refused",
            Error::Store(_) => "store",
            Error::Stopped => "stopped",
            _ => "_OTHER",
        };
        sending::mark_failed(&span, kind);
    })
}

/// The span in which one handler runs once.
pub(crate) fn process_span(run: &Run) -> Span {
    let (shared, endpoint) = (&run.hosted.shared, &*run.hosted.name);
    let envelope = &run.incoming.envelope;
    let span = tracing::info_span!(
        "process",
        otel.name = format_args!("process {}", endpoint),
        otel.kind = "consumer",
        messaging.system = shared.system,
        messaging.operation.name = "process",
        "messaging.operation.type" = "process",
        messaging.destination.name = endpoint,
        messaging.message.id = &*run.incoming.id,
        messaging.message.conversation_id = envelope.conversation_id(),
        messaging.message.body.size = envelope.body().len(),
        nimbus.message_type = envelope.message_types().next(),
        nimbus.handler = run.handler_name(),
        nimbus.attempt = run.turn.attempt,
        nimbus.traceparent = envelope.trace_parent(),
        "error.type" = Empty,
        otel.status_code = Empty,
    );
    join(shared, &span, envelope);
    span
}

/// Makes a span a child of the one in which a message was made.
fn join(shared: &Shared, span: &Span, envelope: &Envelope) {
    if let Some(propagator) = &shared.propagator
        && let Some(parent) = envelope.trace_parent()
    {
        let state = (envelope.has_other_headers()).then(|| envelope.header(STATE_HEADER)?.as_str());
        propagator.extract_with_state(span, parent, state.flatten().unwrap_or_default());
    }
}

/// Without a subscriber or middleware, a program whose handlers fail would say nothing at all.
pub(crate) fn report_if_unheard(endpoint: &str, message_id: &str, reason: &str) {
    static REPORTED: Once = Once::new();
    if tracing::dispatcher::get_default(|dispatch| dispatch.is::<NoSubscriber>()) {
        REPORTED.call_once(|| {
            let (id, reason) = (printable(message_id), printable(reason));
            let _ = writeln!(
                std::io::stderr(),
                "nimbus: the endpoint `{endpoint}` set the message {id} aside: {reason}\n\
                 nimbus: install a `tracing` subscriber to see further failures"
            );
        });
    }
}
