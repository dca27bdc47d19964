use nimbus_core::{command, consumes};

#[command(name = "Charge", name = "Pay")]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

fn main() {}
