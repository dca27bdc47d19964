//! The tables' versions.

use nimbus_core::store::Status;
use nimbus_sqlx::{Error, Outbox};
use sqlx::{AssertSqlSafe, Pool};

use crate::support::*;
use crate::system::*;
use crate::{Db, Place, SCHEMA_1};

pub async fn the_printed_sql_makes_tables_that_open() {
    let place = Place::new();
    let pool = Pool::<Db>::connect(&place.url).await.unwrap();
    let error = Outbox::open_existing(pool.clone()).await.unwrap_err();
    assert_mentions(error, &["nb outbox schema"]);
    // A version's script never changes.
    assert!(Outbox::<Db>::schema().starts_with(&SCHEMA_1.replace("\r\n", "\n")));

    let schema = sqlx::raw_sql(AssertSqlSafe(Outbox::<Db>::schema()));
    schema.execute(&pool).await.unwrap();
    let outbox = Outbox::open_existing(pool).await.unwrap();
    assert_eq!(outbox.waiting(1).await.unwrap(), []);
}

pub async fn replicas_migrate_at_the_same_time() {
    let place = Place::new();
    let pool = Pool::<Db>::connect(&place.url).await.unwrap();
    let opening = (0..6).map(|_| tokio::spawn(Outbox::open(pool.clone())));
    for replica in Vec::from_iter(opening) {
        replica.await.unwrap().unwrap();
    }
}

pub async fn newer_tables_are_refused() {
    let service = Service::new().await;
    let upgrade = "INSERT INTO nimbus_outbox_version VALUES (99)";
    service.sql(upgrade).await;
    let error = Outbox::open(service.pool).await.unwrap_err();
    assert!(matches!(error, Error::Newer { found: 99, .. }), "{error}");
}

pub async fn the_rows_of_version_1_are_still_understood() {
    let place = Place::new();
    let pool = Pool::<Db>::connect(&place.url).await.unwrap();
    for script in [SCHEMA_1, include_str!("samples/rows-1.sql")] {
        sqlx::raw_sql(script).execute(&pool).await.unwrap();
    }
    let (service, script) = (Service::at(place, 5).await, Script::succeeding());
    let (bus, wire) = service.start(&script).await;
    bus.send_with(book(1), with_id(1)).await.unwrap();
    assert_eq!(outcome(&bus, 1).await.status, Status::Completed);
    let answer = bus.request_with(Ask { number: 0 }, with_id(2)).await;
    assert_eq!(answer.unwrap().number, 2);
    let noted = bus.publish_with(Noted { number: 0 }, with_id(3)).await;
    noted.unwrap();
    bus.idle().await;

    let mut numbers = wire.numbers();
    numbers.sort_unstable();
    assert_eq!((script.runs(), numbers), (vec![], vec![1, 4]));
    assert!(bus.cancel_scheduled(id(5)).await.unwrap());
    assert!(!bus.cancel_scheduled(id(6)).await.unwrap());
}
