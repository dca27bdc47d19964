use nimbus_core::event;

pub struct OrderChanged;

#[event(implements(OrderChanged))]
pub struct OrderPlaced;

fn main() {}
