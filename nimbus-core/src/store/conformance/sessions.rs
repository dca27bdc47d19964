//! Blocking, deferring and parking.

use super::probe::*;
use crate::store::Status;

/// Other sessions, and earlier records of its own, go on.
pub async fn a_blocking_failure_defers_the_later_records(store: Probe) {
    store.apply(["a0", "a1", "b1", "a2"].map(admit)).await;
    store.apply([block("a1")]).await;
    assert_eq!(
        store.apply([admit("a3"), admit("b2")]).await,
        [BLOCKED, RUN]
    );
    let state = "a0:Pending a1:Failed! b1:Pending a2:Deferred a3:Deferred b2:Pending";
    assert_eq!(store.state().await, state);
    assert_eq!(store.claim(9, 0).await, "");
}

/// They show its key, and nothing more.
pub async fn unordered_records_are_outside_their_session(store: Probe) {
    store
        .apply([admit_unordered("a0"), admit("a1"), admit_unordered("a2")])
        .await;
    store.apply([park("a0"), block("a0")]).await;
    assert_eq!(store.apply([admit("a3")]).await, [RUN]);
    store.apply([block("a1")]).await;
    assert_eq!(store.apply([admit_unordered("a4")]).await, [RUN]);
    let state = "a0:Failed a1:Failed! a2:Pending a3:Deferred a4:Pending";
    assert_eq!(store.state().await, state);
    assert_eq!(
        store.find(|q| q.session = Some("a".into())).await,
        "a4 a3 a2 a1 a0"
    );
}

/// Resubmitted, it then runs beside the session, even a blocked one.
pub async fn a_failure_that_does_not_block_leaves_its_session(store: Probe) {
    store
        .apply([admit("a1"), admit("a2"), finish("a1", Status::Failed)])
        .await;
    store.resubmit("a1").await;
    assert_eq!(store.apply([admit("a3")]).await, [RUN]);
    store.apply([block("a2")]).await;
    let claimed = store.claim_whole(&[], 9, 0).await;
    let seen = Vec::from_iter(claimed.iter().map(|c| (&*c.message_id, c.ordered)));
    assert_eq!(seen, [("a1", false)]);
    assert_eq!(claimed[0].session.as_deref(), Some("a"));
}

/// The running record is leased, so nobody takes the rest.
pub async fn parking_takes_the_later_records_and_holds_the_session(store: Probe) {
    store.apply(["a0", "a1", "a2", "b1"].map(admit)).await;
    store.apply([park("a1")]).await;
    let answers = store.apply([admit("a2"), admit("a3"), admit("b1")]).await;
    assert_eq!(answers, [DUPLICATE, HELD, rerun(0, &[])]);
    assert_eq!(store.claim(9, 0).await, "");
    store.apply([complete("a1")]).await;
    assert_eq!(store.claim(9, 0).await, "a2 a3");
}

/// Also in the middle of a batch.
pub async fn a_session_is_held_until_its_last_parked_record_ends(store: Probe) {
    store
        .apply([admit("a1"), admit("a2"), admit("a3"), park("a1")])
        .await;
    let answers = store
        .apply([complete("a1"), complete("a3"), admit("a4")])
        .await;
    assert_eq!(answers, [HELD]);
    let answers = store
        .apply([complete("a2"), complete("a4"), admit("a5")])
        .await;
    assert_eq!(answers, [RUN]);
}

/// It keeps its place ahead of later ones.
pub async fn a_redelivery_into_a_held_session_is_parked(store: Probe) {
    store.apply(["a1", "a2", "b1", "b2"].map(admit)).await;
    store.apply([block("a2"), park("b2"), release("b2")]).await;
    assert_eq!(
        store.apply([admit("a1"), admit("b1")]).await,
        [BLOCKED, HELD]
    );
    let state = "a1:Deferred a2:Failed! b1:Pending b2:Pending";
    assert_eq!(store.state().await, state);
    assert_eq!(store.claim(9, 0).await, "b1 b2");
}

/// So the session can be taken again as soon as it is unblocked.
pub async fn deferred_records_lose_their_leases(store: Probe) {
    store.block_a().await;
    store.resubmit("a1").await;
    assert_eq!(store.claim(9, 0).await, "a1 a2 a3");
    store.apply([complete("a1"), block("a2")]).await;
    assert_eq!(store.state().await, "a1:Completed a2:Failed! a3:Deferred");
    store.claim_whole(&["a3"], 0, 1).await;
    store.skip("a2").await;
    let claimed = store.claim_whole(&[], 9, 2).await;
    let seen = Vec::from_iter(claimed.iter().map(|c| (&*c.message_id, c.interrupted)));
    assert_eq!(seen, [("a3", false)]);
}

/// A deferred record may have been running elsewhere, and may fail too.
pub async fn a_session_is_blocked_until_its_last_blocker_goes(store: Probe) {
    store.block_a().await;
    store.apply([block("a2")]).await;
    store.skip("a1").await;
    assert_eq!(store.state().await, "a1:Skipped a2:Failed! a3:Deferred");
    store.skip("a2").await;
    assert_eq!(store.claim(9, 0).await, "a3");
}

/// Whichever wins, no arrival is left deferred in a free session, or runs ahead of its turn.
pub async fn arrivals_that_race_an_operator_keep_their_order(store: Probe) {
    for session in 'a'..='t' {
        let [first, second, third] = [1, 2, 3].map(|n| format!("{session}{n}"));
        store
            .apply([admit(&first), admit(&second), block(&first)])
            .await;
        let (acted, answers) = tokio::join!(store.skip(&first), store.apply([admit(&third)]));
        assert!(acted);
        assert!(answers == [BLOCKED] || answers == [HELD], "{answers:?}");
        assert_eq!(store.claim(9, 0).await, format!("{second} {third}"));
    }
}
