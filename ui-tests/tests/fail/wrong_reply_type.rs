use nimbus_core::{Result, command, consumes, payload};

#[payload]
pub struct Receipt {
    pub number: u64,
}

#[command(reply = Receipt)]
pub struct ChargePayment;

#[consumes(ChargePayment)]
async fn charge() -> Result<u64> {
    Ok(1)
}

fn main() {}
