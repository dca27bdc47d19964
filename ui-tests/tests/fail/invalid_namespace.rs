use nimbus_core::{command, consumes};

#[command(namespace = "Shop::Billing")]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

fn main() {}
