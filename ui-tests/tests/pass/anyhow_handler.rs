//! What the manual says of anyhow.

use anyhow::Result;
use nimbus_core::{Bus, ConsumeContext, consumes, event};

#[event]
pub struct OrderPlaced;

#[event]
pub struct StockReserved;

fn helper() -> nimbus_core::Result<()> {
    Ok(())
}

#[consumes(OrderPlaced)]
async fn reserve(ctx: ConsumeContext) -> Result<()> {
    helper().map_err(anyhow::Error::from_boxed)?;
    ctx.publish(StockReserved).await?;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let bus = Bus::builder().partial().start().await?;
    bus.publish(OrderPlaced).await?;
    bus.shutdown().await?;
    Ok(())
}
