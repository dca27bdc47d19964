use nimbus_core::{consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

#[event]
pub struct OrderShipped;

#[consumes(OrderPlaced, OrderShipped)]
async fn audit(_event: OrderPlaced) {}

fn main() {}
