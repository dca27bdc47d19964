//! Transactional handlers and the outbox on PostgreSQL.

#![cfg(unix)]

#[macro_use]
mod support;
mod handlers;
mod mistakes;
mod relay;
mod schema;
mod system;

use std::sync::Arc;

use nimbus_core::store::Status;
use nimbus_sqlx::{Outbox, Transactional};
use nimbus_tests::postgres::Cluster;
use nimbus_tests::proxy::Proxy;
use sqlx::{PgPool, Postgres as Db, Sqlite as OtherDb};
use support::*;
use system::*;
use tokio::sync::Notify;

const SCHEMA_1: &str = include_str!("samples/postgres-1.sql");

/// An empty database, behind a proxy.
struct Place {
    url: String,
    proxy: Proxy,
}

impl Place {
    fn new() -> Self {
        let cluster = Cluster::shared();
        let proxy = Proxy::to(cluster.port());
        let [from, to] = [cluster.port(), proxy.port()].map(|port| format!(":{port}/"));
        let url = cluster.create_database().replace(&from, &to);
        Self { url, proxy }
    }
}

scenarios!(#[ignore = "needs PostgreSQL"]);

/// Has each COMMIT of a row in `entries` run this first.
async fn at_commit(service: &Service, statement: &str) {
    let sql = format!(
        "CREATE FUNCTION hook() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN {statement}; RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER hook AFTER INSERT ON entries INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION hook()"
    );
    service.sql(&sql).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_answer_is_lost_is_found_in_the_inbox() {
    let (service, script) = (Service::new().await, Script::succeeding());
    service.sql("CREATE TABLE go ()").await;
    let wait = "WHILE NOT EXISTS (SELECT FROM go) LOOP PERFORM pg_sleep(0.05); END LOOP";
    at_commit(&service, wait).await;
    let (bus, wire) = service.start(&script).await;
    bus.send_with(book(1), with_id(1)).await.unwrap();
    let committing = "pg_stat_activity WHERE datname = current_database() AND query = 'COMMIT'
        AND wait_event = 'PgSleep'";
    until("it commits", async || service.count(committing).await == 1).await;
    service.place.proxy.cut();

    // The answer is "not yet" for as long as the server works on it.
    until_degraded(&bus, "another transaction").await;
    service.sql("INSERT INTO go DEFAULT VALUES").await;
    assert_eq!(outcome(&bus, 1).await.status, Status::Completed);
    assert_eq!((script.runs(), wire.numbers()), (vec![1], vec![1]));
    assert_eq!(service.entries().await, [1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_lost_connection_costs_no_retry_unless_the_handler_always_loses_it() {
    const DIE: &str = "pg_terminate_backend(pg_backend_pid())";
    let service = Service::new().await;
    service.sql("CREATE SEQUENCE commits").await;
    let hook = format!("IF NEW.number = 1 AND nextval('commits') = 1 THEN PERFORM {DIE}; END IF");
    at_commit(&service, &hook).await;
    let script = Script::new(async |mut call| {
        if matches!((call.number, call.earlier), (2, 0) | (3, _)) {
            let die = sqlx::query(sqlx::AssertSqlSafe(format!("SELECT {DIE}")));
            die.execute(&mut *call.tx).await?;
        }
        Ok(())
    });
    let (bus, wire) = service.start(&script).await;
    for number in 1..=3 {
        bus.send_with(book(number), with_id(number)).await.unwrap();
        bus.idle().await;
    }
    assert_failed(&bus, 3, &["terminating connection"]).await;
    assert_eq!(script.runs()[..5], [1, 1, 2, 2, 3]);
    assert_eq!(service.entries().await, [1, 2]);
    assert_eq!(wire.numbers(), [1, 2]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_refused_commit_and_a_swallowed_error_fail_the_message() {
    let service = Service::new().await;
    at_commit(&service, "RAISE 'the books do not balance'").await;
    let script = Script::new(async |mut call| {
        if call.number == 2 {
            let _ = sqlx::query("SELECT 1 / 0").execute(&mut *call.tx).await;
        }
        Ok(())
    });
    let (bus, wire) = service.start(&script).await;
    for (number, reason) in [(1, "do not balance"), (2, "savepoint")] {
        bus.send_with(book(number), with_id(number)).await.unwrap();
        assert_failed(&bus, number, &["could not commit", reason]).await;
    }
    assert_eq!((script.runs(), wire.numbers()), (vec![1, 2], vec![]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn handlers_that_use_the_pool_and_ask_each_other_never_deadlock() {
    for connections in [1, 2, 3] {
        let service = Service::at(Place::new(), connections).await;
        let pool = service.pool.clone();
        // Each command asks a handler that asks a third, and all three hold a transaction.
        let script = Script::new(move |call| {
            let pool = pool.clone();
            async move {
                sqlx::query("SELECT 1").execute(&pool).await?;
                let number = call.number + 100;
                if number < 300 {
                    call.ctx.request(Ask { number }).await?;
                }
                drop(call.tx);
                Ok(())
            }
        });
        let (bus, _) = service.start(&script).await;
        for number in 0..20 {
            bus.send(book(number)).await.unwrap();
        }
        bus.idle().await;
        assert_eq!(service.entries().await.len(), 60, "{connections}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_frozen_replica_holds_up_only_its_own_messages() {
    let (service, thaw) = (Service::at(Place::new(), 4).await, Arc::new(Notify::new()));
    let thawed = Arc::clone(&thaw);
    let frozen = Script::new(move |call| {
        let thawed = Arc::clone(&thawed).notified_owned();
        async move {
            thawed.await;
            drop(call);
            Ok(())
        }
    });
    let (first, _) = service.start(&frozen).await;
    // The other has room for one transaction.
    let pool = sqlx::pool::PoolOptions::<Db>::new().max_connections(2);
    let pool = pool.connect(&service.place.url).await.unwrap();
    let (script, wire) = (Script::succeeding(), Wire::default());
    let second = service.builder(&script, &wire);
    let second = second.outbox(Outbox::open(pool).await.unwrap());
    let second = second.start().await.unwrap();
    for number in 1..=3 {
        first
            .send_with(book(number), with_id(number))
            .await
            .unwrap();
    }
    let open = "pg_stat_activity WHERE datname = current_database()
        AND state = 'idle in transaction' AND query LIKE 'INSERT INTO entries%'";
    until("it freezes", async || service.count(open).await == 3).await;

    for number in 1..=4 {
        let sent = second.send_with(book(number), with_id(number)).await;
        sent.unwrap();
    }
    until("other work flows", async || wire.numbers() == [4]).await;
    until_degraded(&second, "another transaction").await;
    thaw.notify_waiters();
    assert_eq!(outcome(&second, 3).await.status, Status::Completed);
    assert_eq!(service.entries().await, [1, 2, 3, 4]);
    until_healthy(&second).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_entry_that_commits_after_a_later_one_is_still_sent() {
    let (service, wire) = (Service::new().await, Wire::default());
    let bus = service.sender(&wire).start().await.unwrap();
    let mut slow = service.pool.begin().await.unwrap();
    bus.within(&mut slow).publish(booked("a", 1)).await.unwrap();
    service.commit(&bus, "a", 2).await;
    bus.idle().await;
    slow.commit().await.unwrap();
    bus.idle().await;
    assert_eq!(wire.numbers(), [2, 1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_relay_waits_for_its_database_and_says_so() {
    let (service, wire) = (Service::new().await, Wire::default());
    let bus = service.sender(&wire).start().await.unwrap();
    service.place.proxy.refuse();
    until_degraded(&bus, "the outbox cannot be relayed").await;
    let report = bus.health_report();
    assert!(report.is_live && !report.is_ready, "{report}");
    service.place.proxy.restore();
    service.commit(&bus, "a", 1).await;
    until("it leaves", async || wire.numbers() == [1]).await;
    until_healthy(&bus).await;
    assert!(bus.health_report().is_ready);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_handler_keeps_the_users_settings_and_needs_few_rights() {
    let mut service = Service::new().await;
    let store = nimbus_resolver::connect(&service.place.url).await.unwrap();
    let role = format!("clerk{}", service.place.proxy.port());
    let password = Cluster::shared().password();
    let grant = format!(
        "CREATE ROLE {role} LOGIN PASSWORD '{password}';
         ALTER ROLE {role} SET default_transaction_isolation = serializable;
         GRANT SELECT, INSERT, UPDATE, DELETE ON nimbus_inbox, nimbus_outbox, entries TO {role};
         GRANT SELECT ON nimbus_outbox_version TO {role}"
    );
    service.sql(&grant).await;
    let url = service
        .place
        .url
        .replace("//nimbus:", &format!("//{role}:"));
    service.pool = PgPool::connect(&url).await.unwrap();
    service.outbox = Outbox::open(service.pool.clone()).await.unwrap();

    let script = Script::new(async |mut call| {
        let settings = "SELECT concat_ws(' ', current_setting('transaction_isolation'),
            current_setting('search_path'), current_setting('enable_seqscan'))";
        let settings: String = sqlx::query_scalar(settings)
            .fetch_one(&mut *call.tx)
            .await?;
        assert_eq!(settings, r#"serializable "$user", public on"#);
        Ok(())
    });
    let builder = service.builder(&script, &Wire::default()).store(store);
    let bus = builder.start().await.unwrap();
    let mut tx = service.pool.begin().await.unwrap();
    bus.within(&mut tx).send(book(1)).await.unwrap();
    tx.commit().await.unwrap();
    bus.idle().await;
    assert_eq!(service.entries().await, [1]);
}
