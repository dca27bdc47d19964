use nimbus_core::event;

#[event]
pub struct OrdersMerged {
    #[session_key]
    pub order_ids: Vec<String>,
}

fn main() {}
