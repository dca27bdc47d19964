//! One attempt at a message: runs the handlers that have yet to succeed. Nothing leaves from here.

use std::sync::Arc;
use std::time::SystemTime;

use tokio::time::Instant;

use super::Endpoint;
use super::machine::Order;
use super::work::{SetAside, Work};
use crate::bus::dispatch::run_handler;
use crate::bus::run::{Run, Turn};
use crate::bus::term::Term;
use crate::envelope;
use crate::store::Status;

pub(super) enum Verdict {
    /// Each handler has left what it produced, or its failure, in the work. `false` if none had to run.
    Ran(bool),
    SetAside(SetAside),
    /// The replica's lease ended first.
    NotRun,
}

pub(super) async fn attempt(
    endpoint: &Endpoint,
    work: &mut Work,
    order: Order,
    term: Option<&Arc<Term>>,
    now: SystemTime,
) -> Verdict {
    let set_aside = (work.set_aside.take())
        .or_else(|| by_order(endpoint, work, order))
        .or_else(|| expired(work, now));
    let incoming = match (set_aside, work.incoming.clone()) {
        (Some(set_aside), _) => return Verdict::SetAside(set_aside),
        (None, Some(incoming)) => incoming,
        (None, None) => unreachable!("an unreadable envelope is always set aside"),
    };

    let mut has_run = false;
    for position in 0..work.handlers.len() {
        let progress = &work.handlers[position];
        if progress.produced.is_none() && !progress.gave_up {
            // The process may have been frozen since its endpoint last looked.
            if term.is_some_and(|term| !term.lasts(Instant::now())) {
                return Verdict::NotRun;
            }
            let failed = work.handoffs.iter().filter(|handoff| {
                work.is_named(endpoint, progress, &handoff.handler)
                    && handoff.end.as_ref().is_some_and(|end| end.error.is_some())
            });
            let turn = Turn {
                attempt: work.attempts + 1,
                is_sole: work.has_one_handler,
                round: failed.count(),
                handoffs: work.handoffs.len(),
            };
            let (hosted, callee) = (&endpoint.hosted, &endpoint.callees[progress.handler]);
            // A store in memory ends with the process, so there is no other replica to give way to.
            let term = term.filter(|_| !hosted.shared.policy.store_is_volatile);
            let name = Some(Arc::clone(&callee.name));
            let run = Run::new(
                Arc::clone(hosted),
                Arc::clone(&incoming),
                name,
                turn,
                term.cloned(),
            );
            let progress = &mut work.handlers[position];
            (progress.produced, progress.failure) = match run_handler(callee, run).await {
                Ok(produced) => (Some(produced), None),
                Err(failure) => (None, Some(Box::new(failure))),
            };
            has_run = true;
        }
        // The handlers of one message run one after another, and an outside job is a part of one.
        let produced = work.handlers[position].produced.as_ref();
        if produced.is_some_and(|produced| produced.handoff.is_some()) {
            break;
        }
    }
    Verdict::Ran(has_run)
}

fn by_order(endpoint: &Endpoint, work: &Work, order: Order) -> Option<SetAside> {
    match order {
        Order::Handle => None,
        Order::Refuse => {
            let reason = format!(
                "its session {:?} is blocked at the endpoint `{}` by an earlier message that failed; \
                 resubmit or skip that one first",
                work.arrival.session.as_deref().unwrap_or_default(),
                endpoint.hosted.name
            );
            Some(SetAside::passing(Status::Failed, reason))
        }
        Order::Condemn(evidence) => {
            let reason = format!("{evidence}: it probably crashes the process");
            Some(SetAside::blocking(Status::DeadLettered, reason))
        }
    }
}

fn expired(work: &Work, now: SystemTime) -> Option<SetAside> {
    let expiry = work.incoming.as_ref()?.envelope.expiration_time()?;
    // Retries go on past the expiry, except a request's: its caller has gone. What has taken effect
    // is seen through.
    let has_begun = (work.tries > 0 && !work.arrival.is_request)
        || !work.handoffs.is_empty()
        || work.handlers.iter().any(|each| each.produced.is_some());
    (work.may_expire && !has_begun && expiry <= now).then(|| {
        let reason = format!(
            "it expired at {} before it could run",
            envelope::format_time(expiry)
        );
        SetAside::passing(Status::DeadLettered, reason)
    })
}
