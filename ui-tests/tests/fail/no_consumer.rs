use nimbus_core::command;

#[command]
pub struct ChargePayment {
    pub order_id: String,
}

fn main() {}
