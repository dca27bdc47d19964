use nimbus_core::{Result, consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

#[consumes(OrderPlaced)]
async fn reserve() -> Result<bool> {
    Ok(true)
}

fn main() {}
