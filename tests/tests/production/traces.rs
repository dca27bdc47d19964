//! Traces as OpenTelemetry's SDK exports them.

use std::time::Duration;

use nimbus_core::{Bus, OpenTelemetry, SendOptions};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Status, TracerProvider};
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider, SpanData};
use serde_json::json;
use tracing::{Dispatch, Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::layer::SubscriberExt;

use crate::support::*;
use crate::system::*;

pub const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";

/// The spans of this thread, until the guard is dropped.
pub fn export() -> (InMemorySpanExporter, impl Sized) {
    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone());
    let provider = provider.build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("test"));
    // While it knows one subscriber, tracing lets a thread that has none switch a span off.
    let second = Dispatch::new(tracing_subscriber::registry());
    let guard = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
    (exporter, (guard, second, provider))
}

/// The state is in the span alone, as after an HTTP request, and so cannot just flow on.
pub fn request() -> Span {
    let headers = std::collections::HashMap::from([
        ("traceparent".to_owned(), format!("00-{TRACE}-{CALLER}-01")),
        ("tracestate".to_owned(), "acme=7,other=x".to_owned()),
    ]);
    let request = tracing::info_span!("request");
    let propagator = opentelemetry_sdk::propagation::TraceContextPropagator::new();
    request.set_parent(propagator.extract(&headers)).unwrap();
    request
}

async fn start(script: &Script) -> Bus {
    let builder = script.builder().trace_propagator(OpenTelemetry);
    builder.start().await.unwrap()
}

/// In the order in which they ended.
pub fn named(exporter: &InMemorySpanExporter, name: &str) -> Vec<SpanData> {
    let mut spans = exporter.get_finished_spans().unwrap();
    spans.retain(|span| span.name == name);
    spans
}

#[track_caller]
pub fn the(exporter: &InMemorySpanExporter, name: &str) -> SpanData {
    let [span] = named(exporter, name).try_into().expect(name);
    span
}

pub fn error_type(span: &SpanData) -> Option<String> {
    let mut attributes = span.attributes.iter();
    let found = attributes.find(|each| each.key.as_str() == "error.type")?;
    assert!(matches!(span.status, Status::Error { .. }));
    Some(found.value.to_string())
}

fn relaying(options: SendOptions) -> Script {
    Script::new(move |call| {
        let options = options.clone();
        async move {
            if call.handler == "step" {
                (call.ctx.send_with(RelayStep { number: 2 }, options)).await?;
            }
            Ok(())
        }
    })
}

#[tokio::test(start_paused = true)]
async fn a_callers_trace_and_its_state_cross_two_hops() {
    let (exporter, _guard) = export();
    let script = relaying(SendOptions::new());
    let bus = start(&script).await;
    bus.send(unkeyed(1)).instrument(request()).await.unwrap();
    bus.idle().await;

    let mut parent = CALLER.to_owned();
    for name in [
        "request",
        "send Test:DoStep",
        "process worker",
        "send Test:RelayStep",
        "process relay",
    ] {
        let span = the(&exporter, name);
        let context = &span.span_context;
        assert_eq!(span.parent_span_id.to_string(), parent, "{name}");
        assert_eq!(context.trace_id().to_string(), TRACE, "{name}");
        assert_eq!(context.trace_state().header(), "acme=7,other=x", "{name}");
        assert_eq!(error_type(&span), None, "{name}");
        parent = context.span_id().to_string();
    }
    let last = &script.calls("relay")[0].ctx;
    assert_eq!(last.header("tracestate"), Some(&json!("acme=7,other=x")));
}

#[tokio::test(start_paused = true)]
async fn a_parent_that_is_no_parent_starts_a_trace_and_drops_the_state() {
    let (exporter, _guard) = export();
    let script = relaying(SendOptions::new());
    let bus = start(&script).await;
    let options = SendOptions::new().header("traceparent", "00-é-zz");
    let options = options.header("TraceState", "acme=7");
    bus.send_with(unkeyed(1), options).await.unwrap();
    bus.idle().await;

    let trace = |name| the(&exporter, name).span_context.trace_id();
    assert_ne!(trace("send Test:DoStep"), trace("process worker"));
    assert_eq!(trace("process worker"), trace("process relay"));
    assert_eq!(script.calls("relay")[0].ctx.header("tracestate"), None);
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_message_is_sent_in_the_trace_that_scheduled_it() {
    let (exporter, _guard) = export();
    let bus = start(&relaying(SendOptions::new().delay(seconds(60)))).await;
    bus.send(unkeyed(1)).await.unwrap();
    tokio::time::sleep(seconds(61)).await;
    bus.idle().await;

    let [scheduled, sent] = named(&exporter, "send Test:RelayStep").try_into().unwrap();
    assert_eq!([error_type(&scheduled), error_type(&sent)], [None, None]);
    for child in [sent, the(&exporter, "process relay")] {
        assert_eq!(child.parent_span_id, scheduled.span_context.span_id());
    }
}

#[tokio::test(start_paused = true)]
async fn a_send_that_fails_or_never_happens_says_so() {
    let (exporter, _guard) = export();
    let script = Script::new(|call| async move {
        if call.handler == "step" {
            call.ctx.send(RelayStep { number: 2 }).await?;
            return Err("declined".into());
        }
        Ok(())
    });
    let bus = start(&script).await;
    bus.send(ReachNobody).await.unwrap_err();
    bus.send(unkeyed(1)).await.unwrap();
    bus.request(AskRelay { number: 1 }).await.unwrap();
    bus.idle().await;

    let kind = |name| error_type(&the(&exporter, name));
    assert_eq!(kind("send Test:ReachNobody").unwrap(), "no_consumer");
    assert_eq!(kind("send Test:RelayStep").unwrap(), "not_sent");
    assert_eq!(kind("send Test:AskRelay"), None);
    assert_eq!(kind("send (reply)"), None);
}

/// By the real clock, which is the SDK's.
#[tokio::test]
async fn a_send_span_lasts_until_the_queue_has_taken_the_message() {
    let (exporter, _guard) = export();
    let gate = std::sync::Arc::new(tokio::sync::Semaphore::new(0));
    let script = Script::new({
        let gate = gate.clone();
        move |_| {
            let gate = gate.clone();
            async move { Ok(gate.acquire().await.map(drop)?) }
        }
    });
    let queues = nimbus_core::transport::InMemory::with_capacity(1);
    let builder = script.builder().transport(queues).prefetch(1);
    let bus = builder.concurrency(1).start().await.unwrap();
    let wait = Duration::from_millis(100);
    for number in 0.. {
        let mut send = bus.send(unkeyed(number));
        if tokio::time::timeout(wait, &mut send).await.is_err() {
            gate.add_permits(1);
            send.await.unwrap();
            break;
        }
    }
    let last = named(&exporter, "send Test:DoStep").pop().unwrap();
    assert!(last.end_time.duration_since(last.start_time).unwrap() >= wait / 2);
}
