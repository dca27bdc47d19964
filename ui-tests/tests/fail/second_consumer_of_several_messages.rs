use nimbus_core::{command, consumes, event};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

#[consumes(OrderPlaced, ChargePayment)]
async fn audit() {}

fn main() {}
