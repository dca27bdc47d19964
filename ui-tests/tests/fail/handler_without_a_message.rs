use nimbus_core::consumes;

#[consumes]
async fn reserve() {}

fn main() {}
