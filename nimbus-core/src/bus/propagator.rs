//! The link between the bus's spans and a tracing system.

use tracing::Span;

/// Connects the bus's spans to a tracing system such as `tracing-opentelemetry`.
///
/// Without one, the `traceparent` of a consumed message is passed on unchanged to whatever its
/// handlers send, so a trace that started elsewhere stays whole.
pub trait TracePropagator: Send + Sync + 'static {
    /// The W3C `traceparent` of the span that sends a message.
    fn inject(&self, span: &Span) -> Option<String>;

    /// Makes the span that handles a message a child of the sender's `traceparent`.
    fn extract(&self, span: &Span, trace_parent: &str);
}
