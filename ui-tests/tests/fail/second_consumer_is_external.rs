use nimbus_core::{command, consumes, endpoint};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

#[endpoint(external, consumes(ChargePayment))]
pub struct LegacyBilling;

fn main() {}
