//! The billing service: it charges cards, sends invoices and refunds.

use nimbus_core::{BusBuilder, ConsumeContext, Permanent, Result, consumes, endpoint};
use nimbus_sqlx::Tx;
use shop_contracts::{ChargePayment, PaymentCharged, RefundPayment, SendInvoice, SetCardLimit};
use sqlx::{Sqlite, SqlitePool, query, query_scalar};

/// The most that an order may cost, until [`SetCardLimit`] says otherwise.
pub const DEFAULT_LIMIT_CENTS: u64 = 10_000;

// No key guards the ledger against a command that is delivered twice: a `Tx` handler runs once.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS card_limits (customer TEXT PRIMARY KEY, cents INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS ledger (order_id TEXT NOT NULL, cents INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS invoices (order_id TEXT NOT NULL, cents INTEGER NOT NULL);";

/// Charges cards, sends invoices and refunds.
#[endpoint]
pub struct Billing;

/// Adds this service to a bus whose outbox is in `database`.
pub async fn host(bus: BusBuilder, database: &SqlitePool) -> Result<BusBuilder> {
    sqlx::raw_sql(TABLES).execute(database).await?;
    Ok(bus.host::<Billing>())
}

#[consumes(ChargePayment, produces(PaymentCharged))]
async fn charge(payment: ChargePayment, mut tx: Tx<Sqlite>, ctx: ConsumeContext) -> Result<()> {
    let ChargePayment {
        order_id,
        customer,
        amount_cents,
    } = payment;
    let limit = query_scalar("SELECT cents FROM card_limits WHERE customer = $1")
        .bind(&customer)
        .fetch_optional(&mut *tx)
        .await?;
    if amount_cents > limit.unwrap_or(DEFAULT_LIMIT_CENTS) {
        // Trying again would not help, so the failure is final and the order's session is blocked.
        return Err(Permanent::new(format!("{customer}'s card was declined")).into());
    }
    query("INSERT INTO ledger VALUES ($1, $2)")
        .bind(&order_id)
        .bind(i64::try_from(amount_cents)?)
        .execute(&mut *tx)
        .await?;
    ctx.publish(PaymentCharged {
        order_id,
        amount_cents,
    })
    .await?;
    Ok(()) // The row and the event commit together.
}

#[consumes(SendInvoice)]
async fn invoice(invoice: SendInvoice, mut tx: Tx<Sqlite>) -> Result<()> {
    let written = query("INSERT INTO invoices SELECT * FROM ledger WHERE order_id = $1")
        .bind(&invoice.order_id)
        .execute(&mut *tx)
        .await?;
    if written.rows_affected() == 0 {
        return Err(format!("order {} has not been charged", invoice.order_id).into());
    }
    Ok(())
}

#[consumes(RefundPayment)]
async fn refund(refund: RefundPayment, mut tx: Tx<Sqlite>) -> Result<()> {
    query("INSERT INTO ledger SELECT order_id, -sum(cents) FROM ledger WHERE order_id = $1")
        .bind(refund.order_id)
        .execute(&mut *tx)
        .await?;
    Ok(())
}

#[consumes(SetCardLimit)]
async fn set_limit(card: SetCardLimit, mut tx: Tx<Sqlite>) -> Result<()> {
    query("REPLACE INTO card_limits VALUES ($1, $2)")
        .bind(card.customer)
        .bind(i64::try_from(card.limit_cents)?)
        .execute(&mut *tx)
        .await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    // A handler is an ordinary function, and a test can lend it a transaction.
    #[tokio::test]
    async fn only_a_charged_order_gets_an_invoice() -> Result<()> {
        let database = SqlitePool::connect("sqlite::memory:").await?;
        let mut transaction = database.begin().await?;
        sqlx::raw_sql(TABLES).execute(&mut *transaction).await?;
        let charged = query("INSERT INTO ledger VALUES ('A-1', 4200)");
        charged.execute(&mut *transaction).await?;

        for (order_id, is_charged) in [("A-1", true), ("A-2", false)] {
            let (tx, loan) = Tx::new(transaction);
            let order_id = order_id.into();
            let result = invoice(SendInvoice { order_id }, tx).await;
            assert_eq!(result.is_ok(), is_charged);
            transaction = loan.take_back().unwrap();
        }
        let invoices = query_scalar::<_, i64>("SELECT cents FROM invoices");
        assert_eq!(invoices.fetch_all(&mut *transaction).await?, [4200]);
        Ok(())
    }
}
