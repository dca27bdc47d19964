use nimbus_core::{Result, Within, event};

#[event]
pub struct PaymentCharged {}

pub async fn announce(mut within: Within<'_>) -> Result<()> {
    within.send(PaymentCharged {}).await?;
    Ok(())
}

fn main() {}
