use nimbus_core::{consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

pub trait Database: Send + Sync {}

#[consumes(OrderPlaced)]
async fn reserve(_event: OrderPlaced, _database: std::sync::Arc<dyn Database>) {}

fn main() {}
