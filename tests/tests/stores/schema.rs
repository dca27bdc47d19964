//! Versions, migration, and databases that are not ours.

use std::time::Duration;

use nimbus_core::catalog::Catalog;
use nimbus_core::store::{Action, ActionKind, Attempt, Change, Claim, Query, Store};
use nimbus_resolver::{ConnectError, SqlStore, connect, open};
use tokio::task::JoinSet;

use crate::support::{Database, Kind, admit, at, complete, fail, on_both, state};

on_both!(many_starts_at_once_make_one_store);
async fn many_starts_at_once_make_one_store(kind: Kind) {
    for _ in 0..3 {
        let database = Database::new(kind);
        let starts = (0..6).map(|n| {
            let url = database.url.clone();
            async move {
                let store = connect(url).await.unwrap();
                store
                    .apply("billing", &[admit(&n.to_string())])
                    .await
                    .unwrap();
            }
        });
        JoinSet::from_iter(starts).join_all().await;
        let store = open(&database.url).await.unwrap();
        assert_eq!(store.find(&Query::default()).await.unwrap().len(), 6);
    }
}

on_both!(a_newer_store_is_refused_untouched);
async fn a_newer_store_is_refused_untouched(kind: Kind) {
    let (store, database) = Database::new(kind).into_store().await;
    database.sql("UPDATE nimbus_store SET version = 2").await;
    let error = store.apply("billing", &[admit("a1")]).await.unwrap_err();
    assert!(error.to_string().contains("is now version 2"), "{error}");
    store.close().await;
    // As the last to close, this folds SQLite's log into the file.
    database.sql("SELECT * FROM nimbus_store").await;

    let before = database.fingerprint();
    for refused in [connect(&database.url).await, open(&database.url).await] {
        let error = refused.unwrap_err();
        assert!(
            matches!(
                error,
                ConnectError::Newer {
                    found: 2,
                    supported: 1,
                    ..
                }
            ),
            "{error}"
        );
    }
    assert!(database.fingerprint() == before);
}

on_both!(a_foreign_database_is_refused_untouched);
async fn a_foreign_database_is_refused_untouched(kind: Kind) {
    let database = Database::new(kind);
    if kind == Kind::Postgres {
        database.sql("CREATE SCHEMA nimbus").await;
    }
    database.sql("CREATE TABLE invoices (total BIGINT)").await;
    let before = database.fingerprint();
    for refused in [connect(&database.url).await, open(&database.url).await] {
        let error = refused.unwrap_err().to_string();
        assert!(
            error.contains("not a Nimbus store") && error.contains("invoices"),
            "{error}"
        );
    }
    assert!(database.fingerprint() == before);
}

on_both!(a_batch_that_fails_halfway_leaves_nothing);
async fn a_batch_that_fails_halfway_leaves_nothing(kind: Kind) {
    let (store, database) = Database::new(kind).into_store().await;
    store.apply("billing", &[admit("a1")]).await.unwrap();
    let batch = [complete("a1"), admit("a2")];
    // The last table that this batch writes.
    database.sql("ALTER TABLE spans RENAME TO away").await;
    store.apply("billing", &batch).await.unwrap_err();
    assert_eq!(state(&store).await, "a1:Pending");
    database.sql("ALTER TABLE away RENAME TO spans").await;
    store.apply("billing", &batch).await.unwrap();
    assert_eq!(state(&store).await, "a1:Completed a2:Pending");
}

on_both!(a_store_of_version_1_still_opens);
async fn a_store_of_version_1_still_opens(kind: Kind) {
    let (fresh, _database) = Database::new(kind).into_store().await;
    write_sample(&fresh).await;
    let old = Database::new(kind);
    old.sql(match kind {
        Kind::Sqlite => include_str!("samples/sqlite-1.sql"),
        Kind::Postgres => include_str!("samples/postgres-1.sql"),
    })
    .await;
    let old = open(&old.url).await.unwrap();
    assert_eq!(go_on_with(old).await, go_on_with(fresh).await);
}

/// The calls that the samples are dumps of.
async fn write_sample(store: &SqlStore) {
    let long = "long ".repeat(60);
    let mut attempt = Attempt::new(1, at(0), at(1));
    (attempt.succeeded, attempt.error) = (vec!["shop::note".into()], Some("timeout".into()));
    let message_id = "a1".into();
    let changes = [
        ["a1", "a2", "b1", "b2", "c1", "eé\0", &long]
            .map(admit)
            .to_vec(),
        vec![
            Change::Retry {
                message_id,
                attempt,
            },
            fail("a1", "card 7 declined"),
        ],
        vec![fail("b1", "no"), complete("c1"), complete(&long)],
    ];
    store.apply("billing", &changes.concat()).await.unwrap();
    let resubmit = Action::new(ActionKind::Resubmit, "operator", at(2));
    store.act("billing", "b1", &resubmit).await.unwrap();
    store
        .register(&["billing".into()], &Catalog::default())
        .await
        .unwrap();
}

/// All that a store shows, and what it does next.
async fn go_on_with(store: SqlStore) -> Vec<String> {
    let mut seen = Vec::new();
    let mut query = Query::default();
    query.since = Some(at(0));
    for summary in store.find(&query).await.unwrap() {
        let record = store.record("billing", &summary.message_id).await.unwrap();
        seen.push(format!("{:?}", record.unwrap()));
    }
    assert_eq!(seen.len(), 7);
    let long = "long ".repeat(60);
    let changes = [
        admit("a3"),
        admit(&long),
        admit("d1"),
        fail("d1", "card 9 declined"),
    ];
    seen.push(format!(
        "{:?}",
        store.apply("billing", &changes).await.unwrap()
    ));
    seen.push(format!(
        "{:?}",
        store
            .claim("billing", &Claim::new(9, at(3), at(9)))
            .await
            .unwrap()
    ));
    seen.push(format!(
        "{:?}",
        store.failure_groups(None, 9).await.unwrap()
    ));
    seen.push(format!("{:?}", store.catalogs().await.unwrap()));
    let store = store.retention(Duration::ZERO);
    store.prune(at(9)).await.unwrap();
    seen.push(format!("{:?}", store.counts().await.unwrap()));
    seen
}
