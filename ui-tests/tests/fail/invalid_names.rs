use nimbus_core::{endpoint, event};

#[event(name = "Shop.OrderPlaced")]
pub struct OrderPlaced;

#[event(urn = "Shop.Ordering:OrderPaid")]
pub struct OrderPaid;

#[event(topic = "orders shipped")]
pub struct OrderShipped;

#[endpoint(name = "billing/eu")]
pub struct Billing;

fn main() {}
