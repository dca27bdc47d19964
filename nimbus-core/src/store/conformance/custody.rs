//! Owners, the fence, waiting and handoffs.

use std::sync::Arc;
use std::time::Duration;

use super::probe::*;
use crate::store::{
    Admission, Change, Claim, Claims, Custody, Handoff, HandoffEnd, Owner, Replica, Status, Wait,
};

/// One replica of the probe's endpoint.
struct Member<'a> {
    custody: &'a dyn Custody,
    endpoint: &'static str,
    id: Arc<str>,
}

impl Probe {
    /// Two replicas that are alive, or a word on why the scenario is skipped.
    async fn replicas(&self) -> Option<[Member<'_>; 2]> {
        let custody = self.store.custody().or_else(|| skipped("custody"))?;
        let members = ["first", "second"].map(|id| Member {
            custody,
            endpoint: self.endpoint,
            id: id.into(),
        });
        for member in &members {
            member.renew(Duration::from_hours(1), false).await;
        }
        Some(members)
    }
}

impl Member<'_> {
    async fn renew(&self, lease: Duration, stopping: bool) -> Vec<usize> {
        let replica = Replica {
            id: Arc::clone(&self.id),
            endpoints: vec![self.endpoint.to_owned(), format!("only {}", self.id)],
            lease,
            stopping,
            ..Replica::default()
        };
        self.custody.renew(&replica).await.expect("renew failed")
    }

    async fn die(&self) {
        self.renew(Duration::ZERO, false).await;
    }

    async fn apply(&self, changes: impl AsRef<[Change]>) -> Vec<Admission> {
        let owner = Owner::new(Arc::clone(&self.id), at(LEASE));
        let answers = (self.custody).apply_as(self.endpoint, &owner, changes.as_ref());
        answers.await.expect("apply_as failed")
    }

    async fn claim_with(&self, now: u64, set: impl FnOnce(&mut Claim)) -> Claims {
        let mut claim = Claim::new(99, at(now), at(now + LEASE));
        set(&mut claim);
        let claims = self.custody.claim_as(self.endpoint, &self.id, &claim).await;
        claims.expect("claim_as failed")
    }

    async fn claim(&self, now: u64) -> String {
        ids(&self.claim_with(now, |_| {}).await)
    }

    /// Whether a look says that a claim is worth making.
    async fn sees_work(&self, now: u64) -> bool {
        let outlooks = (self.custody)
            .look(&[self.endpoint.to_owned()], at(now))
            .await;
        let outlook = outlooks.expect("look failed")[0];
        outlook.free_lanes > 0 || outlook.unsettled
    }

    async fn end_handoff(&self, id: &str, position: usize, error: Option<&str>) -> bool {
        let end = HandoffEnd::new(error.map(str::to_owned), "job", at(5));
        let ended = self.custody.end_handoff(self.endpoint, id, position, &end);
        ended.await.expect("end_handoff failed")
    }
}

fn ids(claims: &Claims) -> String {
    Vec::from_iter(claims.records.iter().map(|record| &*record.message_id)).join(" ")
}

fn wait(id: &str, until: u64) -> Change {
    Change::Wait(Wait {
        notes: Some("notes \0 é".into()),
        ..Wait::new(id, at(until))
    })
}

fn hand_off(id: &str, number: u32) -> Change {
    Change::Wait(Wait {
        attempt: Some(attempt(number)),
        handoff: Some(Handoff::new(
            "import".into(),
            "shop::import".into(),
            number,
            at(100),
        )),
        ..Wait::new(id, at(100))
    })
}

/// Those that have stopped or are stopping are no peers.
pub async fn a_replica_learns_how_many_peers_it_has(store: Probe) {
    let Some([a, b]) = store.replicas().await else {
        return;
    };
    let hour = Duration::from_hours(1);
    assert_eq!(a.renew(hour, false).await, [1, 0]);
    b.renew(hour, true).await;
    assert_eq!(a.renew(hour, false).await, [0, 0]);
    b.die().await;
    assert_eq!(a.renew(hour, false).await, [0, 0]);
}

/// Redeliveries and new arrivals at another replica are parked behind it, however long it takes.
pub async fn a_session_stays_with_its_living_owner(store: Probe) {
    let Some([a, b]) = store.replicas().await else {
        return;
    };
    assert_eq!(a.apply([admit("a1"), admit("b1")]).await, [RUN, RUN]);
    assert_eq!(
        b.apply([admit("a1"), admit("a2"), admit("b2"), admit("c1")])
            .await,
        [DUPLICATE, HELD, HELD, RUN]
    );
    let holds_c1 = |claim: &mut Claim| claim.holding = vec!["c1".into()];
    assert_eq!(ids(&b.claim_with(CENTURY, holds_c1).await), "");
    assert_eq!(
        store.record("a1").await.summary.owner.as_deref(),
        Some("first")
    );
    a.apply([complete("a1"), complete("b1")]).await;
    assert!(b.sees_work(0).await);
    assert_eq!(ids(&b.claim_with(CENTURY, holds_c1).await), "a2 b2");
}

/// Whether or not a broker delivers them again, and only once their leases have ended too.
pub async fn a_dead_replicas_records_run_from_the_store(store: Probe) {
    let Some([a, b]) = store.replicas().await else {
        return;
    };
    let raw = admit_with("a1", |arrival| {
        arrival.properties.reply_to = Some("amq.rabbitmq.reply-to.x".into());
        arrival.properties.content_type = Some("application/json".into());
        arrival.properties.headers = vec![("MT-MessageType".into(), "urn:\0é".into())];
        arrival.properties.native_headers = Some(vec![0, 255].into());
    });
    a.apply([raw.clone(), admit("a2"), admit_unordered("b1"), start("a1")])
        .await;
    a.die().await;
    assert!(!b.sees_work(LEASE).await && b.sees_work(LEASE + 1).await);
    assert_eq!(b.claim(LEASE).await, "");
    let claims = b.claim_with(LEASE + 1, |_| {}).await;
    assert_eq!(ids(&claims), "a1 a2 b1");
    let (first, Change::Admit(arrival)) = (&claims.records[0], raw) else {
        return;
    };
    assert_eq!((first.interrupted, first.starts), (true, 1));
    assert_eq!(
        (&first.bytes, &first.properties),
        (&arrival.bytes, &arrival.properties)
    );
}

/// It is told what it has lost, and can only take back a start that it had noted.
pub async fn a_deposed_replica_changes_nothing(store: Probe) {
    let Some([a, b]) = store.replicas().await else {
        return;
    };
    a.apply([admit("a1"), admit("a2"), start("a1")]).await;
    a.die().await;
    assert_eq!(b.claim(LEASE + 1).await, "a1 a2");
    let before = store.record("a1").await;
    a.apply([
        retry("a1", 1),
        wait("a1", 99),
        park("a1"),
        block("a1"),
        complete("a2"),
    ])
    .await;
    a.apply([release("a1")]).await;
    assert_eq!(store.record("a1").await, before);
    assert_eq!(store.state().await, "a1:Pending a2:Pending");
    let claims = a
        .claim_with(LEASE + 2, |claim| claim.holding = vec!["a1".into()])
        .await;
    assert_eq!(
        (ids(&claims), claims.lost),
        (String::new(), vec!["a1".into()])
    );
    b.die().await;
    assert_eq!(a.claim_with(CENTURY, |_| {}).await.records[0].starts, 0);

    // A run that ended killed nothing, even if it ended too late.
    a.apply([start("a1")]).await;
    b.apply([complete("a1")]).await;
    let again = a.claim_with(CENTURY + LEASE + 1, |_| {}).await;
    assert_eq!(again.records[0].starts, 0);
}

/// As after a claim whose answer was lost.
pub async fn what_an_owner_does_not_hold_comes_to_it_again(store: Probe) {
    let Some([a, _]) = store.replicas().await else {
        return;
    };
    a.apply([admit("a1"), admit("b1")]).await;
    let claims = a
        .claim_with(LEASE + 1, |claim| claim.holding = vec!["a1".into()])
        .await;
    assert_eq!((ids(&claims), claims.lost.len()), ("b1".into(), 0));
}

/// With no mark against it.
pub async fn a_released_record_is_anyones_at_once(store: Probe) {
    let Some([a, b]) = store.replicas().await else {
        return;
    };
    a.apply([
        admit("a1"),
        admit("a2"),
        admit("b1"),
        admit("b2"),
        start("a1"),
    ])
    .await;
    a.apply([release("a2"), release("a1"), park("b1")]).await;
    let claims = b.claim_with(0, |_| {}).await;
    assert_eq!(ids(&claims), "a1 a2");
    assert_eq!(
        (claims.records[0].interrupted, claims.records[0].starts),
        (false, 0)
    );
    a.apply([complete("b1")]).await;
    assert_eq!(b.claim(0).await, "b2");
}

/// And no other, nor any part of a claim.
pub async fn a_waiting_record_holds_its_session_until_it_is_due(store: Probe) {
    let Some([a, b]) = store.replicas().await else {
        return;
    };
    a.apply([admit("a1"), admit("b1"), wait("a1", 100)]).await;
    assert_eq!(a.apply([admit("a2"), admit("a1")]).await, [HELD, DUPLICATE]);
    assert_eq!(store.record("a1").await.summary.waits_until, Some(at(100)));
    a.apply([release("b1")]).await;
    assert_eq!(ids(&b.claim_with(0, |claim| claim.lanes = 1).await), "b1");
    b.apply([complete("b1")]).await;
    assert!(!b.sees_work(100).await);
    let early = b.claim_with(100, |_| {}).await;
    assert_eq!(
        (ids(&early), early.next_due),
        (String::new(), Some(at(100)))
    );
    let due = b.claim_with(101, |_| {}).await;
    assert_eq!(ids(&due), "a1 a2");
    let first = &due.records[0];
    assert_eq!(
        (first.notes.as_deref(), first.interrupted),
        (Some("notes \0 é"), false)
    );
}

/// It keeps to its limits of records, lanes and bytes, but always takes one.
pub async fn a_claim_goes_across_lanes_before_it_goes_down_one(store: Probe) {
    let Some([a, b]) = store.replicas().await else {
        return;
    };
    let all = [
        "a1", "a2", "a3", "b1", "b2", "c1", "d1", "e1", "f1", "f2", "f3",
    ];
    a.apply([all.map(admit), all.map(release)].concat()).await;
    let two_lanes = |claim: &mut Claim| (claim.limit, claim.lanes) = (3, 2);
    assert_eq!(ids(&b.claim_with(0, two_lanes).await), "a1 a2 b1");
    let size = arrival("c1").bytes.len();
    assert_eq!(
        ids(&b.claim_with(0, |claim| claim.bytes = size + 1).await),
        "c1 d1"
    );
    assert_eq!(ids(&b.claim_with(0, |claim| claim.bytes = 1).await), "e1");
    let four = |claim: &mut Claim| claim.bytes = 4 * size;
    assert_eq!(ids(&b.claim_with(0, four).await), "f1 f2");
}

/// A request that no replica has in hand is deferred, since its caller is still waiting.
pub async fn a_refused_request_is_over(store: Probe) {
    let Some([a, _]) = store.replicas().await else {
        return;
    };
    let request = |id| admit_with(id, |arrival| arrival.is_request = true);
    a.apply([
        admit("a1"),
        request("a2"),
        request("a3"),
        release("a3"),
        request("b1"),
    ])
    .await;
    a.apply([block("a1"), finish("b1", Status::Failed)]).await;
    assert_eq!(
        a.apply([request("a4"), request("a4")]).await,
        [BLOCKED, DUPLICATE]
    );
    assert_eq!(
        store.state().await,
        "a1:Failed! a2:Skipped a3:Deferred b1:Failed a4:Skipped"
    );
    assert!(store.record("b1").await.summary.caller_answered);
    assert!(!store.resubmit("a4").await && store.resubmit("a1").await);
    assert_eq!(a.claim(0).await, "a1 a3");
}

/// By its job, early or late, or by its deadline.
pub async fn a_handoff_ends_once(store: Probe) {
    let Some([a, _]) = store.replicas().await else {
        return;
    };
    a.apply([
        admit("a1"),
        admit("b1"),
        admit("c1"),
        admit("d1"),
        complete("d1"),
    ])
    .await;
    assert!(a.end_handoff("b1", 0, Some("early")).await);
    a.apply([hand_off("a1", 1), hand_off("b1", 1), hand_off("c1", 1)])
        .await;
    assert!(a.end_handoff("a1", 0, None).await);
    for (id, position) in [("a1", 0), ("b1", 0), ("c1", 2), ("d1", 0), ("x1", 0)] {
        assert!(!a.end_handoff(id, position, Some("again")).await, "{id}");
    }
    let ends = |claims: Claims| {
        let records = claims.records.into_iter();
        Vec::from_iter(records.map(|record| record.handoffs[0].end.clone().map(|end| end.error)))
    };
    assert_eq!(
        ends(a.claim_with(100, |_| {}).await),
        [Some(None), Some(Some("early".into()))]
    );
    assert!(matches!(
        ends(a.claim_with(101, |_| {}).await)[..],
        [Some(Some(_))]
    ));
    assert!(!a.end_handoff("c1", 0, None).await);

    // The early failure of one job does not end the job that a resubmit starts.
    a.apply([admit("e1")]).await;
    assert!(a.end_handoff("e1", 0, Some("early")).await);
    a.apply([block("e1")]).await;
    assert!(store.resubmit("e1").await && a.claim(0).await == "e1");
    a.apply([hand_off("e1", 2)]).await;
    assert!(a.end_handoff("e1", 0, None).await);
}

/// A store may take several claims over it, and gives out none of the session until then.
pub async fn a_long_session_is_blocked_and_released_whole(store: Probe) {
    let Some([a, _]) = store.replicas().await else {
        return;
    };
    let all = Vec::from_iter((0..1300).map(|number| format!("a{number}")));
    a.apply([admit("a0"), park("a0")]).await;
    a.apply(Vec::from_iter(all[1..].iter().map(|id| admit(id))))
        .await;
    a.apply([block("a0")]).await;
    loop {
        let claims = a.claim_with(0, |_| {}).await;
        assert_eq!(ids(&claims), "");
        if !claims.unsettled {
            break;
        }
    }
    let pending = |query: &mut crate::store::Query| query.status = Some(Status::Pending);
    assert_eq!(store.find(pending).await, "");
    assert!(store.resubmit("a0").await);
    assert_eq!(
        store
            .find(|query| query.status = Some(Status::Deferred))
            .await,
        ""
    );
    assert_eq!(a.claim(0).await, all[..Claim::PER_SESSION].join(" "));
}
