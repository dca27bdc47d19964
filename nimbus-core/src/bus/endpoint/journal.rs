//! An endpoint's calls to the store: one at a time, each with all that gathered during the last.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::job::JobId;
use super::{Hosted, Trouble};
use crate::BoxFuture;
use crate::bus::{Retry, clock, lock};
use crate::store::{Admission, Change, Claim, Claimed, StoreError};

/// A call that takes longer is made again, on what may be a new connection.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// Changes, each with the job that waits for it.
pub(super) type Batch = (Vec<Change>, Vec<JobId>);

pub(super) enum Answer {
    Applied(Batch, Vec<Admission>),
    Claimed {
        records: Vec<Claimed>,
        lease_until: SystemTime,
    },
    ClaimFailed,
}

pub(super) struct Journal {
    hosted: Arc<Hosted>,
    trouble: Trouble,
    call: Option<BoxFuture<'static, Answer>>,
}

impl Journal {
    pub(super) fn new(hosted: Arc<Hosted>, trouble: Trouble) -> Self {
        Self {
            hosted,
            trouble,
            call: None,
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.call.is_some()
    }

    /// Stores the batch, however long the store is away.
    pub(super) fn apply(&mut self, batch: Batch) {
        let (hosted, trouble) = (Arc::clone(&self.hosted), Arc::clone(&self.trouble));
        self.call = Some(Box::pin(async move {
            let (mut failures, mut patience) = (0u32, CALL_TIMEOUT);
            loop {
                let began = Instant::now();
                let call = hosted.shared.store.apply(&hosted.name, &batch.0);
                if let Some(admissions) = watch(&hosted, &trouble, patience, call).await {
                    return Answer::Applied(batch, admissions);
                }
                // Blocking a huge session can really take that long, and must be let through in the end.
                if began.elapsed() >= patience {
                    patience = clock::bounded(patience * 2);
                }
                failures = failures.saturating_add(1);
                tokio::time::sleep(Retry::after_outage(failures)).await;
            }
        }));
    }

    pub(super) fn claim(&mut self, claim: Claim) {
        let (hosted, trouble) = (Arc::clone(&self.hosted), Arc::clone(&self.trouble));
        self.call = Some(Box::pin(async move {
            let call = hosted.shared.store.claim(&hosted.name, &claim);
            match watch(&hosted, &trouble, CALL_TIMEOUT, call).await {
                Some(records) => Answer::Claimed {
                    records,
                    lease_until: claim.lease_until,
                },
                None => Answer::ClaimFailed,
            }
        }));
    }

    /// Pending, with no wake-up, while there is no call.
    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<Answer> {
        let answer = self
            .call
            .as_mut()
            .map_or(Poll::Pending, |call| call.as_mut().poll(context));
        if answer.is_ready() {
            self.call = None;
        }
        answer
    }
}

/// Makes one call, and logs and notes each change in the store's health.
async fn watch<T>(
    hosted: &Hosted,
    trouble: &Trouble,
    patience: Duration,
    call: BoxFuture<'_, Result<T, StoreError>>,
) -> Option<T> {
    let result = tokio::time::timeout(patience, call)
        .await
        .unwrap_or_else(|_| Err(StoreError::new(format!("no answer within {patience:?}"))));
    let now = result
        .as_ref()
        .err()
        .map(|error| format!("the store is unavailable: {error}"));
    let mut trouble = lock(trouble);
    match (&*trouble, &now) {
        (None, Some(error)) => {
            tracing::error!(endpoint = &*hosted.name, error, "waiting for the store")
        }
        (Some(_), None) => tracing::info!(endpoint = &*hosted.name, "the store is back"),
        _ => {}
    }
    *trouble = now;
    result.ok()
}
