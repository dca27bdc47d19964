use nimbus_core::{event, payload};

#[payload]
pub struct Order {
    #[session_key]
    pub id: String,
}

#[event]
pub struct OrderPlaced {
    pub order: Order,
}

fn main() {}
