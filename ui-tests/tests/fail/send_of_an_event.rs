use nimbus_core::{Bus, Result, event};

#[event]
pub struct OrderPlaced {
    pub order_id: String,
}

pub async fn checkout(bus: Bus) -> Result<()> {
    bus.send(OrderPlaced { order_id: "A-1".into() }).await?;
    Ok(())
}

fn main() {}
