use nimbus_core::{command, consumes, endpoint};

#[command]
pub fn charge() {}

#[consumes(nimbus_ui_tests::PaymentCharged)]
pub struct Ledger;

#[endpoint]
pub struct Billing {
    pub retries: u32,
}

fn main() {}
