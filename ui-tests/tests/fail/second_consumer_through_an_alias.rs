use nimbus_core::{command, consumes};

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

type Charge = ChargePayment;

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

#[consumes(Charge)]
async fn charge_again(_command: Charge) {}

fn main() {}
