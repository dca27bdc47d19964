//! Leases on parked records.

use super::probe::*;
use crate::store::{Claim, Status};

/// Parks records that nobody holds, in the order given.
async fn park_all(store: &Probe, ids: &[impl AsRef<str>]) {
    for make in [admit, park, release] {
        let changes = Vec::from_iter(ids.iter().map(|id| make(id.as_ref())));
        store.apply(changes).await;
    }
}

/// A live record is the transport's.
pub async fn a_claim_takes_only_parked_records(store: Probe) {
    assert_eq!(store.claim(9, 0).await, "");
    store.apply([admit("a1"), admit_unordered("b1")]).await;
    assert_eq!(store.claim(9, CENTURY).await, "");
}

/// Across sessions, and up to the limit.
pub async fn a_claim_takes_records_in_order_of_arrival(store: Probe) {
    park_all(&store, &["b1", "a1", "b2", "c1", "a2", "d1"]).await;
    assert_eq!(store.claim(0, 0).await, "");
    assert_eq!(store.claim(3, 0).await, "b1 a1 b2");
    assert_eq!(store.claim(usize::MAX, 0).await, "c1 d1");
}

/// So a long session does not starve a short one.
pub async fn a_claim_takes_few_records_from_one_session(store: Probe) {
    let mut ids = Vec::from_iter((0..Claim::PER_SESSION + 5).map(|n| format!("a{n}")));
    ids.push("b1".into());
    park_all(&store, &ids).await;
    let (first, rest) = ids.split_at(Claim::PER_SESSION);
    let limit = Claim::PER_SESSION + 2;
    assert_eq!(store.claim(limit, 0).await, first.join(" ") + " b1");
    store
        .apply(Vec::from_iter(first.iter().map(|id| complete(id))))
        .await;
    assert_eq!(store.claim(limit, 0).await, rest[..5].join(" "));
}

/// Even a lease on a later record, and up to its very end.
pub async fn any_lease_keeps_a_session_from_other_claims(store: Probe) {
    park_all(&store, &["a1", "a2", "a3"]).await;
    assert_eq!(store.claim(2, 0).await, "a1 a2");
    store.apply([release("a1")]).await;
    assert_eq!(store.claim(9, LEASE).await, "");
    store.apply([release("a2")]).await;
    assert_eq!(store.claim(9, LEASE).await, "a1 a2 a3");
}

/// The claim says so, with all that the bus needs to run the record.
pub async fn an_expired_lease_is_taken_over(store: Probe) {
    store
        .apply([
            admit("a1"),
            admit("a2"),
            retry("a1", 1),
            start("a1"),
            park("a1"),
        ])
        .await;
    let claimed = store.claim_whole(&[], 9, LEASE + 1).await;
    let [first, second] = &claimed[..] else {
        panic!("expected two records: {claimed:?}");
    };
    assert_eq!(
        (&*first.message_id, first.session.as_deref()),
        ("a1", Some("a"))
    );
    assert_eq!(
        (first.ordered, first.interrupted, first.resubmitted),
        (true, true, false)
    );
    assert_eq!((first.starts, &first.attempts[..]), (1, &[attempt(1)][..]));
    assert_eq!(first.bytes, "body of a1");
    assert!(!second.interrupted);
}

/// Before anything is taken, and even once they have expired.
pub async fn a_claim_renews_the_leases_that_it_holds(store: Probe) {
    store.apply([admit("a1"), park("a1")]).await;
    assert!(store.claim_whole(&["a1"], 0, 20).await.is_empty());
    assert_eq!(store.claim(9, 20 + LEASE).await, "");
    assert!(store.claim_whole(&["a1"], 9, 100).await.is_empty());
    assert_eq!(store.claim(9, 100 + LEASE).await, "");
    assert_eq!(store.claim(9, 101 + LEASE).await, "a1");
}

/// Nor does a live or unknown record get one.
pub async fn an_ended_lease_is_not_renewed(store: Probe) {
    store
        .apply([admit("a0"), admit("a1"), park("a1"), release("a1")])
        .await;
    store.claim_whole(&["a0", "a1", "a9"], 0, 0).await;
    let claimed = store.claim_whole(&[], 9, 0).await;
    let seen = Vec::from_iter(claimed.iter().map(|c| (&*c.message_id, c.interrupted)));
    assert_eq!(seen, [("a1", false)]);
}

/// Its key does not tie it to any other.
pub async fn an_unordered_record_has_a_lease_of_its_own(store: Probe) {
    for id in ["a1", "a2"] {
        store
            .apply([admit_unordered(id), finish(id, Status::Failed)])
            .await;
        store.resubmit(id).await;
    }
    assert_eq!(store.claim(1, 0).await, "a1");
    assert_eq!(store.claim(9, 5).await, "a2");
    assert_eq!(store.claim(9, LEASE + 1).await, "a1");
}

/// As replicas do.
pub async fn concurrent_claims_never_share_a_session(store: Probe) {
    let ids = ('a'..='x').flat_map(|session| [1, 2].map(|n| format!("{session}{n}")));
    park_all(&store, &Vec::from_iter(ids)).await;
    let mut sessions = Vec::new();
    for _ in 0..6 {
        let claim = || store.claim(1, 0);
        let taken = tokio::join!(claim(), claim(), claim(), claim());
        sessions.extend(<[String; 4]>::from(taken));
    }
    sessions.sort();
    assert_eq!(
        sessions,
        Vec::from_iter(('a'..='x').map(|s| format!("{s}1")))
    );
}
