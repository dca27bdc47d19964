//! Spans, and the trace that links them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use nimbus_core::TracePropagator;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Span, Subscriber, field::Field};

use crate::support::*;
use crate::system::*;

/// Each span's fields, at its id less one. As a propagator it writes and notes span ids.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<BTreeMap<&'static str, String>>>>);

impl Spans {
    fn set(&self, span: &Id, name: &'static str, value: String) {
        self.0.lock().unwrap()[span.into_u64() as usize - 1].insert(name, value.replace('"', ""));
    }

    fn visitor(&self, span: &Id) -> impl FnMut(&Field, &dyn std::fmt::Debug) {
        |field, value| self.set(span, field.name(), format!("{value:?}"))
    }
}

impl Subscriber for Spans {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let id = {
            let mut spans = self.0.lock().unwrap();
            spans.push(BTreeMap::new());
            Id::from_u64(spans.len() as u64)
        };
        attributes.record(&mut self.visitor(&id));
        id
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        values.record(&mut self.visitor(span));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

impl TracePropagator for Spans {
    fn inject(&self, span: &Span) -> Option<String> {
        Some(format!("span-{}", span.id()?.into_u64()))
    }

    fn extract(&self, span: &Span, trace_parent: &str) {
        self.set(&span.id().unwrap(), "parent", trace_parent.to_owned());
    }
}

#[tokio::test(start_paused = true)]
async fn each_hop_has_a_span_whose_parent_is_the_senders() {
    let spans = Spans::default();
    // With a single subscriber, tracing caches what another test's thread says about a span: "never".
    let _second = tracing::Dispatch::new(Spans::default());
    let _guard = tracing::subscriber::set_default(spans.clone());
    let script = Script::new(|call| async move {
        match call.handler {
            "step" => Ok(call.ctx.send(RelayStep { number: 2 }).await?),
            _ => panic!("broken"),
        }
    });
    let bus = script
        .builder()
        .trace_propagator(spans.clone())
        .start()
        .await
        .unwrap();
    bus.send(unkeyed(1)).await.unwrap();
    bus.idle().await;

    let spans = spans.0.lock().unwrap();
    let column = |name| {
        spans[..4]
            .iter()
            .map(|span| span.get(name).map_or("", String::as_str))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        column("otel.name"),
        [
            "send Test:DoStep",
            "process worker",
            "send Test:RelayStep",
            "process relay"
        ]
    );
    assert_eq!(
        column("messaging.operation.type"),
        ["send", "process", "send", "process"]
    );
    assert_eq!(column("messaging.system"), ["loopback"; 4]);
    assert_eq!(column("parent"), ["", "span-1", "", "span-3"]);
    assert_eq!(column("error.type"), ["", "", "", "panic"]);
    let first = script.calls("step")[0].ctx.message_id().to_owned();
    assert_eq!(column("messaging.message.id")[..2], [&first, &first]);
    assert_eq!(column("messaging.message.conversation_id"), [&first; 4]);
}
