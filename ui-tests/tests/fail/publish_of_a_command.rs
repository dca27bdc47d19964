use nimbus_core::{Bus, Result, command, consumes};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

pub async fn checkout(bus: Bus) -> Result<()> {
    bus.publish(ChargePayment { order_id: "A-1".into() }).await?;
    Ok(())
}

fn main() {}
