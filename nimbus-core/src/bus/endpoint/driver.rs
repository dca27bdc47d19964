//! The task that runs one endpoint: it polls the queue, the store, the timers and the attempts.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, Sleep};

use super::journal::{Answer, Journal};
use super::runner::Runner;
use super::schedule::Schedule;
use super::{Hosted, Signal, Trouble};
use crate::bus::LeftBehind;
use crate::bus::clock::Reading;
use crate::store::Status;
use crate::transport::{Delivery, Receiver};

/// How often it asks the store what operators have released, and renews its leases.
const TICK: Duration = Duration::from_millis(200);
/// How long the store has for the last outcomes, once handlers are cut off.
pub(super) const LAST_WRITE: Duration = Duration::from_secs(5);
/// After turns that could take this many deliveries, other tasks get the thread.
const DELIVERIES_PER_POLL: usize = 384;
/// After this many busy polls, the runtime's timers and sockets get the thread too. Giving way to
/// them every time would keep the driver from running beside a sender that it has woken.
const POLLS_PER_PAUSE: u32 = 16;
/// How many deliveries one turn takes, so that the first ones start while later ones are read.
const DELIVERIES_PER_TURN: usize = 64;
/// A store in memory gains nothing from large batches, and a few messages at a time stay in the
/// processor's cache and the allocator's.
const DELIVERIES_PER_TURN_IN_MEMORY: usize = 6;

pub(super) struct Driver {
    hosted: Arc<Hosted>,
    schedule: Schedule,
    journal: Journal,
    receiver: Box<dyn Receiver>,
    /// Deliveries that come before the receiver's.
    orphans: VecDeque<Delivery>,
    runner: Runner,
    mailbox: mpsc::UnboundedReceiver<Signal>,
    awaiting_quiet: Vec<oneshot::Sender<u64>>,
    timer: Pin<Box<Sleep>>,
    next_tick: Instant,
    /// Claims and batches take turns, so that neither starves the other.
    claimed_last: bool,
    deliveries_per_turn: usize,
    busy_polls: u32,
}

impl Driver {
    pub(super) fn new(
        hosted: Arc<Hosted>,
        receiver: Box<dyn Receiver>,
        orphans: VecDeque<Delivery>,
        mailbox: mpsc::UnboundedReceiver<Signal>,
        trouble: Trouble,
    ) -> Self {
        let next_tick = Instant::now() + TICK;
        Self {
            deliveries_per_turn: match hosted.shared.store.is_durable() {
                true => DELIVERIES_PER_TURN,
                false => DELIVERIES_PER_TURN_IN_MEMORY,
            },
            schedule: Schedule::new(Arc::clone(&hosted)),
            journal: Journal::new(Arc::clone(&hosted), trouble),
            runner: Runner::new(Arc::clone(&hosted)),
            hosted,
            receiver,
            orphans,
            mailbox,
            awaiting_quiet: Vec::new(),
            timer: Box::pin(tokio::time::sleep_until(next_tick)),
            next_tick,
            claimed_last: false,
            busy_polls: 0,
        }
    }

    pub(super) async fn run(mut self) {
        let report = poll_fn(|context| self.poll_until_stopped(context)).await;
        let left = self.stop().await;
        // Whoever asked may have given up.
        let _ = report.send(left);
    }

    fn poll_until_stopped(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<oneshot::Sender<LeftBehind>> {
        while let Poll::Ready(Some(signal)) = self.mailbox.poll_recv(context) {
            self.schedule.look_for_parked_work();
            match signal {
                Signal::Wake => {}
                Signal::WhenQuiet(answer) => {
                    self.awaiting_quiet.retain(|earlier| !earlier.is_closed());
                    self.awaiting_quiet.push(answer);
                }
                Signal::Stop(report) => return Poll::Ready(report),
            }
        }
        for _ in 0..DELIVERIES_PER_POLL / self.deliveries_per_turn {
            if !self.turn(context) {
                if !self.journal.is_busy() && self.schedule.is_quiet() {
                    for answer in self.awaiting_quiet.drain(..) {
                        let _ = answer.send(self.schedule.attempts);
                    }
                }
                return Poll::Pending;
            }
        }
        self.busy_polls = (self.busy_polls + 1) % POLLS_PER_PAUSE;
        if self.busy_polls > 0 || pin!(tokio::task::yield_now()).poll(context).is_ready() {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Polls everything once, and says whether anything happened.
    fn turn(&mut self, context: &mut Context<'_>) -> bool {
        let clocks = Reading::take();
        let (wall, now) = (clocks.wall, clocks.instant);
        let mut progress = false;

        while let Poll::Ready(Some((id, ended))) = self.runner.poll_ended(context) {
            self.schedule.attempted(id, ended);
            progress = true;
        }
        for _ in 0..self.schedule.room().min(self.deliveries_per_turn) {
            let next = self.orphans.pop_front().map(Some).map(Poll::Ready);
            let Poll::Ready(Some(delivery)) =
                next.unwrap_or_else(|| self.receiver.poll_next(context))
            else {
                break;
            };
            self.schedule.delivered(delivery, wall, now);
            progress = true;
        }

        if now >= self.next_tick {
            self.next_tick = now + TICK;
            // With a slow store, one claim would follow another and the endpoint never be quiet.
            if !(self.claimed_last && self.journal.is_busy()) {
                self.schedule.look_for_parked_work();
            }
            self.schedule.drop_stale();
            self.schedule.park_busy_sessions(wall, now);
        }
        let wake_at = self
            .schedule
            .release_retries(now)
            .map_or(self.next_tick, |due| due.min(self.next_tick));
        if self.timer.deadline() != wake_at {
            self.timer.as_mut().reset(wake_at);
        }
        progress |= self.timer.as_mut().poll(context).is_ready();

        if !self.journal.is_busy() {
            self.call_store(wall);
        }
        if let Poll::Ready(answer) = self.journal.poll(context) {
            self.answered(answer, now);
            progress = true;
        }

        while let Some((id, work)) = self.schedule.next_to_run(wall) {
            if let Some(ended) = self
                .runner
                .start(id, work, clocks, self.schedule.has_leases())
            {
                self.schedule.attempted(id, ended);
            }
            progress = true;
        }
        progress || (!self.journal.is_busy() && self.schedule.has_changes())
    }

    fn call_store(&mut self, wall: std::time::SystemTime) {
        let may_claim = !(self.claimed_last && self.schedule.has_changes());
        if may_claim && let Some(claim) = self.schedule.take_claim(wall) {
            self.claimed_last = true;
            self.journal.claim(claim);
        } else if let Some(batch) = self.schedule.take_batch() {
            self.claimed_last = false;
            self.journal.apply(batch);
        }
    }

    fn answered(&mut self, answer: Answer, now: Instant) {
        match answer {
            Answer::Applied(batch, admissions) => self.schedule.applied(batch, admissions),
            Answer::Claimed {
                records,
                lease_until,
            } => self.schedule.claimed(records, lease_until, now),
            Answer::ClaimFailed => {}
        }
    }

    async fn stop(mut self) -> LeftBehind {
        self.runner.cut_off();
        let last_writes = async {
            while let Some((id, ended)) = poll_fn(|context| self.runner.poll_ended(context)).await {
                self.schedule.attempted(id, ended);
            }
            self.flush().await;
            self.schedule.let_go();
            self.flush().await;
        };
        // What is not stored by then is not acknowledged either, and is reported.
        let _ = tokio::time::timeout(LAST_WRITE, last_writes).await;
        let mut left = self.schedule.left_behind();
        if !self.hosted.shared.store.is_durable() {
            // Parked messages are known to the store alone, and end with it.
            let pending = self
                .hosted
                .shared
                .count(&self.hosted.name, Status::Pending)
                .await;
            left.waiting = left
                .waiting
                .max(pending.unwrap_or(0).saturating_sub(left.interrupted.len()));
        }
        left.waiting += self.orphans.len() + self.receiver.volatile_backlog();
        left
    }

    async fn flush(&mut self) {
        loop {
            if self.journal.is_busy() {
                let answer = poll_fn(|context| self.journal.poll(context)).await;
                self.answered(answer, Instant::now());
            }
            let Some(batch) = self.schedule.take_batch() else {
                return;
            };
            self.journal.apply(batch);
        }
    }
}
