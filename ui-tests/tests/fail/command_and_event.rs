use nimbus_core::{command, consumes};

#[command]
#[nimbus_core::event]
pub struct ChargePayment;

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

fn main() {}
