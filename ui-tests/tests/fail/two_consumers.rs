use nimbus_core::{command, consumes};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

#[consumes(ChargePayment)]
async fn charge_again(_command: ChargePayment) {}

fn main() {}
