//! Short words for what scenarios do to a store. Times are seconds on a made-up clock.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::store::{
    Action, ActionKind, Admission, Arrival, Attempt, Change, Claim, Claimed, Outcome, Query,
    Record, Status, Store,
};

/// How long a lease lasts in a scenario.
pub(super) const LEASE: u64 = 30;
pub(super) const CENTURY: u64 = 100 * 365 * 86_400;

pub(super) const RUN: Admission = Admission::Run {
    redelivered: false,
    starts: 0,
    attempts: Vec::new(),
};
pub(super) const HELD: Admission = Admission::Parked { blocked: false };
pub(super) const BLOCKED: Admission = Admission::Parked { blocked: true };
pub(super) const DUPLICATE: Admission = Admission::Duplicate;

/// One endpoint of the store under test.
#[derive(Clone)]
pub struct Probe {
    pub(super) store: Arc<dyn Store>,
    pub(super) endpoint: &'static str,
}

impl std::fmt::Debug for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.endpoint)
    }
}

impl Probe {
    pub(super) fn new(store: Arc<dyn Store>) -> Self {
        let endpoint = "billing";
        Self { store, endpoint }
    }

    pub(super) fn elsewhere(&self) -> Self {
        let (store, endpoint) = (self.store.clone(), "shipping");
        Self { store, endpoint }
    }

    pub(super) async fn apply(&self, changes: impl AsRef<[Change]>) -> Vec<Admission> {
        let answers = self.store.apply(self.endpoint, changes.as_ref()).await;
        answers.expect("apply failed")
    }

    /// Leaves `a1` failed, with `a2` and `a3` deferred behind it.
    pub(super) async fn block_a(&self) {
        self.apply([admit("a1"), admit("a2"), admit("a3")]).await;
        self.apply([block("a1")]).await;
    }

    pub(super) async fn claim_whole(
        &self,
        holding: &[&str],
        limit: usize,
        now: u64,
    ) -> Vec<Claimed> {
        let mut claim = Claim::new(limit, at(now), at(now + LEASE));
        claim.holding = holding.iter().map(|id| Arc::from(*id)).collect();
        let claimed = self.store.claim(self.endpoint, &claim).await;
        claimed.expect("claim failed")
    }

    /// The ids that a claim takes.
    pub(super) async fn claim(&self, limit: usize, now: u64) -> String {
        let claimed = self.claim_whole(&[], limit, now).await;
        Vec::from_iter(claimed.iter().map(|claimed| &*claimed.message_id)).join(" ")
    }

    pub(super) async fn act(&self, id: &str, action: &Action) -> bool {
        let acted = self.store.act(self.endpoint, id, action).await;
        acted.expect("act failed")
    }

    pub(super) async fn resubmit(&self, id: &str) -> bool {
        self.act(id, &action(ActionKind::Resubmit)).await
    }

    pub(super) async fn skip(&self, id: &str) -> bool {
        self.act(id, &action(ActionKind::Skip)).await
    }

    pub(super) async fn maybe_record(&self, id: &str) -> Option<Record> {
        let record = self.store.record(self.endpoint, id).await;
        record.expect("record failed")
    }

    pub(super) async fn record(&self, id: &str) -> Record {
        self.maybe_record(id).await.expect("the record is missing")
    }

    /// The ids that a query finds.
    pub(super) async fn find(&self, set: impl FnOnce(&mut Query)) -> String {
        let mut query = Query::default();
        set(&mut query);
        let found = self.store.find(&query).await.expect("find failed");
        Vec::from_iter(found.iter().map(|summary| &*summary.message_id)).join(" ")
    }

    /// This endpoint's records, oldest first, as `id:Status`, with a `!` where one blocks.
    pub(super) async fn state(&self) -> String {
        let query = Query {
            endpoint: Some(self.endpoint.to_owned()),
            ..Query::default()
        };
        let found = self.store.find(&query).await.expect("find failed");
        let records = found.iter().rev().map(|summary| {
            let mark = if summary.blocks_session { "!" } else { "" };
            format!("{}:{}{mark}", summary.message_id, summary.status)
        });
        Vec::from_iter(records).join(" ")
    }
}

/// With a fraction, which a store must keep.
pub(super) fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::new(1_700_000_000 + seconds, 123_456_700)
}

/// An ordered arrival whose session is its id's first letter.
pub(super) fn arrival(id: &str) -> Arrival {
    Arrival {
        message_type: "urn:message:Shop:Charge".into(),
        session: id.get(..1).map(Arc::from),
        ordered: true,
        ..Arrival::new(id, format!("body of {id}"), at(0))
    }
}

pub(super) fn admit_with(id: &str, set: impl FnOnce(&mut Arrival)) -> Change {
    let mut arrival = arrival(id);
    set(&mut arrival);
    Change::Admit(arrival)
}

pub(super) fn admit(id: &str) -> Change {
    Change::Admit(arrival(id))
}

pub(super) fn admit_unordered(id: &str) -> Change {
    admit_with(id, |arrival| arrival.ordered = false)
}

pub(super) fn attempt(number: u32) -> Attempt {
    Attempt {
        succeeded: vec![format!("shop::handler{number}").into()],
        error: Some(format!("error {number}")),
        ..Attempt::new(number, at(number.into()), at(u64::from(number) + 1))
    }
}

pub(super) fn finish_with(id: &str, status: Status, set: impl FnOnce(&mut Outcome)) -> Change {
    let mut outcome = Outcome::new(id, status, at(10));
    outcome.reason = status.is_failure().then(|| "declined".to_owned());
    set(&mut outcome);
    Change::Finish(outcome)
}

pub(super) fn finish(id: &str, status: Status) -> Change {
    finish_with(id, status, |_| {})
}

pub(super) fn complete(id: &str) -> Change {
    finish(id, Status::Completed)
}

pub(super) fn block(id: &str) -> Change {
    finish_with(id, Status::Failed, |outcome| outcome.blocks = true)
}

pub(super) fn leave_to_broker(id: &str) -> Change {
    finish_with(id, Status::Failed, |outcome| {
        (outcome.kept_by_broker, outcome.attempt) = (true, Some(attempt(1)));
    })
}

pub(super) fn start(id: &str) -> Change {
    let message_id = id.into();
    Change::Start { message_id }
}

pub(super) fn retry(id: &str, number: u32) -> Change {
    Change::Retry {
        message_id: id.into(),
        attempt: attempt(number),
    }
}

pub(super) fn park(id: &str) -> Change {
    Change::Park {
        message_id: id.into(),
        lease_until: at(LEASE),
    }
}

pub(super) fn release(id: &str) -> Change {
    let message_id = id.into();
    Change::Release { message_id }
}

pub(super) fn action(kind: ActionKind) -> Action {
    Action::new(kind, "operator", at(20))
}

pub(super) fn rerun(starts: u32, attempts: &[u32]) -> Admission {
    Admission::Run {
        redelivered: true,
        starts,
        attempts: attempts.iter().copied().map(attempt).collect(),
    }
}

/// Says, past the test harness, that a scenario needs an ability that the store does not offer.
pub(super) fn skipped<T>(ability: &str) -> Option<T> {
    let thread = std::thread::current();
    let scenario = thread.name().unwrap_or("a scenario");
    let _ = writeln!(
        std::io::stderr(),
        "{scenario} is skipped: `Store::{ability}` gives `None`"
    );
    None
}
