use nimbus_core::{consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

#[consumes(OrderPlaced)]
async fn reserve(_event: &OrderPlaced) {}

fn main() {}
