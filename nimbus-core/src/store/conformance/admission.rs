//! The life of one record.

use super::probe::*;
use crate::catalog::Catalog;
use crate::store::{Status, Summary};

/// Everything about an arrival is kept.
pub async fn a_new_id_runs_and_is_recorded(store: Probe) {
    let change = admit_with("a1", |a| a.conversation_id = Some("talk".into()));
    assert_eq!(store.apply([change]).await, [RUN]);
    let record = store.record("a1").await;
    let expected = Summary {
        message_type: "urn:message:Shop:Charge".into(),
        session: Some("a".into()),
        conversation_id: Some("talk".into()),
        ..Summary::new(
            record.summary.sequence,
            "billing".into(),
            "a1".into(),
            at(0),
        )
    };
    assert_eq!(record.summary, expected);
    assert_eq!(record.bytes, "body of a1");
    assert_eq!((record.attempts.len(), record.actions.len()), (0, 0));
    assert_eq!(store.maybe_record("a2").await, None);
}

/// A redelivery keeps the place, the first bytes and the history.
pub async fn a_live_record_runs_again_when_redelivered(store: Probe) {
    store
        .apply([admit("a1"), admit("b1"), retry("a1", 1)])
        .await;
    let again = admit_with("a1", |a| (a.received_at, a.bytes) = (at(7), "other".into()));
    assert_eq!(store.apply([again]).await, [rerun(0, &[1])]);
    assert_eq!(store.state().await, "a1:Pending b1:Pending");
    let record = store.record("a1").await;
    assert_eq!(record.bytes, "body of a1");
    assert_eq!(record.summary.received_at, at(0));
    assert_eq!(record.summary.updated_at, at(7));
}

/// Whether it is finished, skipped, deferred or parked.
pub async fn any_other_known_id_is_a_duplicate(store: Probe) {
    store.block_a().await;
    store.skip("a3").await;
    store.apply(["b1", "c1", "d1", "e1"].map(admit)).await;
    let ends = [
        complete("b1"),
        finish("c1", Status::Unsupported),
        finish("d1", Status::DeadLettered),
        park("e1"),
    ];
    store.apply(ends).await;
    for id in ["a1", "a2", "a3", "b1", "c1", "d1", "e1"] {
        let before = store.record(id).await;
        let again = admit_with(id, |arrival| arrival.received_at = at(99));
        assert_eq!(store.apply([again]).await, [DUPLICATE], "{id}");
        assert_eq!(store.record(id).await, before);
    }
}

/// Else moving it back from an error queue would lose it.
pub async fn a_message_that_a_broker_kept_runs_when_it_returns(store: Probe) {
    store.apply([admit("a1"), leave_to_broker("a1")]).await;
    assert_eq!(store.apply([admit("a1")]).await, [rerun(0, &[1])]);
    store.store.prune(at(CENTURY)).await.expect("prune failed");
    store.apply([admit("a2"), block("a1")]).await;
    assert_eq!(store.state().await, "a1:Failed! a2:Deferred");
    assert!(store.resubmit("a1").await);
}

/// Ids, sessions and leases are each endpoint's own.
pub async fn endpoints_share_nothing(store: Probe) {
    let other = store.elsewhere();
    store.block_a().await;
    assert_eq!(other.apply([admit("a1"), admit("a2")]).await, [RUN, RUN]);
    assert!(!other.resubmit("a1").await);
    assert!(store.resubmit("a1").await);
    assert_eq!(other.claim(9, 0).await, "");
    other.apply([park("a1")]).await;
    assert_eq!(store.claim(9, 0).await, "a1 a2 a3");
    assert_eq!(other.maybe_record("a3").await, None);
}

/// Later changes of a batch see the earlier ones, and only arrivals are answered.
pub async fn a_batch_applies_in_order(store: Probe) {
    let batch = [
        admit("a1"),
        admit("a1"),
        admit("a2"),
        block("a1"),
        admit("a3"),
        admit("a1"),
        admit("b1"),
        complete("b1"),
    ];
    let answers = [RUN, rerun(0, &[]), RUN, BLOCKED, DUPLICATE, RUN];
    assert_eq!(store.apply(batch).await, answers);
    let state = "a1:Failed! a2:Deferred a3:Deferred b1:Completed";
    assert_eq!(store.state().await, state);
    assert_eq!(store.apply([]).await, []);
}

/// The first call may have been committed although it gave an error.
pub async fn a_repeated_batch_adds_nothing(store: Probe) {
    let last = finish_with("b1", Status::Failed, |o| o.attempt = Some(attempt(2)));
    let batch = [
        admit("a1"),
        retry("a1", 1),
        admit("b1"),
        retry("b1", 1),
        last,
    ];
    store.apply(&batch).await;
    assert_eq!(store.apply(&batch).await, [rerun(0, &[1]), DUPLICATE]);
    assert_eq!(store.state().await, "a1:Pending b1:Failed");
    assert_eq!(store.record("a1").await.attempts, [attempt(1)]);
    assert_eq!(store.record("b1").await.attempts, [attempt(1), attempt(2)]);
}

/// They count the runs that never ended.
pub async fn starts_add_up_until_a_run_ends(store: Probe) {
    store.apply([admit("a1"), start("a1")]).await;
    assert_eq!(
        store.apply([start("a1"), admit("a1")]).await,
        [rerun(2, &[])]
    );
    assert_eq!(
        store.apply([retry("a1", 1), admit("a1")]).await,
        [rerun(0, &[1])]
    );
    store.apply([start("a1"), release("a1")]).await;
    assert_eq!(store.apply([admit("a1")]).await, [rerun(0, &[1])]);
    store.apply([start("a1"), block("a1")]).await;
    store.resubmit("a1").await;
    assert_eq!(store.claim_whole(&[], 1, 0).await[0].starts, 0);
}

/// Attempts are kept whole, and the reason until the message completes.
pub async fn attempts_and_outcomes_are_recorded(store: Probe) {
    store.apply([admit("a1"), retry("a1", 1)]).await;
    let summary = store.record("a1").await.summary;
    assert_eq!(
        (summary.status, summary.updated_at),
        (Status::Pending, at(2))
    );

    let last = finish_with("a1", Status::Failed, |o| o.attempt = Some(attempt(2)));
    store.apply([last]).await;
    let record = store.record("a1").await;
    assert_eq!(record.attempts, [attempt(1), attempt(2)]);
    assert_eq!(
        (record.summary.attempts, record.summary.updated_at),
        (2, at(10))
    );

    store.resubmit("a1").await;
    let reason = store.record("a1").await.summary.reason;
    assert_eq!(reason.as_deref(), Some("declined"));
    store.apply([complete("a1")]).await;
    let summary = store.record("a1").await.summary;
    assert_eq!((summary.status, summary.reason), (Status::Completed, None));
}

/// So a replica that lost a race does no harm.
pub async fn changes_to_finished_or_unknown_records_are_ignored(store: Probe) {
    store
        .apply([admit("a1"), admit("a2"), complete("a1")])
        .await;
    let before = store.record("a1").await;
    for id in ["a1", "a9"] {
        store
            .apply([start(id), retry(id, 5), park(id), release(id), block(id)])
            .await;
    }
    assert_eq!(store.record("a1").await, before);
    assert_eq!(store.apply([admit("a3")]).await, [RUN]);
    assert_eq!(store.state().await, "a1:Completed a2:Pending a3:Pending");
}

/// Every start of a process registers again.
pub async fn registering_twice_disturbs_nothing(store: Probe) {
    store.apply([admit("a1")]).await;
    for endpoints in [&["billing".to_owned()][..], &["billing".to_owned()], &[]] {
        let catalog = Catalog::default();
        let done = store.store.register(endpoints, &catalog).await;
        done.expect("register failed");
    }
    assert_eq!(store.state().await, "a1:Pending");
}
