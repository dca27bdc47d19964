//! Publishes in order, and after a failure publishes again what was not confirmed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lapin::Channel;
use lapin::types::ShortString;
use nimbus_core::transport::{Destination, TransportError};
use tokio::sync::mpsc;

use super::Job;
use super::backlog::Backlog;
use super::confirms::{Confirms, Fate, Publish};
use super::target::{Known, Target};
use crate::connection::Connection;
use crate::failure::{
    ACCESS_REFUSED, Backoff, CONNECTION_FORCED, Failure, NOT_FOUND, refused, unavailable, within,
};
use crate::link::{Link, Shared};
use crate::on_demand::{OnDemand, release};
use crate::{address, properties};

const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// The most messages that wait for their confirmation at once.
const WINDOW: usize = 2048;

/// Which connection a lane uses.
#[derive(Clone, Copy)]
pub(super) enum Line {
    Main,
    Replies,
    DirectReplies,
}

pub(super) fn spawn(shared: &Arc<Shared>, line: Line) -> mpsc::UnboundedSender<Box<Job>> {
    let (sender, incoming) = mpsc::unbounded_channel();
    let lane = Lane {
        backlog: Backlog::new(incoming),
        unconfirmed: BTreeMap::new(),
        next_id: 0,
        suspects: 0,
        trusting: true,
    };
    let (shared, guard) = (Arc::clone(shared), shared.task_guard());
    tokio::spawn(async move {
        let mut held = None;
        lane.run(&shared, line, &mut held).await;
        release(held).await;
        drop(guard);
    });
    sender
}

struct Lane {
    backlog: Backlog,
    unconfirmed: BTreeMap<u64, Box<Job>>,
    next_id: u64,
    /// This many go out one at a time, to find the message that closed the channel.
    suspects: usize,
    /// False once an exchange was found missing.
    trusting: bool,
}

impl Lane {
    /// `held` keeps an on-demand connection open from one channel to the next.
    async fn run(mut self, shared: &Shared, line: Line, held: &mut Option<Arc<Connection>>) {
        let on_demand = match line {
            Line::Main => None,
            Line::Replies => Some(&shared.replying),
            Line::DirectReplies => Some(&shared.replying_directly),
        };
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        while let Some(link) = self.backlog.during(shared.link()).await {
            let published = self.next_id;
            let served = async {
                if !self.backlog.has_more().await {
                    return Ok(());
                }
                let channel = self
                    .backlog
                    .during(open_channel(&link, on_demand, held))
                    .await?;
                self.serve(
                    shared,
                    &link,
                    held.as_deref().unwrap_or(&link.publishing),
                    &channel,
                )
                .await
            };
            let outcome = tokio::select! {
                outcome = served => outcome,
                () = shared.ended(&link) => Err(Failure::silent("the connection was lost")),
            };
            let Err(failure) = outcome else { return };
            self.recover(&failure);
            if self.next_id == published {
                self.backlog.during(backoff.pause()).await;
            } else {
                backoff = Backoff::up_to(LONGEST_PAUSE);
            }
        }
    }

    /// Returns once nobody can send through this lane any more, or when the channel fails.
    async fn serve(
        &mut self,
        shared: &Shared,
        link: &Link,
        connection: &Connection,
        channel: &Channel,
    ) -> Result<(), Failure> {
        let mut known = Known::new(shared, link, self.trusting);
        let mut confirms = Confirms::new(channel);
        loop {
            let cautious = self.suspects > 0 || connection.blocked().is_some();
            if self.unconfirmed.len() >= WINDOW {
                // A queue without its majority never answers, and must not hold up the others.
                self.unconfirmed.retain(|_, job| !job.done.is_closed());
            }
            while self.unconfirmed.len() < if cautious { 1 } else { WINDOW }
                && !self.backlog.jobs.is_empty()
            {
                self.publish_next(connection.frame_max(), &mut known, &mut confirms)
                    .await?;
            }
            if !self.backlog.open && self.unconfirmed.is_empty() {
                return Ok(());
            }
            tokio::select! {
                () = self.backlog.fill() => {}
                answers = confirms.answers() => self.settle(answers, &mut known)?,
            }
        }
    }

    async fn publish_next(
        &mut self,
        frame_max: usize,
        known: &mut Known<'_>,
        confirms: &mut Confirms<'_>,
    ) -> Result<(), Failure> {
        // The job stays in the backlog meanwhile, since the connection may be lost.
        let Some(job) = self.backlog.jobs.front() else {
            return Ok(());
        };
        let exchange = match known.exchange(&job.target).await {
            Err(TransportError::Unavailable(why)) => return Err(Failure::silent(why.to_string())),
            exchange => exchange.map(|name| name.map(ShortString::truncated)),
        };
        let Some(job) = self
            .backlog
            .jobs
            .pop_front()
            .filter(|job| !job.done.is_closed())
        else {
            return Ok(());
        };
        match exchange {
            Ok(Some(exchange)) => {
                let publish = Publish {
                    routing_key: ShortString::truncated(if exchange.is_empty() {
                        job.target.name()
                    } else {
                        ""
                    }),
                    exchange,
                    mandatory: job.target.must_reach_a_queue(),
                    bytes: job.message.bytes.clone(),
                    properties: properties::write(
                        &job.message,
                        job.target.is_persistent(),
                        frame_max,
                    ),
                };
                confirms.publish(self.next_id, publish);
                self.unconfirmed.insert(self.next_id, job);
                self.next_id += 1;
            }
            Ok(None) if job.target.must_reach_a_queue() => unrouted(*job),
            Ok(None) => job.finish(Ok(())),
            Err(refusal) => job.finish(Err(refusal)),
        }
        Ok(())
    }

    fn settle(&mut self, answers: Vec<(u64, Fate)>, known: &mut Known<'_>) -> Result<(), Failure> {
        let mut failure: Option<Failure> = None;
        for (id, answer) in answers {
            if let Fate::Unknown(why) = answer {
                failure = failure.filter(|first| first.code.is_some()).or(Some(why));
                continue;
            }
            let Some(mut job) = self.unconfirmed.remove(&id) else {
                continue;
            };
            self.suspects = self.suspects.saturating_sub(1);
            match (answer, &job.target) {
                (Fate::Taken, _) => job.finish(Ok(())),
                (Fate::Returned, Target::Aside(name)) if job.strikes == 0 => {
                    known.forget(name);
                    job.strikes += 1;
                    self.backlog.jobs.push_front(job);
                }
                (Fate::Returned, _) => unrouted(*job),
                // Its owner has stopped reading it, so trying again would never end.
                (_, Target::Exchange(name) | Target::Queue(name)) => {
                    tracing::warn!(
                        address = name,
                        "an answer is dropped: its queue rejected it"
                    );
                    job.finish(Ok(()));
                }
                (_, target) => {
                    let name = target.name();
                    let why = format!(
                        "a queue behind `{name}` rejected the message: it is full, or its node is down. \
                         Other queues may have taken it"
                    );
                    job.finish(Err(unavailable(why)));
                }
            }
        }
        failure.map_or(Ok(()), Err)
    }

    /// Puts what was not confirmed back, in order, except a message that is itself the cause.
    fn recover(&mut self, failure: &Failure) {
        let mut jobs: Vec<_> = std::mem::take(&mut self.unconfirmed)
            .into_values()
            .collect();
        if failure.code.is_some_and(|code| code != CONNECTION_FORCED) {
            self.trusting &= !failure.is(NOT_FOUND);
            self.suspects = self.suspects.max(jobs.len());
            if jobs.len() == 1 {
                jobs = jobs
                    .pop()
                    .and_then(|culprit| strike(culprit, failure))
                    .into_iter()
                    .collect();
            }
        }
        for job in jobs.into_iter().rev() {
            self.backlog.jobs.push_front(job);
        }
    }
}

async fn open_channel(
    link: &Link,
    on_demand: Option<&OnDemand>,
    held: &mut Option<Arc<Connection>>,
) -> Result<Channel, Failure> {
    let channel = match on_demand {
        None => link.publishing.channel().await?,
        Some(on_demand) => {
            let (connection, channel) = on_demand.channel(&link.publishing).await?;
            release(held.replace(connection)).await;
            channel
        }
    };
    within(
        link.publishing.timeout(),
        channel.confirm_select(Default::default()),
    )
    .await?;
    Ok(channel)
}

/// Gives the job back if it deserves another try.
fn strike(mut job: Box<Job>, failure: &Failure) -> Option<Box<Job>> {
    match &job.target {
        // A plain AMQP client may listen on a queue that has no exchange.
        Target::Exchange(name) if failure.is(NOT_FOUND) => job.target = Target::Queue(name.clone()),
        Target::Exchange(_) | Target::Queue(_) if is_dead_end(&job, failure) => {
            unrouted(*job);
            return None;
        }
        target if failure.is(ACCESS_REFUSED) => {
            let why = format!(
                "RabbitMQ refused a message for `{}`: {failure}. Give the user that `write` permission",
                target.name()
            );
            job.finish(Err(refused(why)));
            return None;
        }
        _ if job.strikes == 0 => job.strikes += 1,
        target => {
            let why = format!(
                "RabbitMQ refused a message for `{}`: {failure}",
                target.name()
            );
            job.finish(Err(refused(why)));
            return None;
        }
    }
    Some(job)
}

/// Whether an answer failed for its address, rather than for a permission that it needs.
fn is_dead_end(job: &Job, failure: &Failure) -> bool {
    let is_temporary = matches!(&job.message.destination, Destination::Address { address, .. } if address::is_temporary(address));
    match &job.target {
        target if target.is_direct_reply() => !failure.is_refusal(),
        // Its exchange is gone, and so is its requester.
        Target::Queue(_) => is_temporary && failure.is(ACCESS_REFUSED),
        _ => failure.text.contains("internal exchange"),
    }
}

fn unrouted(job: Job) {
    let error = match &job.target {
        Target::Aside(queue) => unavailable(format!(
            "the queue `{queue}` is missing or not bound. Run `nb topology apply`"
        )),
        target => TransportError::Unrouted {
            topic: target.name().to_owned(),
        },
    };
    job.finish(Err(error));
}
