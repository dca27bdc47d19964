use nimbus_core::{command, consumes};

/// As `sqlx::Transaction` is.
pub struct Transaction;

#[command]
pub struct ChargePayment {}

#[consumes(ChargePayment)]
async fn charge(_tx: Transaction) {}

fn main() {}
