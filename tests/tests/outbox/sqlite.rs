//! Transactional handlers and the outbox on SQLite.

#[macro_use]
mod support;
mod handlers;
mod mistakes;
mod relay;
mod schema;
mod system;

use std::time::Duration;

use nimbus_core::store::Status;
use nimbus_core::transport::Health;
use sqlx::{Postgres as OtherDb, Sqlite as Db};
use support::*;
use system::*;

const SCHEMA_1: &str = include_str!("samples/sqlite-1.sql");

/// An empty database.
struct Place {
    url: String,
    _folder: tempfile::TempDir,
}

impl Place {
    fn new() -> Self {
        let _folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}/service.db?mode=rwc", _folder.path().display());
        Self { url, _folder }
    }
}

scenarios!();

#[tokio::test]
async fn asking_another_transactional_handler_fails_at_once() {
    let service = Service::new().await;
    let script = Script::new(async |call| {
        call.ctx.request(Ask { number: 2 }).await?;
        Ok(())
    });
    let (bus, _) = service.start(&script).await;
    bus.send_with(book(1), with_id(1)).await.unwrap();
    assert_failed(&bus, 1, &["one writer", "Test:Ask"]).await;
}

#[tokio::test]
async fn a_long_transaction_does_not_cost_the_lease_of_a_store_in_the_same_file() {
    let place = Place::new();
    let store = nimbus_resolver::connect(&place.url).await.unwrap();
    let service = Service::at(place, 5).await;
    let script = Script::new(async |call| {
        if call.number == 1 {
            tokio::time::sleep(Duration::from_secs(14)).await;
        }
        Ok(())
    });
    let wire = Wire::default();
    let builder = service.builder(&script, &wire).store(store.clone());
    let bus = builder.start().await.unwrap();
    for number in 1..=3 {
        bus.send_with(book(number), with_id(number)).await.unwrap();
    }
    until("the first runs", async || script.runs().contains(&1)).await;
    while !wire.numbers().contains(&1) {
        assert!(store.replicas().await.unwrap()[0].is_alive);
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    for number in 1..=3 {
        let outcome = outcome(&bus, number).await;
        assert_eq!((outcome.status, outcome.attempts), (Status::Completed, 1));
    }
    assert_eq!(bus.health(), Health::Healthy);
    assert_eq!(service.entries().await, [1, 2, 3]);
}
