use nimbus_core::{consumes, endpoint, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

#[endpoint(external)]
pub struct Warehouse;

#[consumes(OrderPlaced, endpoint = Warehouse)]
async fn reserve() {}

fn main() {}
