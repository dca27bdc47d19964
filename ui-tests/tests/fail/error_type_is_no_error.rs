use nimbus_core::{Result, consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

pub struct Oops;

#[consumes(OrderPlaced)]
async fn reserve() -> Result<(), Oops> {
    Err(Oops)
}

fn main() {}
