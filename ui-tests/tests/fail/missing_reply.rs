use nimbus_core::{command, consumes, payload};

#[payload]
pub struct Receipt {
    pub number: u64,
}

#[command(reply = Receipt)]
pub struct ChargePayment;

#[consumes(ChargePayment)]
async fn charge() {}

fn main() {}
