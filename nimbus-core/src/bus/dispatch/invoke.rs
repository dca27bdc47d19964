//! One run of a handler in its middleware and its span, whatever it returns or panics with.

use std::pin::pin;
use std::sync::Arc;

use tracing::Instrument;

use super::middleware::{Callee, Next};
use crate::BoxError;
use crate::bus::failure::Failure;
use crate::bus::permanent::Mark;
use crate::bus::run::{CURRENT, Produced, Run};
use crate::bus::unwind::caught;
use crate::bus::{ConsumeContext, sending, trace};

/// A cycle of `source()`s must end somewhere.
const MOST_CAUSES: usize = 16;

/// Gives what is to follow from it.
pub(crate) async fn run_handler(callee: &Arc<Callee>, run: Arc<Run>) -> Result<Produced, Failure> {
    #[cfg(feature = "metrics")]
    let _stopwatch = callee.meter.start();
    let mut span = tracing::Span::none();
    // A propagator and an error's `Display` are user code too.
    let result = caught(pin!(async {
        span = trace::process_span(&run);
        let next = Next::first(ConsumeContext::new(Arc::clone(&run)), Arc::clone(callee));
        let call = CURRENT.scope(Arc::clone(&run), next.run());
        call.instrument(span.clone()).await.map_err(causes)
    }))
    .await;

    let effects = run.finish();
    let (kind, (causes, is_marked)) = match result {
        Ok(Ok(())) => {
            let handoff = effects.produced.handoff.as_ref();
            match handoff.map(|_| run.hosted.shared.custody_for_handoffs()) {
                Some(Err(error)) => ("nimbus_core::Error", (vec![error.to_string()], true)),
                _ => return Ok(effects.produced),
            }
        }
        Ok(Err(causes)) => (effects.error_type.unwrap_or("Error"), causes),
        Err(panic) => ("panic", (vec![panic], false)),
    };
    let failure = Failure::new(&callee.name, kind, causes);
    sending::mark_failed(&span, &failure.kind);
    Err(Failure {
        permanent: is_marked || effects.permanent || effects.unreadable,
        unreadable: effects.unreadable,
        ..failure
    })
}

/// The texts of an error and of its sources, without those that an outer one already quotes; and
/// whether one of them is permanent.
fn causes(error: BoxError) -> (Vec<String>, bool) {
    let outermost: &(dyn std::error::Error + 'static) = &*error;
    let chain = std::iter::successors(Some(outermost), |each| each.source()).take(MOST_CAUSES);
    let (marks, errors): (Vec<_>, Vec<_>) = chain.partition(|each| each.is::<Mark>());
    let mut texts = Vec::from_iter(errors.iter().map(ToString::to_string));
    texts.dedup_by(|inner, outer| outer.ends_with(&**inner));
    (texts, !marks.is_empty())
}
