//! The in-memory store, and its bounds.

use std::time::Duration;

use nimbus_core::store::{
    Action, ActionKind, Admission, Arrival, Attempt, Change, MemoryStore, Outcome, Record, Status,
    Store,
};

use crate::support::{admit, at, complete, fail, state};

nimbus_core::store_conformance!(async { (MemoryStore::new(), ()) });

#[tokio::test]
async fn history_is_capped_by_count_and_unresolved_records_stay() {
    let store = MemoryStore::new().history_limit(2);
    let unresolved = [admit("a1"), admit("a2"), fail("a1", "no"), admit("b1")];
    store.apply("billing", &unresolved).await.unwrap();
    for id in ["c1", "c2", "c3"] {
        store
            .apply("billing", &[admit(id), complete(id)])
            .await
            .unwrap();
    }
    let expected = "a1:Failed a2:Deferred b1:Pending c2:Completed c3:Completed";
    assert_eq!(state(&store).await, expected);

    let skip = Action::new(ActionKind::Skip, "operator", at(2));
    assert!(store.act("billing", "a2", &skip).await.unwrap());
    assert_eq!(
        state(&store).await,
        "a1:Failed a2:Skipped b1:Pending c3:Completed"
    );
}

#[tokio::test]
async fn history_is_capped_at_ten_mebibytes_by_default() {
    let store = MemoryStore::new();
    let large = |id| Change::Admit(Arrival::new(id, vec![0; 4 << 20], at(0)));
    for id in ["a", "b", "c"] {
        store
            .apply("billing", &[large(id), fail(id, "no")])
            .await
            .unwrap();
    }
    for id in ["d", "e", "f"] {
        store
            .apply("shipping", &[large(id), complete(id)])
            .await
            .unwrap();
    }
    assert_eq!(
        state(&store).await,
        "a:Failed b:Failed c:Failed e:Completed f:Completed"
    );
}

/// A message that completes at its first attempt, at `second`.
fn first_time(id: &str, size: usize, second: u64) -> [Change; 2] {
    let mut arrival = Arrival::new(id, format!("{id:é<size$}"), at(second - 3));
    arrival.message_type = "urn:message:Shop:Charge".into();
    arrival.session = size.is_multiple_of(2).then(|| format!("ключ {id}").into());
    arrival.conversation_id = size.is_multiple_of(3).then(|| "".into());
    let mut attempt = Attempt::new(1, at(second - 2), at(second - 1));
    attempt.succeeded = vec!["charge".into(), "notify".into()];
    let mut outcome = Outcome::new(id, Status::Completed, at(second));
    outcome.attempt = Some(attempt);
    [Change::Admit(arrival), Change::Finish(outcome)]
}

async fn is_remembered(store: &MemoryStore, endpoint: &str, id: &str) -> bool {
    store.apply(endpoint, &[admit(id)]).await.unwrap() == [Admission::Duplicate]
}

#[tokio::test]
async fn completed_records_of_any_size_read_back_whole_until_they_are_dropped() {
    let store = MemoryStore::new().history_limit(200);
    let changes = Vec::from_iter((0..300).map(|n| first_time(&format!("m{n}"), n * 11, 5)));
    for each in &changes {
        store.apply("billing", each).await.unwrap();
    }
    for each in &changes[100..] {
        let [Change::Admit(arrival), Change::Finish(outcome)] = each else {
            unreachable!()
        };
        let record = store.record("billing", &arrival.message_id).await.unwrap();
        let Record {
            summary,
            bytes,
            attempts,
            ..
        } = record.unwrap();
        assert_eq!(bytes, arrival.bytes);
        assert_eq!(attempts, outcome.attempt.as_slice());
        assert_eq!(summary.message_type, *arrival.message_type);
        assert_eq!(summary.session.as_deref(), arrival.session.as_deref());
        assert_eq!(
            summary.conversation_id.as_deref(),
            arrival.conversation_id.as_deref()
        );
        assert_eq!((summary.received_at, summary.updated_at), (at(2), at(5)));
        assert!(is_remembered(&store, "billing", &arrival.message_id).await);
    }
    assert!(!is_remembered(&store, "billing", "m99").await);
    assert!(!is_remembered(&store, "shipping", "m100").await);
}

#[tokio::test]
async fn pruning_finds_old_records_behind_newer_ones() {
    let store = MemoryStore::new().retention(Duration::from_secs(10));
    for (id, second) in [("a", 5), ("b", 50), ("c", 5), ("d", 50)] {
        store
            .apply("billing", &first_time(id, 9, second))
            .await
            .unwrap();
    }
    store.prune(at(55)).await.unwrap();
    assert_eq!(state(&store).await, "b:Completed d:Completed");
    assert!(is_remembered(&store, "billing", "d").await);
    assert!(!is_remembered(&store, "billing", "c").await);
}
