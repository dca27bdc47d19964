use nimbus_core::consumes;
use nimbus_ui_tests::ChargePayment;

#[consumes(ChargePayment)]
async fn charge_again(_command: ChargePayment) {}

fn main() {}
