use nimbus_core::{consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

pub struct Stock;

impl Stock {
    #[consumes(OrderPlaced)]
    async fn reserve(&self) {}
}

fn main() {}
