use nimbus_core::event;

#[event(reply = Receipt)]
pub struct OrderPlaced;

fn main() {}
