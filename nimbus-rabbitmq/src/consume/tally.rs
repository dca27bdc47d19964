//! Tells the message that kills the process from those that only waited beside it.
//!
//! A classic queue does not count deliveries, and a quorum queue counts every message that was
//! prefetched. So a redelivered message has a tally: a small queue of its own, which outlives the
//! process. It gains a mark before the message's handler starts, and a process that lives to see
//! the end of that run removes it. What is left counts deaths. The message stays where it is.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nimbus_core::transport::TransportError;
use tokio::sync::Notify;

use crate::admin::Admin;
use crate::link::{Link, Shared};
use crate::publish::Publisher;
use crate::{lock, names};

/// A tally that nobody has looked at for this long is dropped.
const LEASE: Duration = Duration::from_secs(60 * 60);
/// How long nothing is counted after a failure. Each tally on a dead node takes seconds to fail.
const REST: Duration = Duration::from_secs(60);

/// What this process knows of a tally, the most urgent to remove first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// Its mark would blame the message for a death that did not happen.
    Survived,
    /// Its message is gone.
    Acknowledged,
    /// Its message runs, so it stays.
    Running,
}

/// The tallies of one queue that this process has to remove, kept across connections.
#[derive(Default)]
pub(super) struct Tallies {
    standings: Mutex<HashMap<Arc<str>, Standing>>,
    changed: Notify,
}

impl Tallies {
    fn set(&self, name: &Arc<str>, standing: Standing) {
        lock(&self.standings).insert(Arc::clone(name), standing);
        self.changed.notify_one();
    }

    fn next_to_remove(&self) -> Option<Arc<str>> {
        let standings = lock(&self.standings);
        let (name, standing) = standings.iter().min_by_key(|(_, standing)| **standing)?;
        (*standing != Standing::Running).then(|| Arc::clone(name))
    }
}

/// Reads and writes tallies through one link.
pub(super) struct Counter {
    shared: Arc<Shared>,
    publisher: Arc<Publisher>,
    link: Arc<Link>,
    tallies: Arc<Tallies>,
    admin: tokio::sync::Mutex<Admin>,
    failed_at: Mutex<Option<Instant>>,
}

impl Counter {
    pub(super) fn new(
        shared: &Arc<Shared>,
        publisher: &Arc<Publisher>,
        link: &Arc<Link>,
        tallies: &Arc<Tallies>,
    ) -> Arc<Self> {
        Arc::new(Self {
            shared: Arc::clone(shared),
            publisher: Arc::clone(publisher),
            link: Arc::clone(link),
            tallies: Arc::clone(tallies),
            admin: tokio::sync::Mutex::new(Admin::new(&link.consuming)),
            failed_at: Mutex::default(),
        })
    }

    pub(super) async fn read(self: &Arc<Self>, queue: &str, message: &[u8]) -> Option<Tally> {
        let name: Arc<str> = names::attempts(queue, message).into();
        Some(Tally {
            deaths: self.declare(&name).await?,
            counter: Arc::clone(self),
            name,
            marked: AtomicBool::new(false),
        })
    }

    /// Gives its marks. Only asking for a queue that is not there would use up a channel.
    async fn declare(&self, name: &str) -> Option<u32> {
        let mut admin = self.admin.lock().await;
        if lock(&self.failed_at).is_some_and(|failed| failed.elapsed() < REST) {
            return None;
        }
        let marks = admin.lease_queue(name, LEASE).await;
        if let Err(error) = &marks {
            tracing::warn!(%error, "crashes are not counted against messages for {REST:?}");
            *lock(&self.failed_at) = Some(Instant::now());
        }
        marks.ok()
    }

    /// It may have been removed since it was read, so it is declared again and filled up.
    async fn raise(&self, name: &str, to: u32) -> Result<(), TransportError> {
        for _ in self.declare(name).await.unwrap_or(to)..to {
            tokio::select! {
                marked = self.publisher.tally(name) => marked?,
                // A blocked broker recovers only if its queues are emptied, so this must not wait.
                () = self.blocked() => break,
                () = self.shared.ended(&self.link) => break,
            }
        }
        Ok(())
    }

    async fn blocked(&self) {
        while !self.shared.is_blocked() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub(super) async fn keep_removing(&self) {
        loop {
            self.remove().await;
            self.tallies.changed.notified().await;
        }
    }

    /// Removes every tally of this process, which has lived to see its deliveries taken back.
    pub(super) async fn acquit_all(&self) {
        for standing in lock(&self.tallies.standings).values_mut() {
            if *standing == Standing::Running {
                *standing = Standing::Survived;
            }
        }
        self.remove().await;
    }

    async fn remove(&self) {
        loop {
            // Taken first, so that a run that starts meanwhile declares its tally afterwards.
            let mut admin = self.admin.lock().await;
            let Some(name) = self.tallies.next_to_remove() else {
                return;
            };
            let deleted = admin.delete_queue(&name).await;
            if !self.link.consuming.is_alive() {
                return;
            }
            let mut standings = lock(&self.tallies.standings);
            if deleted.is_err() {
                // The others would take as long to fail, so their lease ends them.
                standings.retain(|_, standing| *standing == Standing::Running);
            } else if standings.get(&name) != Some(&Standing::Running) {
                standings.remove(&name);
            }
        }
    }
}

/// The tally of one delivery. Dropping it takes back the mark of a run.
pub(super) struct Tally {
    counter: Arc<Counter>,
    name: Arc<str>,
    /// How many processes died while the message ran, since it was first redelivered.
    pub(super) deaths: u32,
    marked: AtomicBool,
}

impl Tally {
    pub(super) fn mark(&self) -> impl Future<Output = ()> + Send + use<> {
        self.marked.store(true, Ordering::Relaxed);
        self.counter.tallies.set(&self.name, Standing::Running);
        let (counter, name) = (Arc::clone(&self.counter), Arc::clone(&self.name));
        let marks = self.deaths.saturating_add(1);
        async move {
            if let Err(error) = counter.raise(&name, marks).await {
                tracing::warn!(%error, "the run of a redelivered message could not be counted");
            }
        }
    }

    pub(super) fn survived(&self) {
        if self.marked.swap(false, Ordering::Relaxed) {
            self.counter.tallies.set(&self.name, Standing::Survived);
        }
    }

    pub(super) fn acknowledged(&self) {
        self.marked.store(false, Ordering::Relaxed);
        self.counter.tallies.set(&self.name, Standing::Acknowledged);
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.survived();
    }
}
