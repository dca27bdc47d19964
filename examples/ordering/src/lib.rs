//! The ordering service: it accepts orders and follows each until it is shipped.

use std::collections::HashMap;
use std::sync::Mutex;

use nimbus_core::{BusBuilder, ConsumeContext, Fault, Result, State, consumes, endpoint};
use shop_contracts::{
    ChargePayment, OrderChanged, OrderPlaced, OrderProgress, OrderShipped, OrderStatus,
    PaymentCharged, PlaceOrder, SendInvoice, ShipOrder, TrackOrder,
};

/// Accepts orders and follows each until it is shipped.
#[endpoint]
pub struct Ordering;

/// Adds this service, with its state, to a bus.
pub fn host(bus: BusBuilder) -> BusBuilder {
    bus.host::<Ordering>().state(Orders::default())
}

/// Stands in for the service's database.
#[derive(Debug, Default)]
pub struct Orders {
    by_id: Mutex<HashMap<String, OrderProgress>>,
}

impl Orders {
    fn update(&self, order_id: &str, change: impl FnOnce(&mut OrderProgress)) {
        let mut orders = self.by_id.lock().unwrap();
        let placed = OrderProgress {
            status: OrderStatus::Placed,
            changes: 0,
        };
        change(orders.entry(order_id.to_owned()).or_insert(placed));
    }
}

#[consumes(PlaceOrder, produces(OrderPlaced, ChargePayment, SendInvoice))]
async fn place(order: PlaceOrder, ctx: ConsumeContext) -> Result<()> {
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
        .ok_or_else(|| ctx.permanent("the order's total is too large"))?;

    ctx.publish(OrderPlaced {
        order_id: order_id.clone(),
        lines,
    })
    .await?;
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

#[consumes(PaymentCharged, produces(ShipOrder))]
async fn confirm(
    payment: PaymentCharged,
    orders: State<Orders>,
    ctx: ConsumeContext,
) -> Result<()> {
    orders.update(&payment.order_id, |order| order.status = OrderStatus::Paid);
    ctx.send(ShipOrder {
        order_id: payment.order_id,
    })
    .await?;
    Ok(())
}

#[consumes(Fault<ChargePayment>)]
async fn hold(fault: Fault<ChargePayment>, orders: State<Orders>) {
    orders.update(&fault.message.order_id, |order| {
        // A fault has no session, so it may arrive after a later payment has succeeded.
        if order.status == OrderStatus::Placed {
            order.status = OrderStatus::OnHold;
        }
    });
}

#[consumes(OrderShipped)]
async fn close(shipment: OrderShipped, orders: State<Orders>) {
    orders.update(&shipment.order_id, |order| {
        order.status = OrderStatus::Shipped
    });
}

/// Gets every event that implements the base contract, whichever service publishes it.
#[consumes(OrderChanged)]
async fn count_change(change: OrderChanged, orders: State<Orders>) {
    orders.update(&change.order_id, |order| order.changes += 1);
}

#[consumes(TrackOrder)]
async fn track(
    query: TrackOrder,
    orders: State<Orders>,
    ctx: ConsumeContext,
) -> Result<OrderProgress> {
    let progress = orders.by_id.lock().unwrap().get(&query.order_id).cloned();
    progress.ok_or_else(|| ctx.permanent(format!("there is no order {}", query.order_id).into()))
}
