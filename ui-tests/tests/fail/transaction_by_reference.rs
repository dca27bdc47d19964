use nimbus_core::{Result, command, consumes};

/// As `nimbus_sqlx::Tx` is, without building a database driver.
type Tx<DB> = nimbus_core::outbox::Lent<Box<DB>>;

pub struct Postgres;

#[command]
pub struct ChargePayment {}

#[consumes(ChargePayment)]
async fn charge(_tx: &mut Tx<Postgres>) -> Result<()> {
    Ok(())
}

fn main() {}
