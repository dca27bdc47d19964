//! Where attempts run: each in a task of its own, unless a task would cost more than the attempt.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use foldhash::HashMap;
use tokio::task::{self, JoinSet};

use super::Hosted;
use super::attempt::{Step, Work};
use super::job::JobId;
use super::scope::panic_text;
use crate::bus::clock::Reading;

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
pub(super) enum Ended {
    With(Box<Work>, Step),
    /// Handlers' panics are caught, so this one is a transport's or a tracing layer's.
    Panicked(String),
}

pub(super) struct Runner {
    hosted: Arc<Hosted>,
    tasks: JoinSet<(Box<Work>, Step)>,
    jobs_of_tasks: HashMap<task::Id, JobId>,
    /// By the contract's position.
    debts: Vec<Duration>,
}

impl Runner {
    pub(super) fn new(hosted: Arc<Hosted>) -> Self {
        Self {
            debts: vec![FIRST_DEBT; hosted.contracts.len()],
            hosted,
            tasks: JoinSet::new(),
            jobs_of_tasks: HashMap::default(),
        }
    }

    /// Starts an attempt, and gives its end if that came at once. While there are leases to renew,
    /// nothing may risk holding up the driver.
    pub(super) fn start(
        &mut self,
        id: JobId,
        mut work: Box<Work>,
        clocks: Reading,
        has_leases: bool,
    ) -> Option<Ended> {
        let may_poll = !has_leases && task::coop::has_budget_remaining();
        let quick = (work.contract).filter(|&each| may_poll && self.debts[each] <= TOLERATED_DEBT);
        let hosted = Arc::clone(&self.hosted);
        let mut attempt = Box::pin(async move {
            let step = work.attempt(&hosted, clocks).await;
            (work, step)
        });
        if let Some(contract) = quick {
            // If it has to wait, its task polls it again, with a waker that works.
            let poll = || {
                attempt
                    .as_mut()
                    .poll(&mut Context::from_waker(Waker::noop()))
            };
            match catch_unwind(AssertUnwindSafe(poll)) {
                Ok(Poll::Ready(ended)) => return Some(self.ended(ended)),
                // It may have been slow, too, and the next ones start before it ends.
                Ok(Poll::Pending) => self.debts[contract] = FIRST_DEBT,
                Err(panic) => return Some(Ended::Panicked(panic_text(&*panic))),
            }
        }
        let task = self.tasks.spawn(attempt);
        self.jobs_of_tasks.insert(task.id(), id);
        None
    }

    /// The next attempt whose task has ended by itself; `None` while there are no tasks.
    pub(super) fn poll_ended(&mut self, context: &mut Context<'_>) -> Poll<Option<(JobId, Ended)>> {
        while let Some(joined) = ready!(self.tasks.poll_join_next_with_id(context)) {
            let (task, ended) = match joined {
                Ok((task, ended)) => (task, Some(self.ended(ended))),
                Err(error) => {
                    let (task, panic) = (error.id(), error.try_into_panic().ok());
                    (
                        task,
                        panic.map(|panic| Ended::Panicked(panic_text(&*panic))),
                    )
                }
            };
            if let Some(ended) = self.jobs_of_tasks.remove(&task).zip(ended) {
                return Poll::Ready(Some(ended));
            }
        }
        Poll::Ready(None)
    }

    pub(super) fn cut_off(&mut self) {
        self.tasks.abort_all();
    }

    fn ended(&mut self, (work, step): (Box<Work>, Step)) -> Ended {
        if let Some((contract, took)) = work.contract.zip(step.duration()) {
            let debt = &mut self.debts[contract];
            *debt = (*debt + took).saturating_sub(ALLOWANCE).min(LARGEST_DEBT);
        }
        Ended::With(work, step)
    }
}
