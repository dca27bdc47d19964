use nimbus_core::{Result, command, consumes};

/// As `nimbus_sqlx::Tx` is, without building a database driver.
type Tx<DB> = nimbus_core::outbox::Lent<Box<DB>>;

pub struct Postgres;

#[command]
pub struct ChargePayment {}

#[consumes(ChargePayment)]
async fn charge(tx: Tx<Postgres>) -> Result<()> {
    tx.commit().await?;
    Ok(())
}

fn main() {}
