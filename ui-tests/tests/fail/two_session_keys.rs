use nimbus_core::{command, consumes};

#[command]
pub struct ChargePayment {
    #[session_key]
    pub order_id: String,
    #[session_key]
    pub customer_id: String,
}

#[consumes(ChargePayment)]
async fn charge(_command: ChargePayment) {}

fn main() {}
