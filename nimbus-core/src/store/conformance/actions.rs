//! Resubmit and skip.

use super::probe::*;
use crate::store::{Action, ActionKind, Status};

/// It runs first, and what waited runs ahead of newer arrivals.
pub async fn resubmit_releases_the_session_in_order(store: Probe) {
    store.block_a().await;
    assert!(store.resubmit("a1").await);
    assert_eq!(store.state().await, "a1:Pending a2:Pending a3:Pending");
    assert_eq!(
        store.apply([admit("a1"), admit("a4")]).await,
        [DUPLICATE, HELD]
    );
    let claimed = store.claim_whole(&[], 9, 0).await;
    let seen = Vec::from_iter(claimed.iter().map(|c| (&*c.message_id, c.resubmitted)));
    assert_eq!(
        seen,
        [("a1", true), ("a2", false), ("a3", false), ("a4", false)]
    );
}

/// With nothing left to wait, the session is free.
pub async fn skip_releases_the_session_without_its_blocker(store: Probe) {
    store.block_a().await;
    assert!(store.skip("a1").await);
    assert_eq!(store.state().await, "a1:Skipped a2:Pending a3:Pending");
    assert_eq!(store.claim(9, 0).await, "a2 a3");
    store.apply([admit("b1"), block("b1")]).await;
    assert!(store.skip("b1").await);
    assert_eq!(store.apply([admit("b2")]).await, [RUN]);
}

/// It does not run when the session is released.
pub async fn skipping_a_deferred_record_leaves_the_session_blocked(store: Probe) {
    store.block_a().await;
    assert!(store.skip("a2").await);
    assert_eq!(store.state().await, "a1:Failed! a2:Skipped a3:Deferred");
    store.resubmit("a1").await;
    assert_eq!(store.claim(9, 0).await, "a1 a3");
}

/// Each kind of failure takes either action.
pub async fn every_failure_can_be_resubmitted_or_skipped(store: Probe) {
    for status in [Status::Failed, Status::DeadLettered, Status::Unsupported] {
        let (again, never) = (format!("a{status}"), format!("b{status}"));
        store.apply([admit(&again), finish(&again, status)]).await;
        store.apply([admit(&never), finish(&never, status)]).await;
        assert!(store.resubmit(&again).await && store.skip(&never).await);
        assert_eq!(store.claim(9, 0).await, again);
        assert_eq!(store.record(&never).await.summary.status, Status::Skipped);
    }
}

/// Including a failure whose message a broker keeps.
pub async fn an_action_that_is_not_allowed_changes_nothing(store: Probe) {
    store.block_a().await;
    store.skip("a3").await;
    store.apply(["b1", "c1", "d1", "e1"].map(admit)).await;
    store
        .apply([complete("b1"), park("c1"), leave_to_broker("d1")])
        .await;
    for id in ["a3", "b1", "c1", "d1", "e1", "missing"] {
        let before = store.maybe_record(id).await;
        assert!(!store.resubmit(id).await && !store.skip(id).await, "{id}");
        assert_eq!(store.maybe_record(id).await, before);
    }
    assert!(!store.resubmit("a2").await);
}

/// Oldest first, and without what the operator saw.
pub async fn actions_are_recorded(store: Probe) {
    store.block_a().await;
    let first = Action::new(ActionKind::Resubmit, "first", at(20));
    let second = Action::new(ActionKind::Skip, "second", at(40));
    let seen_attempts = Some(0);
    store
        .act(
            "a1",
            &Action {
                seen_attempts,
                ..first.clone()
            },
        )
        .await;
    store.apply([block("a1")]).await;
    store.act("a1", &second).await;
    let record = store.record("a1").await;
    assert_eq!(record.actions, [first, second]);
    assert_eq!(record.summary.updated_at, at(40));
    assert_eq!(store.record("a2").await.summary.updated_at, at(0));
}

/// A repeated request must not resubmit a message that has failed again.
pub async fn an_action_on_an_outdated_view_is_refused(store: Probe) {
    let request = Action {
        seen_attempts: Some(1),
        ..action(ActionKind::Resubmit)
    };
    store
        .apply([admit("a1"), retry("a1", 1), block("a1")])
        .await;
    assert!(store.act("a1", &request).await);
    store.apply([retry("a1", 2), block("a1")]).await;
    assert!(!store.act("a1", &request).await);
    assert_eq!(store.state().await, "a1:Failed!");
}

/// Even when they disagree.
pub async fn concurrent_operators_act_once(store: Probe) {
    for id in ('a'..='j').map(String::from) {
        store.apply([admit(&id), block(&id)]).await;
        let acted = tokio::join!(store.resubmit(&id), store.skip(&id), store.resubmit(&id));
        assert_eq!(<[bool; 3]>::from(acted).iter().filter(|a| **a).count(), 1);
        assert_eq!(store.record(&id).await.actions.len(), 1);
    }
}
