use nimbus_core::{Bus, consumes, event};

#[event]
pub struct OrderPlaced;

#[consumes(OrderPlaced)]
async fn reserve(_event: OrderPlaced, _bus: Bus) {}

fn main() {}
