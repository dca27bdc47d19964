//! The stores: in memory, on SQLite and on PostgreSQL.

mod additions;
mod backlog;
mod connecting;
mod memory;
mod operator;
mod outage;
mod postgres_links;
mod schema;
mod support;
mod system;
mod time;
mod waiting_sample;

use std::time::Duration;

use nimbus_core::store::conformance::compare_with_memory;
use nimbus_core::store::{Query, Status, Store};
use support::{Database, Kind, on_both};

mod sqlite {
    use super::*;

    nimbus_core::store_conformance!(Database::new(Kind::Sqlite).into_store());
}

mod postgres {
    use super::*;

    nimbus_core::store_conformance!(
        #[ignore = "needs PostgreSQL"]
        Database::new(Kind::Postgres).into_store()
    );
}

on_both!(random_calls_agree_with_memory_and_with_the_counts);
async fn random_calls_agree_with_memory_and_with_the_counts(kind: Kind) {
    for seed in 1..=2 {
        let retention = Duration::from_hours(1);
        let (store, _database) = Database::new(kind).into_store().await;
        let store = store.retention(retention);
        compare_with_memory(&store, retention, seed, 600).await;

        let mut query = Query::default();
        query.limit = Some(usize::MAX);
        let mut blockers = 0;
        for counts in store.counts().await.unwrap() {
            query.endpoint = Some(counts.endpoint.clone());
            let all = store.find(&query).await.unwrap();
            for status in Status::ALL {
                let found = all.iter().filter(|record| record.status == *status).count();
                assert_eq!(counts.statuses.get(status).map_or(0, |n| *n), found as u64);
            }
            let blocking = all.iter().filter(|record| record.blocks_session).count();
            assert_eq!(counts.blocked_sessions, blocking as u64);
            blockers += blocking;
        }
        let blocked = store.blocked_sessions(None, None, 999).await.unwrap();
        assert_eq!(blocked.len(), blockers);
        query.endpoint = None;
        for group in store.failure_groups(None, 999).await.unwrap() {
            let errors = nimbus_resolver::operator::ErrorFilter::group(&group.id);
            let members = store.find_in(&query, Some(&errors)).await.unwrap();
            assert_eq!(
                (members.len() as u64, &members[0]),
                (group.count, &group.latest)
            );
        }
    }
}
