//! Keeps the inbox: notes what has left, rescues what nothing else will send, and prunes.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::sleep;

use super::kept::{self, Unsent};
use crate::Result;
use crate::bus::database::Database;
use crate::bus::shared::Shared;
use crate::outbox::Mark;
use crate::store::Status;

/// Marks gather this long, so that many share a commit. A crash meanwhile costs only copies.
const GATHER_FOR: Duration = Duration::from_millis(50);
const SWEEP_EVERY: Duration = Duration::from_secs(5);
/// What has been unsent for less is most likely on its way.
const OVERDUE_AFTER: Duration = Duration::from_secs(10);
const PRUNE_EVERY: Duration = Duration::from_secs(60);

pub(super) struct Upkeep {
    shared: Arc<Shared>,
    database: Arc<Database>,
    /// Held while marks are written.
    writing: Mutex<()>,
}

impl Upkeep {
    pub(super) fn new(shared: Arc<Shared>, database: Arc<Database>) -> Self {
        Self {
            shared,
            database,
            writing: Mutex::new(()),
        }
    }

    /// `endpoints` are those whose handlers take transactions.
    pub(super) async fn run(self: Arc<Self>, endpoints: Vec<String>) {
        let noting = async {
            loop {
                self.database.has_sent.notified().await;
                sleep(GATHER_FOR).await;
                self.write_sent().await;
            }
        };
        let sweeping = async {
            loop {
                sleep(SWEEP_EVERY).await;
                for endpoint in &endpoints {
                    // An outage is the relay's to report.
                    if let Err(error) = self.sweep(endpoint).await {
                        tracing::debug!(%error, endpoint, "the inbox could not be swept");
                    }
                }
            }
        };
        let pruning = async {
            loop {
                match self.database.call(|tables| tables.prune()).await {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(error) => tracing::warn!(%error, "the inbox could not drop old marks"),
                }
                sleep(PRUNE_EVERY).await;
            }
        };
        tokio::join!(noting, sweeping, pruning);
    }

    /// What it cannot write is left for a sweep.
    pub(super) async fn write_sent(&self) {
        let _writing = self.writing.lock().await;
        let _ = self.mark_sent(&self.database.take_sent()).await;
    }

    /// A message sends what its handler has committed, each time that it runs. This sees to the
    /// rows of those that will not run again.
    async fn sweep(&self, endpoint: &str) -> Result<()> {
        let database = &self.database;
        loop {
            let overdue = database.call(|tables| tables.unsent(endpoint, OVERDUE_AFTER));
            let mut done = Vec::new();
            for (mark, text) in overdue.await? {
                // One that a newer replica wrote is left to that.
                let Ok(Unsent::V1 {
                    message_id,
                    parcels,
                }) = kept::read::<Unsent>(&text)
                else {
                    continue;
                };
                let record = self.shared.store.record(endpoint, &message_id).await?;
                match record.map(|record| record.summary.status) {
                    Some(Status::Completed) => {}
                    None | Some(Status::Skipped) => {
                        for parcel in parcels {
                            let entry = super::entry(&parcel)?;
                            database.call(|tables| tables.add(&entry)).await?;
                        }
                        database.added.notify_one();
                    }
                    Some(_) => continue,
                }
                done.push(mark);
            }
            if done.is_empty() {
                return Ok(());
            }
            self.mark_sent(&done).await?;
        }
    }

    async fn mark_sent(&self, marks: &[Mark]) -> Result<()> {
        if marks.is_empty() {
            return Ok(());
        }
        self.database.call(|tables| tables.mark_sent(marks)).await
    }
}
