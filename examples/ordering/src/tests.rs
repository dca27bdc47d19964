//! The order process alone, on a database in memory and with no sleeps.

use nimbus_core::Bus;
use nimbus_core::testing::Harness;
use nimbus_sqlx::Outbox;
use sqlx::sqlite::SqlitePoolOptions;

use super::*;

async fn with_an_order() -> Result<Harness> {
    let database = SqlitePoolOptions::new().max_connections(1);
    let database = database.connect("sqlite::memory:").await?;
    let bus = Bus::builder().outbox(Outbox::open(database.clone()).await?);
    let harness = Harness::start(host(bus, &database, Terms::default()).await?).await?;
    let order = PlaceOrder {
        order_id: "A-1".into(),
        customer: "ada".into(),
        lines: Vec::new(),
    };
    harness.deliver(order).await?;
    Ok(harness)
}

fn payment() -> PaymentCharged {
    PaymentCharged {
        order_id: "A-1".into(),
        amount_cents: 0,
    }
}

#[tokio::test]
async fn a_paid_order_is_shipped_and_never_expires() -> Result<()> {
    let harness = with_an_order().await?;
    harness.deliver(payment()).await?;
    harness.advance(Terms::default().pay_within).await?;
    assert_eq!(harness.sent::<ShipOrder>().len(), 1);
    assert_eq!(harness.sent::<ExpireOrder>(), []);
    Ok(())
}

#[tokio::test]
async fn an_unpaid_order_is_cancelled_and_a_late_payment_refunded() -> Result<()> {
    let harness = with_an_order().await?;
    assert_eq!(harness.sent::<OrderCancelled>(), []);
    harness.advance(Terms::default().pay_within).await?;
    assert_eq!(harness.sent::<OrderCancelled>().len(), 1);

    harness.deliver(payment()).await?;
    assert_eq!(harness.sent::<RefundPayment>().len(), 1);
    assert_eq!(harness.sent::<ShipOrder>(), []);
    Ok(())
}
