use nimbus_core::{command, endpoint};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

#[endpoint(consumes(ChargePayment))]
pub struct Billing;

fn main() {}
