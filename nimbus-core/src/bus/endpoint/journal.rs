//! An endpoint's calls to the store: one at a time, each with all that gathered during the last.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep, timeout};

use crate::BoxFuture;
use crate::bus::hosted::Hosted;
use crate::bus::troubles::Part;
use crate::bus::{Retry, clock};
use crate::store::{Admission, Change, Claim, Claims, Owner, StoreError};

/// A call that takes longer shows in the bus's health.
const SLOW: Duration = Duration::from_secs(5);
/// A call that takes longer is made again, on what may be a new connection.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const AFTER_FAILED_CLAIM: Duration = Duration::from_millis(200);

pub(super) enum Response {
    Applied(Vec<Change>, Vec<Admission>),
    Claimed(Claims),
    ClaimFailed,
}

pub(super) struct Journal {
    hosted: Arc<Hosted>,
    call: Option<BoxFuture<'static, Response>>,
}

impl Journal {
    pub(super) fn new(hosted: Arc<Hosted>) -> Self {
        Self { hosted, call: None }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.call.is_some()
    }

    /// Stores the batch, however long the store is away.
    pub(super) fn apply(&mut self, changes: Vec<Change>, lease_until: SystemTime) {
        let hosted = Arc::clone(&self.hosted);
        self.call = Some(Box::pin(async move {
            let (shared, mut failures, mut patience) = (&hosted.shared, 0u32, CALL_TIMEOUT);
            let owner = Owner::new(Arc::clone(&shared.replica), lease_until);
            loop {
                let began = Instant::now();
                let call = match shared.custody() {
                    Some(custody) => custody.apply_as(&hosted.name, &owner, &changes),
                    None => shared.store.apply(&hosted.name, &changes),
                };
                if let Some(admissions) = watch(&hosted, patience, call).await {
                    return Response::Applied(changes, admissions);
                }
                // A store may really need that long, and must be let through in the end.
                if began.elapsed() >= patience {
                    patience = clock::bounded(patience * 2);
                }
                failures = failures.saturating_add(1);
                sleep(Retry::after_outage(failures)).await;
            }
        }));
    }

    pub(super) fn claim(&mut self, claim: Claim) {
        let hosted = Arc::clone(&self.hosted);
        self.call = Some(Box::pin(async move {
            let shared = &hosted.shared;
            let call = match shared.custody() {
                Some(custody) => custody.claim_as(&hosted.name, &shared.replica, &claim),
                None => Box::pin(async {
                    Ok(Claims {
                        records: shared.store.claim(&hosted.name, &claim).await?,
                        ..Claims::default()
                    })
                }),
            };
            let Some(claims) = watch(&hosted, CALL_TIMEOUT, call).await else {
                sleep(AFTER_FAILED_CLAIM).await;
                return Response::ClaimFailed;
            };
            Response::Claimed(claims)
        }));
    }

    /// Pending, with no wake-up, while there is no call.
    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<Response> {
        let response = self
            .call
            .as_mut()
            .map_or(Poll::Pending, |call| call.as_mut().poll(context));
        if response.is_ready() {
            self.call = None;
        }
        response
    }
}

/// Makes one call, and keeps the bus's health true of the store.
async fn watch<T>(
    hosted: &Hosted,
    patience: Duration,
    mut call: BoxFuture<'_, Result<T, StoreError>>,
) -> Option<T> {
    let note = |error: Option<&StoreError>| {
        let reason = error.map(|error| format!("the store is unavailable: {error}"));
        (hosted.shared.troubles).set(Part::Store, &hosted.name, reason);
    };
    let silence = |time| StoreError::new(format!("no answer within {time:?}"));
    let result = match timeout(SLOW, &mut call).await {
        Ok(result) => result,
        Err(_) => {
            note(Some(&silence(SLOW)));
            (timeout(patience - SLOW, call).await).unwrap_or_else(|_| Err(silence(patience)))
        }
    };
    note(result.as_ref().err());
    result.ok()
}
