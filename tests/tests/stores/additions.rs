//! What is added to the schema of version 1, who adds it, and who can go on without it.

use nimbus_core::store::Store;
use nimbus_core::{Bus, SendOptions};
use nimbus_resolver::{connect, open};
use nimbus_tests::postgres::Cluster;

use crate::support::{Database, Kind, admit, on_both, state};
use crate::system::{Charge, Charges, until};

async fn of_version_1(kind: Kind) -> Database {
    let database = Database::new(kind);
    let sample = match kind {
        Kind::Sqlite => include_str!("samples/sqlite-1.sql"),
        Kind::Postgres => include_str!("samples/postgres-1.sql"),
    };
    database.sql(sample).await;
    database
}

on_both!(only_a_service_adds_and_the_version_stays);
async fn only_a_service_adds_and_the_version_stays(kind: Kind) {
    let database = of_version_1(kind).await;
    let tool = open(&database.url).await.unwrap();
    let before = state(&tool).await;
    assert!(tool.custody().is_none());

    let service = connect(&database.url).await.unwrap();
    assert!(service.custody().is_some() && service.timers().is_some());
    assert_eq!(state(&service).await, before);
    // Released programs stop at any other version, and this fails on one.
    let check = "CREATE TABLE seen (version BIGINT CHECK (version = 1));
        INSERT INTO seen SELECT version FROM nimbus_store";
    database.sql(check).await;
    tool.apply("billing", &[admit("z1")]).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_user_who_may_only_write_rows_goes_on_and_gains_what_the_owner_adds() {
    let database = of_version_1(Kind::Postgres).await;
    let grants = "CREATE ROLE clerk LOGIN PASSWORD 'ink'; GRANT USAGE ON SCHEMA nimbus TO clerk;
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA nimbus TO clerk;
        GRANT USAGE ON ALL SEQUENCES IN SCHEMA nimbus TO clerk";
    database.sql(grants).await;
    let owner = format!("nimbus:{}@", Cluster::shared().password());
    let (url, charges) = (
        database.url.replace(&owner, "clerk:ink@"),
        Charges::default(),
    );
    let schedule = async |number| {
        let builder = Bus::builder().store(connect(&url).await.unwrap());
        let bus = builder.state(charges.clone()).start().await.unwrap();
        let (before, soon) = (charges.count(), std::time::Duration::from_millis(50));
        bus.send(Charge { order: 1, number }).await.unwrap();
        let scheduled =
            (bus.send_with(Charge { order: 2, number }, SendOptions::new().delay(soon))).await;
        let expected = before + 1 + usize::from(scheduled.is_ok());
        until("they ran", async || charges.count() == expected).await;
        bus.shutdown().await.unwrap();
        scheduled
    };
    let refused = schedule(1).await.unwrap_err().to_string();
    assert!(refused.contains("a user who owns its tables"), "{refused}");
    connect(&database.url).await.unwrap();
    schedule(2).await.unwrap();
}
