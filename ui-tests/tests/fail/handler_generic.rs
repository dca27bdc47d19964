use nimbus_core::{State, consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

#[consumes(OrderPlaced)]
async fn reserve<T>(_stock: State<T>) {}

fn main() {}
