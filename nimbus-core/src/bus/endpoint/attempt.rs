//! One attempt at a message: runs its handlers, sends what they sent, and decides what comes next.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use smallvec::SmallVec;

use super::fault::{self, Failure};
use super::{Hosted, Incoming, scope};
use crate::bus::clock::{self, Reading};
use crate::bus::{ConsumeContext, Error, Retry, trace};
use crate::envelope;
use crate::store::{Arrival, Attempt, Outcome, Status};
use crate::transport::{Outgoing, Properties, TransportError};

/// A message, and how far its handlers have come.
pub(super) struct Work {
    pub(super) arrival: Arrival,
    pub(super) properties: Properties,
    /// `None` if the envelope is unreadable.
    pub(super) incoming: Option<Arc<Incoming>>,
    /// The position of its most specific contract that this process knows.
    pub(super) contract: Option<usize>,
    /// The handlers that have not succeeded yet.
    handlers: Handlers,
    /// Set where no handler is to run.
    pub(super) set_aside: Option<SetAside>,
    /// An operator's resubmit overrides the expiry.
    pub(super) may_expire: bool,
    /// The number of its last attempt.
    attempts: u32,
    /// The attempts since it arrived or was resubmitted, which are what a retry policy counts.
    pub(super) tries: u32,
}

/// Most messages have one handler.
pub(super) type Handlers = SmallVec<[Progress; 1]>;

pub(super) struct Progress {
    pub(super) handler: usize,
    /// What it sent in a successful run, and has not left yet: then it does not run again.
    unsent: Option<VecDeque<Outgoing>>,
    failure: Option<Box<Failure>>,
    gave_up: bool,
}

/// The end of a message that did not complete.
pub(super) struct SetAside {
    pub(super) status: Status,
    pub(super) reason: String,
    /// Whether later messages of its session depend on it.
    blocks: bool,
}

/// What follows an attempt.
pub(super) enum Step {
    Retry { attempt: Attempt, after: Duration },
    Finish(Outcome),
}

impl Step {
    /// How long the handlers took, if any ran.
    pub(super) fn duration(&self) -> Option<Duration> {
        let attempt = match self {
            Self::Retry { attempt, .. } => attempt,
            Self::Finish(outcome) => outcome.attempt.as_ref()?,
        };
        attempt.finished_at.duration_since(attempt.started_at).ok()
    }
}

impl SetAside {
    pub(super) fn blocking(status: Status, reason: String) -> Self {
        Self {
            status,
            reason,
            blocks: true,
        }
    }

    pub(super) fn passing(status: Status, reason: String) -> Self {
        Self {
            status,
            reason,
            blocks: false,
        }
    }
}

impl Progress {
    pub(super) fn new(handler: usize) -> Self {
        Self {
            handler,
            unsent: None,
            failure: None,
            gave_up: false,
        }
    }

    async fn advance(&mut self, context: ConsumeContext) -> Result<(), Failure> {
        let unsent = match &mut self.unsent {
            Some(unsent) => unsent,
            None => self
                .unsent
                .insert(scope::run_handler(&context).await?.into()),
        };
        while let Some(outgoing) = unsent.front() {
            Box::pin(send_through_outages(context.hosted(), outgoing))
                .await
                .map_err(|error| {
                    let reason = format!(
                        "it succeeded, but what it sent could not leave: {}",
                        Error::from(error)
                    );
                    Failure::new(context.handler(), "nimbus_core::Error", vec![reason])
                })?;
            unsent.pop_front();
        }
        Ok(())
    }
}

impl Work {
    pub(super) fn new(
        arrival: Arrival,
        properties: Properties,
        incoming: Option<Arc<Incoming>>,
        contract: Option<usize>,
        handlers: Handlers,
        set_aside: Option<SetAside>,
    ) -> Self {
        Self {
            arrival,
            properties,
            incoming,
            contract,
            handlers,
            set_aside,
            may_expire: true,
            attempts: 0,
            tries: 0,
        }
    }

    pub(super) fn is_request(&self) -> bool {
        self.incoming
            .as_ref()
            .is_some_and(|incoming| incoming.is_request())
    }

    /// Takes up the history that the store has, so that no handler succeeds twice.
    pub(super) fn resume(&mut self, hosted: &Hosted, history: &[Attempt]) {
        for attempt in history {
            self.attempts = self.attempts.max(attempt.number);
            self.handlers.retain(|each| {
                !attempt
                    .succeeded
                    .contains(&hosted.handlers[each.handler].name)
            });
        }
    }

    /// Every message pays for the size of this future, so its rarer parts are boxed.
    pub(super) async fn attempt(&mut self, hosted: &Arc<Hosted>, clocks: Reading) -> Step {
        let started_at = clocks.wall_now();
        let set_aside = self.set_aside.take().or_else(|| self.expired(started_at));
        let incoming = match (set_aside, self.incoming.clone()) {
            (Some(set_aside), _) => return Box::pin(self.give_up(hosted, set_aside, None)).await,
            (None, Some(incoming)) => incoming,
            (None, None) => unreachable!("an unreadable envelope is always set aside"),
        };

        self.attempts += 1;
        self.tries += 1;
        let mut attempt = Attempt::new(self.attempts, started_at, started_at);
        let mut retry_after = None;
        for progress in self
            .handlers
            .iter_mut()
            .filter(|progress| !progress.gave_up)
        {
            let handler = &hosted.handlers[progress.handler];
            let context = ConsumeContext::new(
                hosted.clone(),
                incoming.clone(),
                Some(progress.handler),
                self.attempts,
            );
            progress.failure = progress.advance(context).await.err().map(Box::new);
            let Some(failure) = &progress.failure else {
                attempt.succeeded.push(Arc::clone(&handler.name));
                continue;
            };
            let delay = retry_delay(hosted, &incoming, &handler.retry, failure, self.tries);
            progress.gave_up = delay.is_none();
            retry_after = retry_after.max(delay);
        }
        self.handlers.retain(|progress| progress.failure.is_some());
        attempt.finished_at = clocks.wall_now();
        if self.handlers.is_empty() {
            return Step::Finish(self.outcome(
                Status::Completed,
                attempt.finished_at,
                Some(attempt),
            ));
        }

        let reason = self
            .failures()
            .map(Failure::to_string)
            .collect::<Vec<_>>()
            .join("\n");
        attempt.error = Some(reason.clone());
        if let Some(after) = retry_after {
            tracing::warn!(
                endpoint = &*hosted.name,
                message_id = &*incoming.id,
                reason,
                ?after,
                "retrying"
            );
            return Step::Retry { attempt, after };
        }
        let unreadable = self.failures().all(|failure| failure.unreadable);
        let status = if unreadable {
            Status::DeadLettered
        } else {
            Status::Failed
        };
        Box::pin(self.give_up(hosted, SetAside::blocking(status, reason), Some(attempt))).await
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.handlers
            .iter()
            .filter_map(|progress| progress.failure.as_deref())
    }

    fn expired(&self, now: SystemTime) -> Option<SetAside> {
        // Retries go on past the expiry, except a request's: its caller has gone.
        if !self.may_expire || (self.tries > 0 && !self.is_request()) {
            return None;
        }
        let expiry = self
            .incoming
            .as_ref()?
            .envelope
            .expiration_time()
            .filter(|&expiry| expiry <= now)?;
        let reason = format!(
            "it expired at {} before it could run",
            envelope::format_time(expiry)
        );
        Some(SetAside::passing(Status::DeadLettered, reason))
    }

    async fn give_up(
        &self,
        hosted: &Hosted,
        set_aside: SetAside,
        attempt: Option<Attempt>,
    ) -> Step {
        let (endpoint, message_id) = (&*hosted.name, &*self.arrival.message_id);
        tracing::error!(endpoint, message_id, status = %set_aside.status, reason = set_aside.reason, "set aside");
        if hosted.shared.middleware.is_empty() {
            trace::report_if_unheard(endpoint, message_id, &set_aside.reason);
        }
        fault::announce(hosted, self, &set_aside).await;
        let kept_by_broker = hosted.shared.broker_keeps_failures();
        if kept_by_broker {
            fault::move_aside(hosted, self, &set_aside).await;
        }
        Step::Finish(Outcome {
            reason: Some(set_aside.reason),
            blocks: set_aside.blocks && self.arrival.ordered && !self.is_request(),
            kept_by_broker,
            ..self.outcome(set_aside.status, clock::now(), attempt)
        })
    }

    fn outcome(&self, status: Status, at: SystemTime, attempt: Option<Attempt>) -> Outcome {
        Outcome {
            attempt,
            ..Outcome::new(Arc::clone(&self.arrival.message_id), status, at)
        }
    }
}

/// The wait before a failed handler runs again, or `None` if it has failed for good.
fn retry_delay(
    hosted: &Hosted,
    incoming: &Incoming,
    retry: &Retry,
    failure: &Failure,
    tries: u32,
) -> Option<Duration> {
    if failure.permanent {
        return None;
    }
    if hosted.shared.is_stopping() && !incoming.is_request() {
        // It may have failed because it was cancelled, so it is left for the next start.
        return Some(Duration::ZERO);
    }
    let random = incoming
        .id
        .bytes()
        .fold(0u8, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte));
    let delay = retry.delay(tries, random)?;
    // A caller is better served by a fault now than by a timeout.
    let expiry = incoming
        .envelope
        .expiration_time()
        .filter(|_| incoming.is_request());
    expiry
        .is_none_or(|expiry| clock::now() + delay < expiry)
        .then_some(delay)
}

/// Sends a message, waiting for as long as the broker is away: that is no fault of the message.
pub(super) async fn send_through_outages(
    hosted: &Hosted,
    outgoing: &Outgoing,
) -> Result<(), TransportError> {
    let mut failures = 0u32;
    loop {
        match hosted.shared.transport.send(outgoing.clone()).await {
            Err(TransportError::Unavailable(error)) => {
                failures = failures.saturating_add(1);
                tracing::warn!(endpoint = &*hosted.name, %error, "waiting for the transport");
                tokio::time::sleep(Retry::after_outage(failures)).await;
            }
            done => return done,
        }
    }
}
