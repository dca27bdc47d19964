//! The in-memory store, and its bounds.

use nimbus_core::store::{Action, ActionKind, Arrival, Change, MemoryStore, Store};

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
