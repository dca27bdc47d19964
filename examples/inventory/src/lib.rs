//! The inventory service: it reserves goods for an order, and ships them once they are paid for.

use std::collections::HashMap;
use std::sync::Mutex;

use nimbus_core::{BusBuilder, ConsumeContext, Result, State, consumes, endpoint};
use shop_contracts::{OrderLine, OrderPlaced, OrderShipped, ShipOrder};

/// Reserves and ships goods.
#[endpoint]
pub struct Inventory;

/// Adds this service, with its state, to a bus.
pub fn host(bus: BusBuilder) -> BusBuilder {
    bus.host::<Inventory>().state(Reservations::default())
}

/// Stands in for the service's database: the goods that are put aside for each order.
#[derive(Debug, Default)]
pub struct Reservations {
    by_order: Mutex<HashMap<String, Vec<OrderLine>>>,
}

#[consumes(OrderPlaced)]
async fn reserve(order: OrderPlaced, reservations: State<Reservations>) {
    reservations
        .by_order
        .lock()
        .unwrap()
        .insert(order.order_id, order.lines);
}

#[consumes(ShipOrder, produces(OrderShipped))]
async fn ship(
    order: ShipOrder,
    reservations: State<Reservations>,
    ctx: ConsumeContext,
) -> Result<()> {
    if !reservations
        .by_order
        .lock()
        .unwrap()
        .contains_key(&order.order_id)
    {
        return Err(format!("nothing is reserved for order {}", order.order_id).into());
    }
    ctx.publish(OrderShipped {
        order_id: order.order_id,
    })
    .await?;
    Ok(())
}
