//! Spans, with OpenTelemetry's messaging attributes, and the context that links them across hops.

use std::io::Write;
use std::sync::Once;

use tracing::Span;
use tracing::field::Empty;
use tracing::subscriber::NoSubscriber;

use super::run::Run;
use super::shared::Shared;
use crate::text::printable;

/// The span in which a message is made. Its id is recorded once it has one.
pub(crate) fn send_span(shared: &Shared, destination: &str) -> Span {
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
    )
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
    if let Some(propagator) = &shared.propagator
        && let Some(parent) = envelope.trace_parent()
    {
        propagator.extract(&span, parent);
    }
    span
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
