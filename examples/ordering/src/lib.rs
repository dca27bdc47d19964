//! The ordering service: it accepts orders, and follows each until it is shipped or cancelled.
//!
//! This is a process manager in plain Rust. An order's messages have one session key, so they run
//! one at a time. Each step changes the order's row and sends the next in one transaction, and a
//! scheduled command is the timeout.

mod orders;

use std::time::Duration;

use nimbus_core::{
    BusBuilder, ConsumeContext, Fault, Permanent, Result, SendOptions, State, consumes, endpoint,
};
use nimbus_sqlx::Tx;
use shop_contracts::OrderStatus::{Cancelled, OnHold, Paid, Placed, Shipped};
use shop_contracts::{
    ChargePayment, ExpireOrder, OrderCancelled, OrderChanged, OrderPlaced, OrderProgress,
    OrderShipped, PaymentCharged, PlaceOrder, RefundPayment, SendInvoice, ShipOrder, TrackOrder,
};
use sqlx::{Sqlite, SqlitePool};

/// Accepts orders, and follows each until it is shipped or cancelled.
#[endpoint]
pub struct Ordering;

/// The shop's terms of sale.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// An order that is not paid for by then is cancelled: after a day by default.
    pub pay_within: Duration,
}

impl Default for Terms {
    fn default() -> Self {
        let pay_within = Duration::from_secs(24 * 60 * 60);
        Self { pay_within }
    }
}

/// Adds this service to a bus whose outbox is in `database`.
pub async fn host(bus: BusBuilder, database: &SqlitePool, terms: Terms) -> Result<BusBuilder> {
    sqlx::raw_sql(orders::TABLE).execute(database).await?;
    Ok(bus.host::<Ordering>().state(database.clone()).state(terms))
}

#[consumes(
    PlaceOrder,
    produces(OrderPlaced, ChargePayment, SendInvoice, ExpireOrder)
)]
async fn place(
    order: PlaceOrder,
    terms: State<Terms>,
    mut tx: Tx<Sqlite>,
    ctx: ConsumeContext,
) -> Result<()> {
    let PlaceOrder {
        order_id,
        customer,
        lines,
    } = order;
    let amount_cents = lines
        .iter()
        .try_fold(0, |total, line| {
            line.price_cents
                .checked_mul(line.quantity.into())?
                .checked_add(total)
        })
        .ok_or_else(|| Permanent::new("the order's total is too large"))?;
    let timeout_id = orders::insert(&mut tx, &order_id).await?;

    ctx.publish(OrderPlaced {
        order_id: order_id.clone(),
        lines,
    })
    .await?;
    let timeout = ExpireOrder {
        order_id: order_id.clone(),
    };
    let later = SendOptions::new().delay(terms.pay_within);
    ctx.send_with(timeout, later.message_id(timeout_id)).await?;
    // These two have one session key, so billing never sends the invoice before it has charged.
    ctx.send(ChargePayment {
        order_id: order_id.clone(),
        customer,
        amount_cents,
    })
    .await?;
    ctx.send(SendInvoice { order_id }).await?;
    Ok(())
}

#[consumes(PaymentCharged, produces(ShipOrder, RefundPayment))]
async fn confirm(payment: PaymentCharged, mut tx: Tx<Sqlite>, ctx: ConsumeContext) -> Result<()> {
    let order_id = payment.order_id;
    if orders::advance(&mut tx, &order_id, &[Placed, OnHold], Paid).await? {
        ctx.cancel_scheduled(orders::timeout_id(&mut tx, &order_id).await?)
            .await?;
        ctx.send(ShipOrder { order_id }).await?;
    } else {
        // The order was cancelled first, so the payment is undone.
        ctx.send(RefundPayment { order_id }).await?;
    }
    Ok(())
}

#[consumes(ExpireOrder, produces(OrderCancelled))]
async fn expire(timeout: ExpireOrder, mut tx: Tx<Sqlite>, ctx: ConsumeContext) -> Result<()> {
    let order_id = timeout.order_id;
    // It may have been on its way when the payment came.
    if orders::advance(&mut tx, &order_id, &[Placed, OnHold], Cancelled).await? {
        ctx.publish(OrderCancelled { order_id }).await?;
    }
    Ok(())
}

#[consumes(Fault<ChargePayment>)]
async fn hold(fault: Fault<ChargePayment>, mut tx: Tx<Sqlite>) -> Result<()> {
    // A fault has no session, so it may arrive after a later payment has succeeded.
    orders::advance(&mut tx, &fault.message.order_id, &[Placed], OnHold).await?;
    Ok(())
}

#[consumes(OrderShipped)]
async fn close(shipment: OrderShipped, mut tx: Tx<Sqlite>) -> Result<()> {
    orders::advance(&mut tx, &shipment.order_id, &[Paid], Shipped).await?;
    Ok(())
}

/// Gets every event that implements the base contract, whichever service publishes it.
#[consumes(OrderChanged)]
async fn count_change(change: OrderChanged, mut tx: Tx<Sqlite>) -> Result<()> {
    orders::count_change(&mut tx, &change.order_id).await
}

/// It only reads, so it needs no transaction.
#[consumes(TrackOrder)]
async fn track(query: TrackOrder, database: State<SqlitePool>) -> Result<OrderProgress> {
    let progress = orders::progress(&mut *database.acquire().await?, &query.order_id).await?;
    progress.ok_or_else(|| Permanent::new(format!("there is no order {}", query.order_id)).into())
}

#[cfg(test)]
mod tests;
