use nimbus_core::consumes;
use nimbus_ui_tests::ShipOrder;

#[consumes(ShipOrder)]
async fn ship() {}

#[consumes(ShipOrder)]
async fn ship_again() {}

fn main() {}
