//! Wrong settings, wrong handlers, odd messages and a database that fails.

use nimbus_core::Bus;
use nimbus_core::store::Status;
use nimbus_core::transport::{Destination, Outgoing, Transport};
use nimbus_sqlx::Transactional;

use crate::Place;
use crate::support::*;
use crate::system::*;

pub async fn a_wrong_transaction_is_a_start_up_error() {
    let service = Service::new().await;
    let without = || Bus::builder().partial().state(Script::succeeding());
    let error = without().host::<Ledger>().start().await.unwrap_err();
    assert_mentions(error, &["system::enter`", "`ledger`", "Add `.outbox("]);

    let confused = service.sender(&Wire::default()).host::<Confused>();
    let error = confused.start().await.unwrap_err();
    assert_mentions(&error, &["takes_two`", "2 transactions"]);
    assert_mentions(&error, &["takes_another`", "Postgres>`", "Sqlite>`"]);

    let bus = without().send_only::<Front>().start().await.unwrap();
    let mut tx = service.pool.begin().await.unwrap();
    let error = bus.within(&mut tx).send(book(1)).await.unwrap_err();
    assert_mentions(error, &["no outbox", "Add `.outbox("]);
}

pub async fn a_transaction_that_outlives_its_handler_fails_the_message() {
    let service = Service::new().await;
    let (keep, mut kept) = tokio::sync::mpsc::unbounded_channel();
    let script = Script::new(move |call| {
        if call.earlier == 0 {
            keep.send(call.tx).unwrap();
        }
        async { Ok(()) }
    });
    let (bus, wire) = service.start(&script).await;
    bus.send_with(book(1), with_id(1)).await.unwrap();
    assert_failed(&bus, 1, &["outlived", "nothing was committed"]).await;
    drop(kept.recv().await);
    assert_eq!((service.entries().await, wire.numbers()), (vec![], vec![]));

    assert!(bus.resubmit("ledger", &id(1)).await.unwrap());
    bus.idle().await;
    assert_eq!(service.entries().await, [1]);
}

pub async fn a_transaction_that_was_rolled_back_in_sql_is_no_success() {
    let service = Service::new().await;
    let script = Script::new(async |mut call| {
        sqlx::query("ROLLBACK").execute(&mut *call.tx).await?;
        Ok(())
    });
    let (bus, wire) = service.start(&script).await;
    bus.send_with(book(1), with_id(1)).await.unwrap();
    assert_failed(&bus, 1, &["could not commit", "rolled it back"]).await;
    assert_eq!((service.entries().await, wire.numbers()), (vec![], vec![]));
}

pub async fn an_outage_spends_no_retries_and_shows_in_health() {
    let (service, script) = (Service::new().await, Script::succeeding());
    let (bus, _) = service.start(&script).await;
    service.sql("ALTER TABLE nimbus_inbox RENAME TO away").await;
    bus.send_with(book(1), with_id(1)).await.unwrap();
    until_degraded(&bus, "handlers cannot begin").await;

    service.sql("ALTER TABLE away RENAME TO nimbus_inbox").await;
    let outcome = outcome(&bus, 1).await;
    assert_eq!((outcome.status, outcome.attempts), (Status::Completed, 1));
    until_healthy(&bus).await;
}

pub async fn a_pool_of_one_serves_many_handlers() {
    let (service, script) = (Service::at(Place::new(), 1).await, Script::succeeding());
    let (bus, wire) = service.start(&script).await;
    for number in 0..100 {
        bus.send(book(number)).await.unwrap();
    }
    service.commit(&bus, "a", 100).await;
    bus.idle().await;
    assert_eq!(service.entries().await, Vec::from_iter(0..100));
    assert_eq!(wire.numbers().len(), 101);
}

pub async fn any_text_can_be_an_id_or_a_key() {
    let (service, script) = (Service::new().await, Script::succeeding());
    // It must not compress to fit an index.
    let long = String::from_iter((0..3000u64).map(|n| (n * n * 7919 % 9973).to_string()));
    let texts = ["'; DROP TABLE entries; --", "a\0b", "{now} $1", &long];
    for _replica in 0..2 {
        let (bus, wire) = service.start(&script).await;
        for (number, text) in texts.iter().enumerate() {
            let envelope = serde_json::json!({
                "messageId": text,
                "messageType": ["urn:message:Test:Book"],
                "message": { "key": "a", "number": number },
            });
            let queue = Destination::Address {
                address: wire.address("ledger"),
                reply_to: None,
            };
            let outgoing = Outgoing::new(queue, envelope.to_string().into());
            wire.send(outgoing).await.unwrap();
        }
        bus.idle().await;
        for text in texts {
            service.commit(&bus, text, 9).await;
        }
        bus.idle().await;
        assert_eq!(wire.numbers().iter().filter(|&&it| it == 9).count(), 4);
        assert_eq!(service.entries().await, [0, 1, 2, 3]);
        bus.shutdown().await.unwrap();
    }
    assert_eq!(service.count("nimbus_inbox WHERE unsent IS NULL").await, 4);
}
