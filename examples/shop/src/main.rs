//! The whole shop in one process, on the in-memory transport.

#[cfg(feature = "sqlite")]
mod incident;
mod print;

use nimbus_core::store::{Query, Status, Summary};
use nimbus_core::{Bus, BusBuilder, Result, endpoint};
use shop_contracts::{OrderLine, PlaceOrder, SetCardLimit, TrackOrder};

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

fn shop() -> BusBuilder {
    let mut builder = Bus::builder()
        .send_only::<Storefront>()
        .middleware(print::delivery);
    builder = shop_ordering::host(builder);
    builder = shop_inventory::host(builder);
    shop_billing::host(builder)
}

async fn tour() -> Result<()> {
    let bus = shop().start().await?;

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
    for failed in with_status(&bus, Status::Failed).await? {
        bus.resubmit(&failed.endpoint, &failed.message_id).await?;
    }
    bus.idle().await;
    track(&bus, "A-2").await?;

    bus.shutdown().await?;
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
async fn track(bus: &Bus, order_id: &str) -> Result<()> {
    let progress = bus
        .request(TrackOrder {
            order_id: order_id.into(),
        })
        .await?;
    println!(
        "  reply: {order_id} is {:?} (events so far: {})",
        progress.status, progress.changes
    );
    Ok(())
}

async fn with_status(bus: &Bus, status: Status) -> Result<Vec<Summary>> {
    let mut query = Query::default();
    query.status = Some(status);
    Ok(bus.store().find(&query).await?)
}

nimbus_core::catalog_test!();
