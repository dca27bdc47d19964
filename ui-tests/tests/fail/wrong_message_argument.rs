use nimbus_core::{consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

#[event]
pub struct OrderShipped;

#[consumes(OrderPlaced)]
async fn reserve(_event: OrderShipped) {}

fn main() {}
