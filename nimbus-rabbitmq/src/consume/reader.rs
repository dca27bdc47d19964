//! Reads one queue, and starts again whenever its channel ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use nimbus_core::transport::{Delivery, TransportError};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior};

use super::Source;
use super::budget::{Budget, Share};
use super::moves::Moves;
use super::rescue::rescue;
use super::subscription::{Arrival, Arrivals, Subscription};
use super::tally::{Counter, Tallies};
use super::window::Window;
use crate::admin::{Admin, Binding};
use crate::connection::GOODBYE;
use crate::failure::{Backoff, Failure, NOT_FOUND, refused};
use crate::fence::Fence;
use crate::link::{LONGEST_PAUSE, Link, Shared};
use crate::properties;
use crate::provision::Occasion;
use crate::publish::Publisher;

/// How long a reply queue waits for its process to reconnect.
const REPLIES_LEASE: Duration = Duration::from_secs(60);
/// How often a narrowed window is looked at.
const REVIEW: Duration = Duration::from_secs(1);
/// How long a stopping reader may remove tallies. Its channels must still close within `GOODBYE`.
const ACQUITTAL: Duration = Duration::from_secs(3);

type Started = oneshot::Sender<Result<(), TransportError>>;

pub(super) struct Reader {
    pub(super) shared: Arc<Shared>,
    pub(super) publisher: Arc<Publisher>,
    pub(super) source: Source,
    pub(super) deliveries: mpsc::UnboundedSender<Delivery>,
    pub(super) dropped: Arc<AtomicBool>,
    pub(super) budget: Arc<Budget>,
    pub(super) tallies: Arc<Tallies>,
    /// How many reply queues were left on nodes that went down.
    pub(super) abandoned: AtomicU32,
}

/// A reader's time on one link, until a channel fails.
struct Reading<'a> {
    reader: &'a Reader,
    link: &'a Arc<Link>,
    keyed: bool,
    counter: Option<Arc<Counter>>,
    moves: Moves<'a>,
}

impl Reader {
    pub(super) async fn run(self, started: Started) {
        let queue = &self.source.queue;
        let mut started = Some(started);
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        let mut window = Window::new(self.source.intake.prefetch, Instant::now());
        while let Some(Some(link)) = self.unless_stopped(self.shared.link()).await {
            let since = Instant::now();
            let Err(failure) = self.read(&link, &mut window, &mut started).await else {
                continue;
            };
            let why = format!("cannot read the queue `{queue}`: {failure}");
            if let Some(started) = started.take_if(|_| failure.is_refusal()) {
                let _ = started.send(Err(refused(why)));
                break;
            }
            tracing::warn!("{why}; trying again");
            self.shared.set_trouble(queue, Some(why));
            if since.elapsed() > LONGEST_PAUSE {
                backoff = Backoff::up_to(LONGEST_PAUSE);
            }
            self.unless_stopped(backoff.pause()).await;
            // Not cancelled halfway, which would leave the broker's lock taken.
            if failure.is(NOT_FOUND)
                && let Err(error) = self.shared.declare(&link, Occasion::Recovery).await
            {
                self.shared.set_trouble(queue, Some(error.to_string()));
            }
        }
        self.shared.set_trouble(queue, None);
    }

    /// Its queue on the broker. Replies keep their address, an exchange, when their queue changes.
    fn queue(&self) -> String {
        match self.abandoned.load(Ordering::Relaxed) {
            0 => self.source.queue.clone(),
            abandoned => format!("{}_{abandoned}", self.source.queue),
        }
    }

    async fn declare_replies(&self, admin: &mut Admin) -> Result<(), Failure> {
        let exchange = &self.source.queue;
        match admin.lease_queue(&self.queue(), REPLIES_LEASE).await {
            Err(failure) if failure.is_queue_down() => {
                tracing::warn!(%failure, "replies go to a new queue, and those in the old one are lost");
                // With its binding to that queue, which would reject every reply.
                admin.delete_exchange(exchange).await?;
                self.abandoned.fetch_add(1, Ordering::Relaxed);
                admin.lease_queue(&self.queue(), REPLIES_LEASE).await?
            }
            declared => declared?,
        };
        admin.declare_temporary_exchange(exchange).await?;
        admin
            .bind(&Binding::to_queue(exchange, &self.queue()))
            .await
    }

    fn is_stopped(&self) -> bool {
        self.deliveries.is_closed() || self.shared.is_closed()
    }

    async fn unless_stopped<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.deliveries.closed() => None,
            () = self.shared.closed() => None,
            outcome = wait => Some(outcome),
        }
    }

    /// `Ok` means that the link ended, or that nobody listens.
    async fn read(
        &self,
        link: &Arc<Link>,
        window: &mut Window,
        started: &mut Option<Started>,
    ) -> Result<(), Failure> {
        let Source {
            queue,
            intake,
            replies,
        } = &self.source;
        let queues = &self.shared.topology.queues;
        let keyed = queues.iter().any(|each| each.name == *queue && each.keyed);
        // A keyed endpoint has a durable store, which does the counting.
        let counts = !(keyed || *replies || intake.store_has_custody);
        let reading = Reading {
            reader: self,
            link,
            keyed,
            counter: counts
                .then(|| Counter::new(&self.shared, &self.publisher, link, &self.tallies)),
            moves: Moves::join(&self.shared, link, queue).await,
        };
        // What a lost link could not remove, before its messages come back.
        self.unless_stopped(reading.acquit_all()).await;

        let mut open = Vec::new();
        let outcome = reading.follow(&mut open, window, started).await;
        for subscription in &open {
            subscription.acks.retire();
        }
        // Before the channels close, since another replica then reads the tallies.
        let _ = tokio::time::timeout(ACQUITTAL, reading.acquit_all()).await;
        join_all(
            open.into_iter()
                .map(|each| each.close(&link.consuming, GOODBYE)),
        )
        .await;
        if *replies && self.is_stopped() {
            // Otherwise the lease ends it.
            let _ = Admin::new(&link.consuming)
                .delete_queue(&self.queue())
                .await;
        }
        outcome
    }
}

impl Reading<'_> {
    /// Subscribes anew whenever the window has to change. `open` has the subscriptions whose
    /// deliveries are still out, the newest last.
    async fn follow(
        &self,
        open: &mut Vec<Subscription>,
        window: &mut Window,
        started: &mut Option<Started>,
    ) -> Result<(), Failure> {
        let Reader {
            shared,
            source,
            budget,
            ..
        } = self.reader;
        let connection = &self.link.consuming;
        while self.while_linked(budget.has_room()).await.is_some() {
            // Not cancelled halfway, which could let a standby pass what was already sent here.
            let (subscription, arrivals) = self.subscribe(window.open(budget.room())).await?;
            open.push(subscription);
            shared.set_trouble(&source.queue, None);
            if let Some(started) = started.take() {
                let _ = started.send(Ok(()));
            }
            match self.while_linked(self.serve(open, arrivals, window)).await {
                Some(served) => served?,
                None => break,
            }
            // Of a single active consumer only the channel can end without breaking the order.
            if let Some(outgrown) = open.pop_if(|newest| self.keyed || newest.acks.is_settled()) {
                outgrown.close(connection, connection.timeout()).await;
            }
        }
        Ok(())
    }

    async fn while_linked<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let removing = async {
            if let Some(counter) = &self.counter {
                counter.keep_removing().await;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = self.reader.shared.ended(self.link) => None,
            () = self.reader.deliveries.closed() => None,
            () = removing => None,
            outcome = work => Some(outcome),
        }
    }

    async fn acquit_all(&self) {
        if let Some(counter) = &self.counter {
            counter.acquit_all().await;
        }
    }

    async fn subscribe(&self, window: u16) -> Result<(Subscription, Arrivals), Failure> {
        let Reader {
            source,
            budget,
            dropped,
            ..
        } = self.reader;
        let connection = &self.link.consuming;
        if source.replies {
            (self.reader.declare_replies(&mut Admin::new(connection))).await?;
        }
        let queue = &self.reader.queue();
        tracing::debug!(queue, window, "subscribing");
        Subscription::open(connection, queue, window, budget, dropped).await
    }

    /// Hands out the deliveries of the newest subscription until its window no longer fits, and
    /// then makes way for the next.
    async fn serve(
        &self,
        open: &mut Vec<Subscription>,
        mut arrivals: Arrivals,
        window: &mut Window,
    ) -> Result<(), Failure> {
        let mut review = tokio::time::interval_at(Instant::now() + REVIEW, REVIEW);
        review.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut surplus = Vec::new();
        while surplus.is_empty() {
            let newest = open.len() - 1;
            tokio::select! {
                biased;
                _ = review.tick() => {
                    let settled = Vec::from_iter(open.extract_if(..newest, |each| each.acks.is_settled()));
                    for subscription in settled {
                        subscription.close(&self.link.consuming, self.link.consuming.timeout()).await;
                    }
                    if window.should_grow(self.reader.budget.room(), Instant::now()) {
                        break;
                    }
                }
                arrival = arrivals.recv() => match arrival {
                    Some(arrival) => self.take(arrival, &open[newest], window, &mut surplus).await?,
                    None => return Err(open[newest].failure().await),
                }
            }
        }
        if !surplus.is_empty() {
            window.overflowed(Instant::now());
        }

        if self.keyed {
            drop(arrivals);
            self.until_copies_are_harmless(&open[open.len() - 1]).await;
        } else {
            let newest = &open[open.len() - 1];
            let last = newest.cancel().await?;
            while let Ok(arrival) = arrivals.try_recv() {
                self.take(arrival, newest, window, &mut surplus).await?;
            }
            surplus.extend(last);
            newest.give_back(&surplus).await?;
        }
        Ok(())
    }

    /// Closing a channel hands its deliveries to a standby, which only a store with custody
    /// keeps from running them at the same time, and only by their ids.
    async fn until_copies_are_harmless(&self, closing: &Subscription) {
        let Reader {
            shared,
            source,
            budget,
            ..
        } = self.reader;
        if source.intake.store_has_custody {
            // The bus acknowledges a message without an id as soon as it is stored. One that takes
            // longer has an id in its envelope, or has not been taken yet.
            let _ = tokio::time::timeout(LONGEST_PAUSE, closing.acks.none_is_nameless()).await;
        } else if tokio::time::timeout(LONGEST_PAUSE, budget.is_unused())
            .await
            .is_err()
        {
            let queue = &source.queue;
            let why = format!(
                "the queue `{queue}` is not read until its running messages finish, so that its \
                 prefetch can be fitted to their size"
            );
            shared.set_trouble(queue, Some(why));
            budget.is_unused().await;
        }
    }

    async fn take(
        &self,
        arrival: Arrival,
        from: &Subscription,
        window: &mut Window,
        surplus: &mut Vec<u64>,
    ) -> Result<(), Failure> {
        match arrival {
            Arrival::Kept(received, share) => {
                window.saw(received.data.len());
                self.hand_out(*received, share, from).await?;
            }
            Arrival::Surplus { tag, bytes } => {
                window.saw(bytes);
                surplus.push(tag);
            }
            Arrival::Ended(failure) => return Err(failure),
        }
        Ok(())
    }

    async fn hand_out(
        &self,
        received: lapin::message::Delivery,
        share: Share,
        from: &Subscription,
    ) -> Result<(), Failure> {
        let Reader {
            shared,
            publisher,
            source,
            ..
        } = self.reader;
        let (acks, tag) = (&from.acks, received.delivery_tag);
        if let Some(fence) = Fence::of(&received) {
            let receipt = acks.receipt(&received, share, None);
            self.moves.answer(fence, (acks, tag), receipt, publisher);
            return Ok(());
        }
        if !acks.is_stale()
            && rescue((shared, publisher), (&source.queue, self.keyed), &received).await
        {
            acks.receipt(&received, share, None).acknowledge();
            return Ok(());
        }
        (self.moves.await_turn(received.exchange.as_str(), acks)).await?;
        let tally = match &self.counter {
            Some(counter) if received.redelivered && !acks.is_stale() => {
                counter.read(&source.queue, &received.data).await
            }
            _ => None,
        };
        let deaths = tally.as_ref().map_or(0, |tally| tally.deaths);
        let receipt = acks.receipt(&received, share, tally);
        let properties = properties::read(&received.properties);
        let mut delivery = Delivery::new(received.data.into(), properties, receipt);
        delivery.interruptions = deaths.saturating_add(received.redelivered.into());
        // If nobody listens, the reader is about to stop.
        let _ = self.reader.deliveries.send(delivery);
        Ok(())
    }
}
