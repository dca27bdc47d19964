//! The first program that a user writes: it has no warning, not even for dead code.

#![deny(warnings)]
#![forbid(unsafe_code)]

use nimbus_core::{Bus, ConsumeContext, Result, command, consumes, endpoint, event};

/// Doc comments become the catalog's descriptions.
#[command(namespace = "Shop.Billing")]
pub struct ChargePayment {
    #[session_key]
    pub order_id: String,
    pub amount_cents: u64,
}

#[event(namespace = "Shop.Billing")]
pub struct PaymentCharged {
    pub order_id: String,
}

#[endpoint]
pub struct Billing;

#[consumes(ChargePayment, endpoint = Billing, produces(PaymentCharged))]
async fn charge(cmd: ChargePayment, ctx: ConsumeContext) -> Result<()> {
    ctx.publish(PaymentCharged {
        order_id: cmd.order_id,
    })
    .await?;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let bus = Bus::builder().start().await?; // in memory; .transport(RabbitMq::new(url)) for a broker
    bus.send(ChargePayment {
        order_id: "A-1".into(),
        amount_cents: 4200,
    })
    .await?;
    bus.idle().await; // until this process has no runnable work
    bus.shutdown().await?;
    Ok(())
}
