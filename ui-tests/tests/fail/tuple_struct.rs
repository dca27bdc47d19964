use nimbus_core::{Bus, Result, command, consumes};

#[command]
pub struct ChargePayment(pub String);

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

pub async fn checkout(bus: Bus) -> Result<()> {
    bus.send(ChargePayment("A-1".into())).await?;
    Ok(())
}

fn main() {}
