//! The inventory service: it reserves goods for an order, and then ships or releases them.

use nimbus_core::{BusBuilder, ConsumeContext, Result, consumes, endpoint};
use nimbus_sqlx::Tx;
use shop_contracts::{OrderCancelled, OrderPlaced, OrderShipped, ShipOrder};
use sqlx::{Sqlite, SqliteConnection, SqlitePool, query};

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS reservations (
        order_id TEXT NOT NULL, sku TEXT NOT NULL, quantity INTEGER NOT NULL
    )";

/// Reserves and ships goods.
#[endpoint]
pub struct Inventory;

/// Adds this service to a bus whose outbox is in `database`.
pub async fn host(bus: BusBuilder, database: &SqlitePool) -> Result<BusBuilder> {
    sqlx::raw_sql(TABLES).execute(database).await?;
    Ok(bus.host::<Inventory>())
}

#[consumes(OrderPlaced)]
async fn reserve(order: OrderPlaced, mut tx: Tx<Sqlite>) -> Result<()> {
    for line in order.lines {
        query("INSERT INTO reservations VALUES ($1, $2, $3)")
            .bind(&order.order_id)
            .bind(line.sku)
            .bind(line.quantity)
            .execute(&mut *tx)
            .await?;
    }
    Ok(())
}

#[consumes(ShipOrder, produces(OrderShipped))]
async fn ship(order: ShipOrder, mut tx: Tx<Sqlite>, ctx: ConsumeContext) -> Result<()> {
    let ShipOrder { order_id } = order;
    if end_reservations(&mut tx, &order_id).await? == 0 {
        return Err(format!("nothing is reserved for order {order_id}").into());
    }
    ctx.publish(OrderShipped { order_id }).await?;
    Ok(())
}

/// Undoes [`reserve`].
#[consumes(OrderCancelled)]
async fn release(order: OrderCancelled, mut tx: Tx<Sqlite>) -> Result<()> {
    end_reservations(&mut tx, &order.order_id).await?;
    Ok(())
}

async fn end_reservations(tx: &mut SqliteConnection, order_id: &str) -> Result<u64> {
    let delete = query("DELETE FROM reservations WHERE order_id = $1").bind(order_id);
    Ok(delete.execute(tx).await?.rows_affected())
}
