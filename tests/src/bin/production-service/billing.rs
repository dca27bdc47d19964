//! The handlers behind the manual's `main.rs`.

use std::path::Path;
use std::time::Duration;

use nimbus_core::{Permanent, Result, command, consumes, endpoint};

#[endpoint]
pub(crate) struct Billing;

#[command(namespace = "Shop")]
struct ChargePayment {
    #[session_key]
    order_id: String,
}

/// The order `slow` takes until there is a file `go`.
#[consumes(ChargePayment)]
async fn charge(command: ChargePayment) -> Result<()> {
    match &*command.order_id {
        "declined" => return Err(Permanent::new("the card was declined").into()),
        "slow" => {
            while !Path::new("go").exists() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        _ => {}
    }
    Ok(())
}
