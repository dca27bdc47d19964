//! Places an order, and follows it until it is shipped.

use std::time::{Duration, Instant, SystemTime};

use nimbus_core::{Result, endpoint};
use shop_contracts::{OrderLine, OrderStatus, PlaceOrder, TrackOrder};

const PATIENCE: Duration = Duration::from_secs(120);

/// Where customers order. It only sends.
#[endpoint(produces(PlaceOrder, TrackOrder))]
struct Storefront;

pub async fn run(broker: &str) -> Result<()> {
    let builder = crate::bus_on(broker);
    let bus = builder.send_only::<Storefront>().start().await?;

    // The broker and the store remember earlier runs, so each run has an order of its own.
    let order_id = format!("A-{}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
    bus.send(PlaceOrder {
        order_id: order_id.clone(),
        customer: "ada".into(),
        lines: vec![OrderLine {
            sku: "teapot".into(),
            quantity: 1,
            price_cents: 4_200,
        }],
    })
    .await?;

    let deadline = Instant::now() + PATIENCE;
    loop {
        tokio::time::sleep(Duration::from_millis(500)).await;
        let query = TrackOrder {
            order_id: order_id.clone(),
        };
        // Until it has handled the order, `ordering` answers with a fault.
        match bus.request(query).await {
            Ok(progress) if progress.status == OrderStatus::Shipped => break,
            answer if Instant::now() > deadline => {
                return Err(format!("{order_id} was not shipped: {answer:?}").into());
            }
            _ => {}
        }
    }
    println!("reply: {order_id} is Shipped");
    bus.shutdown().await?;
    Ok(())
}
