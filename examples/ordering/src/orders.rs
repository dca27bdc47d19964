//! The table of orders.

use nimbus_core::Result;
use shop_contracts::OrderProgress;
use shop_contracts::OrderStatus::{self, Cancelled, OnHold, Paid, Placed, Shipped};
use sqlx::{SqliteConnection, query, query_as, query_scalar};

pub const TABLE: &str = "
    CREATE TABLE IF NOT EXISTS orders (
        order_id TEXT PRIMARY KEY,
        status TEXT NOT NULL DEFAULT 'Placed',
        changes INTEGER NOT NULL DEFAULT 0,
        -- The id of its scheduled ExpireOrder: a GUID.
        timeout_id TEXT NOT NULL DEFAULT (hex(randomblob(16)))
    )";

/// Gives the id for its timeout.
pub async fn insert(db: &mut SqliteConnection, order_id: &str) -> Result<String> {
    let insert = query_scalar("INSERT INTO orders (order_id) VALUES ($1) RETURNING timeout_id");
    Ok(insert.bind(order_id).fetch_one(db).await?)
}

pub async fn timeout_id(db: &mut SqliteConnection, order_id: &str) -> Result<String> {
    let select = query_scalar("SELECT timeout_id FROM orders WHERE order_id = $1");
    Ok(select.bind(order_id).fetch_one(db).await?)
}

pub async fn progress(db: &mut SqliteConnection, order_id: &str) -> Result<Option<OrderProgress>> {
    let select = query_as("SELECT status, changes FROM orders WHERE order_id = $1");
    let row: Option<(String, u32)> = select.bind(order_id).fetch_optional(db).await?;
    let Some((name, changes)) = row else {
        return Ok(None);
    };
    let status = [Placed, OnHold, Paid, Shipped, Cancelled]
        .into_iter()
        .find(|status| format!("{status:?}") == name)
        .ok_or_else(|| format!("order {order_id} has the unknown status {name}"))?;
    Ok(Some(OrderProgress { status, changes }))
}

/// Gives the order the status `to` if it has one of `from`, and tells whether it had.
pub async fn advance(
    db: &mut SqliteConnection,
    order_id: &str,
    from: &[OrderStatus],
    to: OrderStatus,
) -> Result<bool> {
    let order = progress(db, order_id).await?;
    let order = order.ok_or_else(|| format!("there is no order {order_id}"))?;
    if !from.contains(&order.status) {
        return Ok(false);
    }
    let update = query("UPDATE orders SET status = $2 WHERE order_id = $1").bind(order_id);
    update.bind(format!("{to:?}")).execute(db).await?;
    Ok(true)
}

pub async fn count_change(db: &mut SqliteConnection, order_id: &str) -> Result<()> {
    let update = query("UPDATE orders SET changes = changes + 1 WHERE order_id = $1");
    update.bind(order_id).execute(db).await?;
    Ok(())
}
