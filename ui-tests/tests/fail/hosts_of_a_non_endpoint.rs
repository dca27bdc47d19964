use nimbus_core::{endpoint, hosts};

#[endpoint]
pub struct Billing;

#[endpoint(external)]
pub struct Warehouse;

hosts!(Warehouse);
hosts!("billing");
hosts!(Billing, shared(Billing));

fn main() {}
