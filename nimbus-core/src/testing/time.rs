//! What waits for a time or for an outside job, and moving the time on.

use std::time::{Duration, SystemTime};

use super::Harness;
use crate::bus::{Parcel, Ticket};
use crate::store::{Query, Status};
use crate::{Envelope, Error, Message};

/// A message that is scheduled and has not been sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scheduled<M> {
    /// The message.
    pub message: M,
    /// Its id.
    pub message_id: String,
    /// When it is due, by [`Harness::now`].
    pub due: SystemTime,
}

/// A message that waits for an outside job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HandedOff {
    /// What its handler called the job.
    pub label: String,
    /// The ticket that its handler got.
    pub ticket: String,
    /// The message's id.
    pub message_id: String,
    /// When it fails, by [`Harness::now`].
    pub deadline: SystemTime,
}

impl Harness {
    /// The time of day as the endpoint sees it.
    pub fn now(&self) -> SystemTime {
        self.endpoint.shared.now()
    }

    /// Moves the endpoint's time forward at once. On the way, each timer is sent and each handoff
    /// runs out at its own time, and what follows from it is handled. Tokio's clock is not moved,
    /// so this needs no paused runtime.
    pub async fn advance(&self, duration: Duration) -> Result<(), Error> {
        // A deadline has passed only once the time is after it.
        const MOMENT: Duration = Duration::from_micros(1);
        let mut rest = duration;
        loop {
            self.bus.idle().await;
            if rest.is_zero() {
                return Ok(());
            }
            let timers = self.endpoint.shared.timers()?.upcoming(usize::MAX).await?;
            let handoffs = self.handoffs().await?;
            let times = (timers.iter().map(|timer| timer.due))
                .chain(handoffs.iter().map(|handoff| handoff.deadline + MOMENT));
            let now = self.now();
            let step =
                (times.filter_map(|time| time.duration_since(now).ok())).fold(rest, Duration::min);
            self.bus.skip_time(step);
            rest -= step;
        }
    }

    /// Every `M` that is scheduled, the earliest first, those that implement `M` included.
    pub async fn scheduled<M: Message>(&self) -> Result<Vec<Scheduled<M>>, Error> {
        let (shared, urn, mut found) = (&self.endpoint.shared, M::contract().urn(), Vec::new());
        for timer in shared.timers()?.upcoming(usize::MAX).await? {
            let Parcel::Message(letter) = Parcel::from_text(&timer.parcel)? else {
                continue;
            };
            let envelope = Envelope::from_bytes(letter.outgoing.bytes, &shared.limits)?;
            if envelope.message_types().any(|listed| listed == urn) {
                found.push(Scheduled {
                    message: envelope.message()?,
                    message_id: timer.message_id,
                    due: timer.due,
                });
            }
        }
        Ok(found)
    }

    /// The messages that wait for an outside job, oldest first.
    pub async fn handoffs(&self) -> Result<Vec<HandedOff>, Error> {
        let (shared, endpoint) = (&self.endpoint.shared, &*self.endpoint.name);
        let secret = shared.custody_for_handoffs()?.secret();
        let query = Query {
            endpoint: Some(endpoint.to_owned()),
            status: Some(Status::Pending),
            limit: Some(usize::MAX),
            ..Query::default()
        };
        let mut found = Vec::new();
        for summary in shared.store.find(&query).await?.into_iter().rev() {
            let record = shared.store.record(endpoint, &summary.message_id).await?;
            let mut handoffs = record.map(|record| record.handoffs).unwrap_or_default();
            if let Some(open) = handoffs.pop_if(|last| last.end.is_none()) {
                let ticket = Ticket {
                    endpoint: endpoint.to_owned(),
                    message_id: summary.message_id,
                    position: handoffs.len(),
                };
                found.push(HandedOff {
                    label: open.label,
                    ticket: ticket.sign(secret),
                    message_id: ticket.message_id,
                    deadline: open.deadline,
                });
            }
        }
        Ok(found)
    }

    /// [`Bus::complete`](crate::Bus::complete), and what follows from it.
    pub async fn complete(&self, ticket: &str) -> Result<bool, Error> {
        let has_ended = self.bus.complete(ticket).await?;
        self.bus.idle().await;
        Ok(has_ended)
    }

    /// [`Bus::fail`](crate::Bus::fail), and what follows from it.
    pub async fn fail(&self, ticket: &str, reason: &str) -> Result<bool, Error> {
        let has_ended = self.bus.fail(ticket, reason).await?;
        self.bus.idle().await;
        Ok(has_ended)
    }
}
