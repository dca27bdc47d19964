use nimbus_core::{command, consumes};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment, ChargePayment)]
async fn charge() {}

fn main() {}
