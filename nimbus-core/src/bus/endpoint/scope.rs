//! The scope in which user code runs: its span, its panics, and the requests that it waits for.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use tracing::Instrument;

use super::fault::Failure;
use super::{Hosted, Incoming};
use crate::bus::{ConsumeContext, Error, Next, trace};
use crate::transport::Outgoing;
use crate::{BoxError, Envelope};

/// A cycle of `source()`s must end somewhere.
const MOST_CAUSES: usize = 16;

tokio::task_local! {
    /// Lets a `Bus` that a handler got as state know that it is used in a handler.
    static CURRENT: ConsumeContext;
}

/// The endpoint whose handler is running in this task.
pub(crate) fn current_name() -> Option<Arc<str>> {
    CURRENT
        .try_with(|context| Arc::clone(&context.hosted().name))
        .ok()
}

/// Runs a handler in its middleware, and gives what it sent.
pub(super) async fn run_handler(context: &ConsumeContext) -> Result<Vec<Outgoing>, Failure> {
    let span = trace::process_span(context);
    // An error's `Display` is user code too, so it is called where a panic is caught.
    let run = async { Next::first(context.clone()).run().await.map_err(causes) };
    let mut run = pin!(CURRENT.scope(context.clone(), run).instrument(span.clone()));
    let result = poll_fn(
        |task| match catch_unwind(AssertUnwindSafe(|| run.as_mut().poll(task))) {
            Ok(poll) => poll.map(Ok),
            Err(panic) => Poll::Ready(Err(panic)),
        },
    )
    .await;

    let effects = context.finish();
    let failure = match result {
        Ok(Ok(())) => return Ok(effects.outbox),
        Ok(Err(causes)) => Failure::new(
            context.handler(),
            effects.error_type.unwrap_or("Error"),
            causes,
        ),
        Err(panic) => Failure::new(context.handler(), "panic", vec![panic_text(&*panic)]),
    };
    span.record("error.type", failure.kind);
    span.record("otel.status_code", "ERROR");
    Err(Failure {
        permanent: effects.permanent || effects.unreadable,
        unreadable: effects.unreadable,
        ..failure
    })
}

/// The texts of an error and of its sources, without those that an outer one already quotes.
fn causes(error: BoxError) -> Vec<String> {
    let outermost: &(dyn std::error::Error + 'static) = &*error;
    let chain = std::iter::successors(Some(outermost), |each| each.source()).take(MOST_CAUSES);
    let mut texts: Vec<String> = chain.map(ToString::to_string).collect();
    texts.dedup_by(|inner, outer| outer.ends_with(&**inner));
    texts
}

pub(super) fn panic_text(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref().copied());
    format!("panicked: {}", text.unwrap_or("(no message)"))
}

/// Counts a handler as waiting for a reply, so that its endpoint makes room for requests.
pub(crate) struct AwaitingReply(Arc<Hosted>);

/// Notes that this task is about to wait for the answer to `request`, if it runs a handler.
pub(crate) fn await_reply(request: &Outgoing) -> Result<Option<AwaitingReply>, Error> {
    let Ok(context) = CURRENT.try_with(ConsumeContext::clone) else {
        return Ok(None);
    };
    let hosted = context.hosted();
    if let Some(key) = context.session_key()
        && hosted.settings.ordered
        && let Ok(envelope) = Envelope::from_bytes(request.bytes.clone(), &hosted.shared.limits)
        && hosted
            .contracts
            .listed_in(&envelope)
            .any(|known| !hosted.handlers_of(known).is_empty())
        && Incoming::new(hosted, envelope, &request.properties)
            .session
            .as_deref()
            == Some(key)
    {
        return Err(context.permanent(Error::Usage(format!(
            "`{}` makes a request to its own endpoint in its own session {key:?}. That request would \
             wait for this handler, and so never be answered. Call the function directly",
            context.handler()
        ))));
    }
    hosted.awaiting_replies.fetch_add(1, Ordering::SeqCst);
    hosted
        .shared
        .handlers_awaiting_replies
        .fetch_add(1, Ordering::SeqCst);
    Ok(Some(AwaitingReply(Arc::clone(hosted))))
}

impl Drop for AwaitingReply {
    fn drop(&mut self) {
        self.0.awaiting_replies.fetch_sub(1, Ordering::SeqCst);
        self.0
            .shared
            .handlers_awaiting_replies
            .fetch_sub(1, Ordering::SeqCst);
    }
}
