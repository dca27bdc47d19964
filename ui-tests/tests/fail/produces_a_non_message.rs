use nimbus_core::{consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

pub struct StockReserved;

#[consumes(OrderPlaced, produces(StockReserved))]
async fn reserve() {}

fn main() {}
