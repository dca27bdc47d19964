//! The one way out of an attempt: what its handlers sent, then a retry, a handoff or an outcome.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::attempt::{Ran, Verdict, attempt, recall};
use super::machine::{Order, Step};
use super::work::{AFTER_STALL, Progress, SetAside, Work};
use super::{Endpoint, fault};
use crate::bus::clock::Reading;
use crate::bus::failure::Failure;
use crate::bus::parcel::Parcel;
use crate::bus::run::Produced;
use crate::bus::term::Term;
use crate::bus::troubles::Part;
use crate::bus::unwind::{catching, caught};
use crate::bus::{courier, trace};
use crate::outbox::Mark;
use crate::store::{Attempt, Handoff, Outcome, Status, Wait};

/// Why a message ends without completing, and its last attempt.
type GiveUp = Box<(SetAside, Option<Attempt>)>;

/// Takes a message as far as it can go now. It does not panic, whatever user code does.
///
/// Every message pays for the size of this future, so its rarer parts are boxed.
pub(super) async fn run(
    endpoint: &Endpoint,
    work: &mut Work,
    order: Order,
    term: Option<&Arc<Term>>,
    clocks: Reading,
) -> Step {
    let decided = caught(pin!(async {
        let started_at = clocks.wall_now();
        match attempt(endpoint, work, order, term, started_at).await {
            Verdict::NotRun => Ok(Step::NotRun),
            Verdict::SetAside(set_aside) => Err(Box::new((set_aside, None))),
            Verdict::Ran(Ran {
                has_run,
                is_hindered,
            }) => {
                let is_stalled = send(endpoint, work).await || is_hindered;
                let attempt = Attempt::new(work.attempts + 1, started_at, clocks.wall_now());
                let has_lapsed = || term.is_some_and(|term| !term.lasts(Instant::now()));
                decide(endpoint, work, attempt, has_run, is_stalled, has_lapsed)
            }
        }
    }))
    .await;
    let (set_aside, attempt) = match decided {
        Ok(Ok(step)) => return step,
        Ok(Err(give_up)) => *give_up,
        Err(panic) => {
            let reason = format!("the attempt ended unexpectedly: {panic}");
            (SetAside::blocking(Status::Failed, reason), None)
        }
    };
    Step::Finish(Box::pin(give_up(endpoint, work, set_aside, attempt)).await)
}

/// Gives the copy of a request the reply that its handler has committed, if there is one. Should
/// that fail, its caller times out and may ask again.
pub(super) async fn repeat_reply(endpoint: Arc<Endpoint>, mut work: Box<Work>) {
    let Some(incoming) = work.incoming.clone() else {
        return;
    };
    recall(&endpoint, &mut work, &incoming).await;
    let produced = work.handlers.into_iter().filter_map(|each| each.produced);
    for reply in (produced.flat_map(|produced| produced.parcels)).filter(Parcel::is_reply) {
        if let Err(error) = courier::deliver(&endpoint.hosted.shared, reply).await {
            tracing::warn!(message_id = &*incoming.id, %error, "a stored reply could not leave");
        }
    }
}

/// Sends what the handlers that succeeded have left, and says whether an outage stopped that.
async fn send(endpoint: &Endpoint, work: &mut Work) -> bool {
    let hosted = &endpoint.hosted;
    for progress in work.handlers.iter_mut().filter(|each| !each.gave_up) {
        let Some(produced) = &mut progress.produced else {
            continue;
        };
        progress.failure = None;
        while let Some(parcel) = produced.parcels.front() {
            let Err(error) = Box::pin(courier::deliver(&hosted.shared, parcel.clone())).await
            else {
                produced.parcels.pop_front();
                continue;
            };
            let reason = format!("it succeeded, but what it sent could not leave: {error}");
            let handler = &endpoint.callees[progress.handler].name;
            let failure = Failure::new(handler, "nimbus_core::Error", vec![reason]);
            progress.failure = Some(Box::new(failure));
            if courier::is_outage(&error) {
                let trouble = format!(
                    "what the endpoint `{}` sends cannot leave: {error}",
                    hosted.name
                );
                let time = work.stall_lasts();
                (hosted.shared.troubles).set_for(Part::FollowUps, &hosted.name, trouble, time);
                return true;
            }
            break;
        }
        if produced.parcels.is_empty()
            && let Some((key, database)) = produced.mark.take().zip(hosted.shared.database.as_ref())
        {
            let (endpoint, key) = (hosted.name.to_string(), key.into());
            database.note_sent(Mark { endpoint, key });
        }
    }
    false
}

fn decide(
    endpoint: &Endpoint,
    work: &mut Work,
    mut attempt: Attempt,
    has_run: bool,
    is_stalled: bool,
    has_lapsed: impl Fn() -> bool,
) -> Result<Step, GiveUp> {
    let (shared, id) = (
        &endpoint.hosted.shared,
        Arc::clone(&work.arrival.message_id),
    );
    let mut handoff = None;
    work.handlers.retain(|progress| {
        let is_sent = |produced: &mut Produced| produced.parcels.is_empty();
        let Some(produced) = progress.produced.take_if(is_sent) else {
            return true;
        };
        let name = &endpoint.callees[progress.handler].name;
        let Some(job) = produced.handoff else {
            attempt.succeeded.push(Arc::clone(name));
            return false;
        };
        handoff = Some(Handoff::new(
            job.label,
            name.to_string(),
            attempt.number,
            job.deadline,
        ));
        true
    });
    let stalls = std::mem::take(&mut work.stalls);
    if stalls > 0 && !is_stalled {
        for part in [Part::Transactions, Part::FollowUps] {
            shared.troubles.set(part, &endpoint.hosted.name, None);
        }
    }
    if work.handlers.is_empty() {
        let at = attempt.finished_at;
        return Ok(Step::Finish(Outcome {
            attempt: Some(attempt),
            ..Outcome::new(id, Status::Completed, at)
        }));
    }

    let reason = Vec::from_iter(work.failures().map(Failure::to_string)).join("\n");
    attempt.error = (!reason.is_empty()).then(|| reason.clone());
    // It may have failed because it was cancelled, so that is left for the next owner.
    let is_cancelled = (shared.is_stopping() && !work.arrival.is_request) || has_lapsed();
    let after = plan_retries(endpoint, work, is_cancelled, is_stalled);
    // A long outage is one line in the history, not one for each try, and a wait for a transaction none.
    let is_first_stall = stalls == 0 && !reason.is_empty();
    let is_news = has_run || is_first_stall || !is_stalled || !attempt.succeeded.is_empty();
    work.attempts += u32::from(is_news);
    work.stalls = if is_stalled {
        stalls.saturating_add(1)
    } else {
        0
    };
    if let Some(handoff) = handoff {
        let deadline = handoff.deadline;
        return Ok(Step::HandOff(Wait {
            attempt: Some(attempt),
            notes: Some(work.notes(endpoint)),
            handoff: Some(handoff),
            ..Wait::new(id, deadline)
        }));
    }
    if let Some(after) = after.max(AFTER_STALL.delay(work.stalls).filter(|_| is_stalled)) {
        if is_news {
            let endpoint = &*endpoint.hosted.name;
            tracing::warn!(endpoint, message_id = &*id, reason, ?after, "retrying");
        }
        return Ok(Step::Retry {
            attempt: is_news.then_some(attempt),
            after,
            notes: work.notes(endpoint),
        });
    }
    let status = match work.failures().all(|failure| failure.unreadable) {
        true => Status::DeadLettered,
        false => Status::Failed,
    };
    Err(Box::new((
        SetAside::blocking(status, reason),
        Some(attempt),
    )))
}

/// Marks the handlers that have failed for good, and gives the wait before the others run again.
fn plan_retries(
    endpoint: &Endpoint,
    work: &mut Work,
    is_cancelled: bool,
    is_stalled: bool,
) -> Option<Duration> {
    // A caller is better served by a fault now than by a timeout.
    let incoming = work.incoming.as_ref().filter(|_| work.arrival.is_request);
    let expiry = incoming.and_then(|incoming| incoming.envelope.expiration_time());
    let (now, tries) = (endpoint.hosted.shared.now(), work.tries.saturating_add(1));
    let mut longest = None;
    let is_open = |each: &&mut Progress| !(each.gave_up || (is_stalled && each.produced.is_some()));
    for progress in work.handlers.iter_mut().filter(is_open) {
        let delay = match &progress.failure {
            Some(failure) if failure.permanent => None,
            Some(_) if !is_cancelled => {
                work.tries = tries;
                let delay = endpoint.callees[progress.handler].retry.delay(tries);
                delay.filter(|delay| expiry.is_none_or(|expiry| now + *delay < expiry))
            }
            _ => Some(Duration::ZERO),
        };
        progress.gave_up = delay.is_none();
        longest = longest.max(delay);
    }
    longest
}

/// Each part of this calls user code, and a panic in one must not keep the others from being done.
async fn give_up(
    endpoint: &Endpoint,
    work: &Work,
    set_aside: SetAside,
    attempt: Option<Attempt>,
) -> Outcome {
    let (hosted, arrival) = (&endpoint.hosted, &work.arrival);
    let _ = catching(|| {
        let (name, message_id) = (&*hosted.name, &*arrival.message_id);
        tracing::error!(endpoint = name, message_id, status = %set_aside.status, reason = set_aside.reason, "set aside");
        if endpoint
            .callees
            .iter()
            .all(|callee| callee.middleware.is_empty())
        {
            trace::report_if_unheard(name, message_id, &set_aside.reason);
        }
    });
    let kept_by_broker = hosted.shared.policy.broker_keeps_failures();
    if kept_by_broker {
        fault::move_aside(hosted, work, &set_aside).await;
    }
    let _ = caught(pin!(fault::announce(hosted, work, &set_aside))).await;
    Outcome {
        reason: Some(set_aside.reason),
        attempt,
        blocks: set_aside.blocks && arrival.ordered && !arrival.is_request,
        kept_by_broker,
        ..Outcome::new(
            Arc::clone(&arrival.message_id),
            set_aside.status,
            hosted.shared.now(),
        )
    }
}
