//! The whole shop in one process, on the in-memory transport.

#[cfg(feature = "sqlite")]
mod incident;
mod print;

use std::time::Duration;

use nimbus_core::store::{Query, Status, Summary};
use nimbus_core::{Bus, BusBuilder, Result, endpoint};
use nimbus_sqlx::Outbox;
use shop_contracts::{OrderLine, OrderStatus, PlaceOrder, SetCardLimit, TrackOrder};
use shop_ordering::Terms;
use sqlx::SqlitePool;
use sqlx::sqlite::SqlitePoolOptions;

/// Where customers order. It only sends.
#[endpoint(produces(PlaceOrder, TrackOrder, SetCardLimit))]
struct Storefront;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match std::env::args_os().nth(1) {
        None => tour().await,
        #[cfg(feature = "sqlite")]
        Some(mode) if mode == "incident" => incident::run().await,
        Some(_) => {
            eprintln!("usage: cargo run -p shop");
            eprintln!("       cargo run -p shop --features sqlite -- incident");
            std::process::exit(2)
        }
    }
}

/// A process has one outbox, so here the services share a database.
async fn shop(database: &SqlitePool, terms: Terms) -> Result<BusBuilder> {
    let mut builder = Bus::builder()
        .outbox(Outbox::open(database.clone()).await?)
        .send_only::<Storefront>()
        .middleware(print::delivery);
    builder = shop_ordering::host(builder, database, terms).await?;
    builder = shop_inventory::host(builder, database).await?;
    shop_billing::host(builder, database).await
}

async fn tour() -> Result<()> {
    // A database in memory lasts as long as its connection.
    let database = SqlitePoolOptions::new().max_connections(1);
    let database = database.connect("sqlite::memory:").await?;
    let bus = shop(&database, Terms::default()).await?.start().await?;

    print::heading("The catalog");
    print::catalog(bus.catalog());

    print::heading("An order: each command reaches one consumer, and each event fans out");
    place(&bus, "A-1", "ada", 4_200).await?;
    track(&bus, "A-1").await?;

    print::heading("A declined payment blocks its order");
    place(&bus, "A-2", "bob", 25_000).await?;
    print::records(&with_status(&bus, Status::Failed).await?);
    print::records(&with_status(&bus, Status::Deferred).await?);
    track(&bus, "A-2").await?;

    print::heading("Other orders still flow");
    place(&bus, "A-3", "bob", 1_900).await?;
    track(&bus, "A-3").await?;

    print::heading(
        "With a higher limit the payment is resubmitted, and the order goes on in order",
    );
    raise_limit(&bus, "bob").await?;
    resubmit_failures(&bus).await?;
    track(&bus, "A-2").await?;
    bus.shutdown().await?;

    print::heading(
        "With one second to pay, a declined order is cancelled and its goods are released",
    );
    let pay_within = Duration::from_secs(1);
    let bus = shop(&database, Terms { pay_within }).await?.start().await?;
    place(&bus, "A-4", "eve", 30_000).await?;
    while track(&bus, "A-4").await? != OrderStatus::Cancelled {
        tokio::time::sleep(2 * pay_within).await;
        bus.idle().await;
    }

    print::heading("Its payment comes too late, and is refunded");
    raise_limit(&bus, "eve").await?;
    resubmit_failures(&bus).await?;
    track(&bus, "A-4").await?;
    bus.shutdown().await?;
    Ok(())
}

async fn resubmit_failures(bus: &Bus) -> Result<()> {
    for failed in with_status(bus, Status::Failed).await? {
        bus.resubmit(&failed.endpoint, &failed.message_id).await?;
    }
    bus.idle().await;
    Ok(())
}

/// Places an order, and waits for all that follows from it.
async fn place(bus: &Bus, order_id: &str, customer: &str, price_cents: u64) -> Result<()> {
    let lines = vec![OrderLine {
        sku: "teapot".into(),
        quantity: 1,
        price_cents,
    }];
    bus.send(PlaceOrder {
        order_id: order_id.into(),
        customer: customer.into(),
        lines,
    })
    .await?;
    bus.idle().await;
    Ok(())
}

async fn raise_limit(bus: &Bus, customer: &str) -> Result<()> {
    bus.send(SetCardLimit {
        customer: customer.into(),
        limit_cents: 50_000,
    })
    .await?;
    bus.idle().await;
    Ok(())
}

/// Asks the ordering service about an order, and prints its reply.
async fn track(bus: &Bus, order_id: &str) -> Result<OrderStatus> {
    let progress = bus
        .request(TrackOrder {
            order_id: order_id.into(),
        })
        .await?;
    println!(
        "  reply: {order_id} is {:?} (events so far: {})",
        progress.status, progress.changes
    );
    Ok(progress.status)
}

async fn with_status(bus: &Bus, status: Status) -> Result<Vec<Summary>> {
    let mut query = Query::default();
    query.status = Some(status);
    Ok(bus.store().find(&query).await?)
}

nimbus_core::catalog_test!();
