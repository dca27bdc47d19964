use nimbus_core::{command, consumes};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment, drain)]
async fn charge() {}

fn main() {}
