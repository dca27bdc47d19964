use nimbus_core::{consumes, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

#[consumes(OrderPlaced)]
async fn reserve() {
    let shared = std::rc::Rc::new(1);
    std::future::ready(()).await;
    drop(shared);
}

fn main() {}
