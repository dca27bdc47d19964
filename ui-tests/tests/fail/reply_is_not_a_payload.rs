use nimbus_core::{Result, command, consumes};

#[command(reply = String)]
pub struct ChargePayment;

#[consumes(ChargePayment)]
async fn charge() -> Result<String> {
    Ok(String::new())
}

fn main() {}
