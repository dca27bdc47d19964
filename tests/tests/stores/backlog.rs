//! Blocking and releasing a long session holds up no other.

use std::collections::BTreeSet;
use std::sync::Arc;

use nimbus_core::store::{Action, ActionKind, Claim, Custody, Owner, Status, Store};
use nimbus_resolver::SqlStore;

use crate::support::{Database, Kind, admit, at, fail, on_both};

const BEHIND: u64 = 3_000;

async fn deferred(store: &SqlStore) -> u64 {
    let counts = store.counts().await.unwrap();
    counts[0].statuses.get(&Status::Deferred).map_or(0, |n| *n)
}

on_both!(no_write_grows_with_the_backlog);
async fn no_write_grows_with_the_backlog(kind: Kind) {
    let (store, _database) = Database::new(kind).into_store().await;
    let replica = Arc::from("replica");
    let owner = Owner::new(Arc::clone(&replica), at(100));
    let apply = async |changes: &[_]| store.apply_as("billing", &owner, changes).await.unwrap();
    let claim = async || {
        let claim = Claim::new(64, at(2), at(100));
        store.claim_as("billing", &replica, &claim).await.unwrap()
    };
    apply(&[admit("a0"), admit("b0"), fail("b0", "declined")]).await;
    let park = nimbus_core::store::Change::Park {
        message_id: "a0".into(),
        lease_until: at(100),
    };
    apply(&[park]).await;
    apply(&Vec::from_iter(
        (1..=BEHIND).map(|n| admit(&format!("a{n}"))),
    ))
    .await;

    apply(&[fail("a0", "declined")]).await;
    let mut seen = vec![0, deferred(&store).await];
    let resubmit = Action::new(ActionKind::Resubmit, "operator", at(2));
    assert!(store.act("billing", "b0", &resubmit).await.unwrap());
    let first = claim().await;
    assert_eq!(
        (first.records.len(), &*first.records[0].message_id),
        (1, "b0")
    );
    while seen.last() != Some(&BEHIND) {
        seen.push(deferred(&store).await);
        assert!(claim().await.records.is_empty(), "a blocked session ran");
    }
    assert!(
        seen.windows(2).all(|pair| pair[1] - pair[0] <= 500),
        "{seen:?}"
    );

    let mut between = BTreeSet::new();
    tokio::select! {
        acted = store.act("billing", "a0", &resubmit) => assert!(acted.unwrap()),
        () = async { loop { between.insert(deferred(&store).await); } } => {}
    }
    assert!(
        between.range(1..BEHIND).count() > 1,
        "released at once: {between:?}"
    );
    let taken = claim().await.records;
    let ids = Vec::from_iter(taken.iter().take(3).map(|record| &*record.message_id));
    assert_eq!((ids, deferred(&store).await), (vec!["a0", "a1", "a2"], 0));
}
