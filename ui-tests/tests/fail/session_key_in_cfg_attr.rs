use nimbus_core::event;

#[event]
pub struct OrderPlaced {
    #[cfg_attr(unix, session_key)]
    pub order_id: String,
}

fn main() {}
