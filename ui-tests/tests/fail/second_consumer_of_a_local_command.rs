use nimbus_core::consumes;
use nimbus_ui_tests::RefundPayment;

#[consumes(RefundPayment)]
async fn refund_again() {}

fn main() {}
