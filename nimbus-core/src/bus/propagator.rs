//! The link between the bus's spans and a tracing system.

use tracing::Span;

/// Connects the bus's spans to a tracing system. The feature `opentelemetry` has one for
/// `tracing-opentelemetry`.
///
/// Without one, the `traceparent` of a consumed message is passed on unchanged to whatever its
/// handlers send, so a trace that started elsewhere stays whole.
pub trait TracePropagator: Send + Sync + 'static {
    /// The W3C `traceparent` of the span that sends a message.
    fn inject(&self, span: &Span) -> Option<String>;

    /// Makes the span that handles a message a child of the sender's `traceparent`.
    fn extract(&self, span: &Span, trace_parent: &str);

    /// The `tracestate` to go with what [`inject`](Self::inject) gave; an empty one is left out.
    /// By default that of the consumed message is passed on.
    fn inject_state(&self, _span: &Span) -> Option<String> {
        None
    }

    /// What the bus calls in place of [`extract`](Self::extract), with the sender's `tracestate`,
    /// which may be empty.
    fn extract_with_state(&self, span: &Span, trace_parent: &str, _trace_state: &str) {
        self.extract(span, trace_parent);
    }
}
