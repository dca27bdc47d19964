use nimbus_core::event;

#[event]
pub struct OrderPlaced {
    #[session_key]
    #[serde(skip)]
    pub order_id: String,
}

fn main() {}
