use nimbus_core::{Bus, Result, command, consumes};

#[command]
pub struct ChargePayment<T> {
    #[session_key]
    #[serde(rename = "id")]
    pub order_id: T,
}

#[consumes(ChargePayment<u32>)]
async fn charge(_command: ChargePayment<u32>) {}

pub async fn checkout(bus: Bus) -> Result<()> {
    bus.send(ChargePayment { order_id: 1 }).await?;
    Ok(())
}

fn main() {}
