//! The propagator for `tracing-opentelemetry`.

use std::collections::HashMap;
use std::sync::Once;

use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::{OpenTelemetrySpanExt, SetParentError};

use super::TracePropagator;

const PARENT: &str = "traceparent";
const STATE: &str = "tracestate";

/// Carries the W3C `traceparent` and `tracestate` between the spans of `tracing-opentelemetry` 0.34.
///
/// ```
/// let builder = nimbus_core::Bus::builder().trace_propagator(nimbus_core::OpenTelemetry);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenTelemetry;

impl TracePropagator for OpenTelemetry {
    fn inject(&self, span: &Span) -> Option<String> {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&span.context(), &mut headers);
        headers.remove(PARENT)
    }

    fn inject_state(&self, span: &Span) -> Option<String> {
        Some(span.context().span().span_context().trace_state().header())
    }

    fn extract(&self, span: &Span, trace_parent: &str) {
        self.extract_with_state(span, trace_parent, "");
    }

    fn extract_with_state(&self, span: &Span, trace_parent: &str, trace_state: &str) {
        static WARNED: Once = Once::new();
        let headers = [(PARENT, trace_parent), (STATE, trace_state)];
        let headers = HashMap::from(headers.map(|(name, text)| (name.to_owned(), text.to_owned())));
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
        if let Err(SetParentError::LayerNotFound) = span.set_parent(parent) {
            WARNED.call_once(|| {
                tracing::warn!(
                    "traces are not joined: the subscriber has no layer of tracing-opentelemetry \
                     0.34. Add one, or implement `TracePropagator` for the version that you use"
                );
            });
        }
    }
}
