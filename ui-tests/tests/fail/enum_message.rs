use nimbus_core::{consumes, event};

#[event]
pub enum OrderChanged {
    Placed,
    Shipped,
}

#[consumes(OrderChanged)]
async fn audit(_event: OrderChanged) {}

fn main() {}
