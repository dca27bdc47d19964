use nimbus_core::{ConsumeContext, Result, consumes};

pub struct OrderPlaced;

#[consumes(OrderPlaced)]
async fn reserve(_event: OrderPlaced, _ctx: ConsumeContext) -> Result<()> {
    Ok(())
}

fn main() {}
