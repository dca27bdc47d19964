//! The contracts and handlers that are measured.

use std::time::Duration;

use nimbus_benchmarks::measure::handled;
use nimbus_benchmarks::order;
use nimbus_benchmarks::workload::Order;
use nimbus_core::{command, consumes, endpoint};

order!(
    #[command(namespace = "Bench")]
    PlaceOrder
);
order!(#[command(namespace = "Bench")] AmendOrder, #[session_key]);
order!(#[command(namespace = "Bench")] PackOrder, #[session_key]);
order!(
    #[command(namespace = "Bench", reply = Order)]
    EchoOrder
);

#[endpoint]
pub struct Orders;

#[endpoint]
pub struct KeyedOrders;

#[consumes(PlaceOrder, endpoint = Orders)]
async fn place(order: PlaceOrder) {
    handled(order);
}

#[consumes(EchoOrder, endpoint = Orders)]
async fn echo(order: EchoOrder) -> Order {
    Order::new(order.amount_cents)
}

#[consumes(AmendOrder, endpoint = KeyedOrders)]
async fn amend(order: AmendOrder) {
    handled(order);
}

/// The slow consumer.
#[consumes(PackOrder, endpoint = KeyedOrders)]
async fn pack(order: PackOrder) {
    tokio::time::sleep(Duration::from_micros(1)).await;
    handled(order);
}
