//! Where attempts run: each in a task of its own, unless a task would cost more than the attempt.

use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use tokio::task::{self, JoinSet};

use super::machine::{JobId, Run, Step};
use super::work::Work;
use super::{Endpoint, commit};
use crate::BoxFuture;
use crate::bus::clock::Reading;
use crate::bus::term::Term;

/// About what a task and its trip to another thread cost. An attempt that takes longer adds the
/// difference to its contract's debt, and a quicker one pays some of it off.
const ALLOWANCE: Duration = Duration::from_micros(10);
/// The messages of a contract with no more debt than this run in place, in the driver's task.
const TOLERATED_DEBT: Duration = Duration::from_micros(200);
/// Handlers have to prove themselves first.
const FIRST_DEBT: Duration = Duration::from_micros(400);
/// After one slow attempt, it takes up to a thousand quick ones or so to run in place again.
const LARGEST_DEBT: Duration = Duration::from_millis(10);

/// An attempt that has ended.
pub(super) type Ended = (JobId, Box<Work>, Step);

pub(super) struct Runner {
    endpoint: Arc<Endpoint>,
    tasks: JoinSet<Ended>,
    /// By the contract's position.
    debts: Vec<Duration>,
}

impl Runner {
    pub(super) fn new(endpoint: Arc<Endpoint>) -> Self {
        Self {
            debts: vec![FIRST_DEBT; endpoint.hosted.shared.contracts.known.len()],
            endpoint,
            tasks: JoinSet::new(),
        }
    }

    /// Starts an attempt once the transport has done its `counting`, and gives its end if that came
    /// at once. Unless it `may_hold_up` the driver, it takes no risk of that.
    pub(super) fn start(
        &mut self,
        run: Run<Box<Work>>,
        counting: Option<BoxFuture<'static, ()>>,
        term: Option<Arc<Term>>,
        clocks: Reading,
        may_hold_up: bool,
    ) -> Option<Ended> {
        let (endpoint, mut work) = (Arc::clone(&self.endpoint), run.work);
        work.resume(&endpoint, &run.history);
        let may_poll = may_hold_up && task::coop::has_budget_remaining();
        let quick = (work.contract).filter(|&each| may_poll && self.debts[each] <= TOLERATED_DEBT);
        let (id, order) = (run.id, run.order);
        let mut attempt = Box::pin(async move {
            if let Some(counting) = counting {
                counting.await;
            }
            let step = commit::run(&endpoint, &mut work, order, term.as_ref(), clocks).await;
            (id, work, step)
        });
        if let Some(contract) = quick {
            // If it has to wait, its task polls it again, with a waker that works.
            match (attempt.as_mut()).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(ended) => return Some(self.note(ended)),
                // It may have been slow, too, and the next ones start before it ends.
                Poll::Pending => self.debts[contract] = FIRST_DEBT,
            }
        }
        self.tasks.spawn(attempt);
        None
    }

    /// The next attempt whose task has ended by itself; `None` while there are no tasks.
    pub(super) fn poll_ended(&mut self, context: &mut Context<'_>) -> Poll<Option<Ended>> {
        while let Some(joined) = ready!(self.tasks.poll_join_next(context)) {
            // An attempt catches its panics, so the others were cut off.
            if let Ok(ended) = joined {
                return Poll::Ready(Some(self.note(ended)));
            }
        }
        Poll::Ready(None)
    }

    pub(super) fn cut_off(&mut self) {
        self.tasks.abort_all();
    }

    fn note(&mut self, (id, work, step): Ended) -> Ended {
        let attempt = match &step {
            Step::Finish(outcome) => outcome.attempt.as_ref(),
            Step::Retry { attempt, .. } => attempt.as_ref(),
            Step::HandOff(wait) => wait.attempt.as_ref(),
            Step::NotRun => None,
        };
        let took = attempt.and_then(|it| it.finished_at.duration_since(it.started_at).ok());
        if let Some((contract, took)) = work.contract.zip(took) {
            let debt = &mut self.debts[contract];
            *debt = (*debt + took).saturating_sub(ALLOWANCE).min(LARGEST_DEBT);
        }
        (id, work, step)
    }
}
