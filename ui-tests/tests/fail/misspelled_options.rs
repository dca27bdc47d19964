use nimbus_core::{endpoint, event};

#[event(namespace = Shop)]
pub struct OrderPlaced;

#[event(implements = OrderPlaced)]
pub struct OrderShipped;

#[endpoint(external = true)]
pub struct Warehouse;

fn main() {}
