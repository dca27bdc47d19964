use nimbus_core::{State, command, consumes};

#[command]
pub struct ReserveStock {
    pub order_id: String,
}

#[command]
pub struct ReleaseStock;

pub struct Stock;

impl Stock {
    #[consumes(ReserveStock)]
    async fn reserve(&self) {}

    #[consumes(ReleaseStock)]
    async fn release(_stock: State<Self>) {}
}

fn main() {}
