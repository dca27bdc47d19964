use nimbus_core::{command, consumes};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment, draining)]
async fn charge() {}

fn main() {}
