use nimbus_core::{command, consumes};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment)]
fn charge(_command: ChargePayment) {}

fn main() {}
