use nimbus_core::{command, consumes, payload};

#[payload]
pub struct Receipt;

#[command]
pub struct RefundPayment;

#[command(reply = Receipt)]
pub struct ChargePayment;

#[consumes(RefundPayment, ChargePayment)]
async fn pay() {}

fn main() {}
