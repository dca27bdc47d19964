//! One attempt at a message: runs the handlers that have yet to succeed. Nothing leaves from here.

use std::sync::Arc;
use std::time::SystemTime;

use tokio::time::Instant;

use super::Endpoint;
use super::machine::Order;
use super::transaction::{Transaction, Unfinished, Wait};
use super::work::{Progress, SetAside, Work};
use crate::bus::dispatch::run_handler;
use crate::bus::incoming::Incoming;
use crate::bus::run::{Run, Turn};
use crate::bus::term::Term;
use crate::bus::troubles::Part;
use crate::envelope;
use crate::store::Status;

pub(super) enum Verdict {
    /// Each handler has left what it produced, or its failure, in the work, or else has to wait.
    Ran(Ran),
    SetAside(SetAside),
    /// The replica's lease ended first.
    NotRun,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Ran {
    /// `false` if no handler had to run, or could.
    pub(super) has_run: bool,
    /// Whether one waits for its transaction.
    pub(super) is_hindered: bool,
}

pub(super) async fn attempt(
    endpoint: &Endpoint,
    work: &mut Work,
    order: Order,
    term: Option<&Arc<Term>>,
    now: SystemTime,
) -> Verdict {
    let set_aside = (work.set_aside.take()).or_else(|| by_order(endpoint, work, order));
    let incoming = match (set_aside, work.incoming.clone()) {
        (Some(set_aside), _) => return Verdict::SetAside(set_aside),
        (None, Some(incoming)) => incoming,
        (None, None) => unreachable!("an unreadable envelope is always set aside"),
    };
    if expired(work, now).is_some() {
        // Only the inbox knows whether it took effect before a crash.
        let ran = Box::pin(recall(endpoint, work, &incoming)).await;
        match expired(work, now) {
            Some(_) if ran.is_hindered => return Verdict::Ran(ran),
            Some(set_aside) => return Verdict::SetAside(set_aside),
            None => {}
        }
    }

    #[cfg(feature = "metrics")]
    if work.attempts == 0
        && let Some(sent) = incoming.envelope.sent_time()
    {
        endpoint.meters.first_attempt(sent, now);
    }

    let mut ran = Ran::default();
    for position in 0..work.handlers.len() {
        let progress = &work.handlers[position];
        if progress.produced.is_none() && !progress.gave_up {
            // The process may have been frozen since its endpoint last looked.
            if term.is_some_and(|term| !term.lasts(Instant::now())) {
                return Verdict::NotRun;
            }
            let (handler, turn) = (progress.handler, turn(endpoint, work, progress));
            let callee = &endpoint.callees[handler];
            let new_run = || new_run(endpoint, handler, &incoming, turn, term);
            let result = match callee.takes_transaction {
                false => (run_handler(callee, new_run()).await).map_err(Unfinished::Failed),
                true => {
                    Box::pin(async {
                        let transaction =
                            Transaction::new(endpoint, handler, &incoming, turn.round, &new_run);
                        transaction.run().await
                    })
                    .await
                }
            };
            let progress = &mut work.handlers[position];
            (progress.produced, progress.failure) = match result {
                Ok(produced) => (Some(produced), None),
                Err(Unfinished::Failed(failure)) => (None, Some(Box::new(failure))),
                Err(Unfinished::Hindered(Wait::Lapsed)) => return Verdict::NotRun,
                Err(Unfinished::Hindered(wait)) => {
                    (progress.failure, ran.is_hindered) = (None, true);
                    report(endpoint, work, &wait);
                    continue;
                }
            };
            ran.has_run = true;
        }
        // The handlers of one message run one after another, and an outside job is a part of one.
        let produced = work.handlers[position].produced.as_ref();
        if produced.is_some_and(|produced| produced.handoff.is_some()) {
            break;
        }
    }
    Verdict::Ran(ran)
}

/// Takes up what the message's handlers have committed, and runs none.
pub(super) async fn recall(endpoint: &Endpoint, work: &mut Work, incoming: &Arc<Incoming>) -> Ran {
    let mut ran = Ran::default();
    for position in 0..work.handlers.len() {
        let progress = &work.handlers[position];
        let (handler, turn) = (progress.handler, turn(endpoint, work, progress));
        if endpoint.callees[handler].takes_transaction {
            let new_run = || new_run(endpoint, handler, incoming, turn, None);
            let transaction = Transaction::new(endpoint, handler, incoming, turn.round, &new_run);
            match transaction.recall().await {
                Ok(produced) => work.handlers[position].produced = produced,
                Err(Unfinished::Failed(_)) => {}
                Err(Unfinished::Hindered(wait)) => {
                    (work.handlers.iter_mut()).for_each(|each| each.failure = None);
                    ran.is_hindered = true;
                    report(endpoint, work, &wait);
                }
            }
        }
    }
    ran
}

fn turn(endpoint: &Endpoint, work: &Work, progress: &Progress) -> Turn {
    let failed = work.handoffs.iter().filter(|handoff| {
        work.is_named(endpoint, progress, &handoff.handler)
            && handoff.end.as_ref().is_some_and(|end| end.error.is_some())
    });
    Turn {
        attempt: work.attempts + 1,
        is_sole: work.has_one_handler,
        round: failed.count(),
        handoffs: work.handoffs.len(),
    }
}

fn new_run(
    endpoint: &Endpoint,
    handler: usize,
    incoming: &Arc<Incoming>,
    turn: Turn,
    term: Option<&Arc<Term>>,
) -> Arc<Run> {
    let (hosted, name) = (&endpoint.hosted, &endpoint.callees[handler].name);
    // A store in memory ends with the process, so there is no other replica to give way to.
    let term = term.filter(|_| !hosted.shared.policy.store_is_volatile);
    Run::new(
        Arc::clone(hosted),
        Arc::clone(incoming),
        Some(Arc::clone(name)),
        turn,
        term.cloned(),
    )
}

/// Has health tell why a handler waits.
fn report(endpoint: &Endpoint, work: &Work, wait: &Wait) {
    /// A copy that meets a running transaction is nothing to report, for about a second.
    const BRIEF_STALLS: u32 = 4;
    let name = &endpoint.hosted.name;
    let trouble = match wait {
        Wait::Outage(why) => format!("at `{name}`, handlers cannot begin a transaction: {why}"),
        Wait::Busy if work.stalls >= BRIEF_STALLS => format!(
            "at `{name}`, the message {:?} waits for another transaction that is handling it. \
             Is a replica frozen?",
            work.arrival.message_id
        ),
        Wait::Busy | Wait::Lapsed => return,
    };
    let troubles = &endpoint.hosted.shared.troubles;
    troubles.set_for(Part::Transactions, name, trouble, work.stall_lasts());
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
