use nimbus_core::event;

#[event(allow(no-consumer))]
pub struct OrderPlaced;

fn main() {}
