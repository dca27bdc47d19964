//! The span of a message between its making and its sending.

use std::sync::{Arc, Mutex};

use tracing::Span;

use crate::sync::lock;

/// Copies share one span, which the first to be sent or stored takes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sending(Option<Arc<Open>>);

#[derive(Debug)]
struct Open(Mutex<Option<Span>>);

impl Sending {
    pub(crate) fn new(span: &Span) -> Self {
        Self((!span.is_disabled()).then(|| Arc::new(Open(Mutex::new(Some(span.clone()))))))
    }

    pub(crate) fn take(&self) -> Option<Span> {
        lock(&self.0.as_ref()?.0).take()
    }
}

impl Drop for Open {
    /// The message could not be written, or the handler that sent it failed.
    fn drop(&mut self) {
        if let Some(span) = lock(&self.0).take() {
            mark_failed(&span, "not_sent");
        }
    }
}

pub(crate) fn mark_failed(span: &Span, kind: &str) {
    span.record("error.type", kind);
    span.record("otel.status_code", "ERROR");
}
