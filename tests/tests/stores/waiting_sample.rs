//! A store with the first additions, left by a bus that had one of each kind of waiting work.

use std::time::Duration;

use nimbus_core::store::{Query, Status, Store};
use nimbus_core::{Bus, ConsumeContext, Result, Retry, command, consumes};
use nimbus_resolver::connect;

use crate::support::{Database, Kind, on_both};
use crate::system::{Charge, Charges, until};

/// In the sample it is handed off for ninety years, with a charge of its order behind it.
#[command]
struct Archive {
    #[session_key]
    order: u32,
}

/// In the sample it has failed once, and waits for its only retry.
#[command]
struct Refund {}

/// In the sample it has succeeded, but its charge of order 2 could not leave.
#[command]
struct Renew {}

#[consumes(Archive)]
async fn archive(ctx: ConsumeContext) {
    ctx.hand_off("tape", Duration::from_hours(90 * 365 * 24));
}

#[consumes(Refund)]
async fn refund() -> Result<()> {
    Err("the bank is closed".into())
}

#[consumes(Renew)]
async fn renew(ctx: ConsumeContext) -> Result<()> {
    let number = ctx.attempt();
    Ok(ctx.send(Charge { order: 2, number }).await?)
}

on_both!(what_waited_in_a_paused_endpoint_goes_on);
async fn what_waited_in_a_paused_endpoint_goes_on(kind: Kind) {
    let sample = match kind {
        Kind::Sqlite => include_str!("samples/sqlite-1-additions-1.sql"),
        Kind::Postgres => include_str!("samples/postgres-1-additions-1.sql"),
    };
    let mut lines = sample.lines();
    let ticket = lines.find_map(|line| line.strip_prefix("-- Its ticket: "));
    let (database, charges) = (Database::new(kind), Charges::default());
    database.sql(sample).await;

    let store = connect(&database.url).await.unwrap();
    let [pause] = &store.pauses().await.unwrap()[..] else {
        panic!("one endpoint is paused")
    };
    assert_eq!(pause.by, "ana");
    assert!(store.resume(&pause.endpoint).await.unwrap());
    let bus = (Bus::builder().store(store.clone()).state(charges.clone()))
        .retry(Retry::none().then_later([Duration::from_hours(1)]))
        .start()
        .await
        .unwrap();

    let mut failed = Query::default();
    failed.status = Some(Status::Failed);
    until("the retry was the last", async || {
        store.find(&failed).await.unwrap().len() == 1
    })
    .await;
    until("the kept charge and the timer left", async || {
        charges.count() == 2
    })
    .await;
    assert!(bus.complete(ticket.unwrap()).await.unwrap());
    until("the session went on", async || charges.count() == 3).await;
    bus.shutdown().await.unwrap();
    // A second run of `renew` would have charged number 2.
    let expected = [(1, vec![5]), (2, vec![1]), (3, vec![9])];
    assert_eq!(*charges.by_order.lock().unwrap(), expected.into());
}
