use nimbus_core::{command, consumes, payload};

#[payload]
pub struct Receipt;

#[command(namepsace = "Shop.Billing", reply = Receipt)]
pub struct ChargePayment;

#[consumes(ChargePayment)]
async fn charge() -> Receipt {
    Receipt
}

fn main() {}
