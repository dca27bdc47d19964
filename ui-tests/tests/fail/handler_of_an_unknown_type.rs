use nimbus_core::consumes;

#[consumes(OrderPlaced)]
async fn reserve() {}

fn main() {}
