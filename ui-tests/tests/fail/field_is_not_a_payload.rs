use nimbus_core::{event, payload};

pub struct Address {
    pub street: String,
}

#[event]
pub struct OrderPlaced {
    pub order_id: String,
    pub address: Address,
}

#[payload]
pub enum Delivery {
    Pickup,
    Post {
        #[serde(default)]
        stops: Vec<Address>,
    },
}

fn main() {}
