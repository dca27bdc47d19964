//! The messages of a lane that have not been published yet.

use std::collections::VecDeque;

use tokio::sync::mpsc;

use super::Job;

pub(super) struct Backlog {
    incoming: mpsc::UnboundedReceiver<Box<Job>>,
    /// Whether anybody can still add to it.
    pub(super) open: bool,
    pub(super) jobs: VecDeque<Box<Job>>,
}

impl Backlog {
    pub(super) fn new(incoming: mpsc::UnboundedReceiver<Box<Job>>) -> Self {
        Self {
            incoming,
            open: true,
            jobs: VecDeque::new(),
        }
    }

    /// Waits for a message. False if none can come.
    pub(super) async fn has_more(&mut self) -> bool {
        while self.jobs.is_empty() && self.open {
            self.fill().await;
        }
        !self.jobs.is_empty()
    }

    /// Waits for more, or for the end of them. Cancel safe.
    pub(super) async fn fill(&mut self) {
        if !self.open {
            return std::future::pending().await;
        }
        let first = self.incoming.recv().await;
        self.open = first.is_some();
        self.jobs.extend(first);
        self.jobs
            .extend(std::iter::from_fn(|| self.incoming.try_recv().ok()));
        // During an outage, messages whose callers have given up must not pile up.
        while self.jobs.pop_front_if(|job| job.done.is_closed()).is_some() {}
    }

    pub(super) async fn during<T>(&mut self, wait: impl Future<Output = T>) -> T {
        let mut wait = std::pin::pin!(wait);
        loop {
            tokio::select! {
                outcome = &mut wait => return outcome,
                () = self.fill() => {}
            }
        }
    }
}
