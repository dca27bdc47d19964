//! Each of these comes close to no consumer or to two, and has exactly one.

#![deny(warnings)]
#![forbid(unsafe_code)]

use nimbus_core::{Bus, Result, command, consumes, endpoint, event};
use nimbus_ui_tests::{PaymentCharged, ShipOrder};

#[endpoint]
struct Shipping;

// The upstream crate declares this endpoint as external: the two are one.
#[consumes(ShipOrder, endpoint = Shipping)]
async fn ship() {}

#[endpoint]
struct Packing;

// An event has any number of consumers, here and upstream.
#[consumes(PaymentCharged, endpoint = Packing)]
async fn thank() {}

#[consumes(PaymentCharged, endpoint = Packing)]
async fn pack() {}

#[command]
struct PrintLabel;

#[consumes(PrintLabel, endpoint = Packing)]
async fn print() {}

#[endpoint]
struct OldPrinter;

#[consumes(PrintLabel, endpoint = OldPrinter, draining)]
async fn print_what_is_left() {}

#[consumes(PrintLabel, endpoint = Packing)]
#[cfg(any())]
async fn print_on_another_platform() {}

#[command]
struct BookCourier;

#[endpoint(external, consumes(BookCourier))]
struct Courier;

#[event]
struct ParcelChanged;

// Its one consumer is that of its base.
#[command(implements(ParcelChanged))]
struct WeighParcel;

#[consumes(ParcelChanged, endpoint = Packing)]
async fn update_parcel() {}

// Two commands that share only a name.
mod eu {
    #[nimbus_core::command(namespace = "Eu")]
    pub struct ClearCustoms;
}

mod us {
    #[nimbus_core::command(namespace = "Us")]
    pub struct ClearCustoms;
}

// Each handler has the name of the module that its message is in.
#[consumes(eu::ClearCustoms, endpoint = Packing)]
async fn eu(_command: eu::ClearCustoms) {}

#[consumes(us::ClearCustoms, endpoint = Packing)]
async fn us(_command: us::ClearCustoms) {}

#[tokio::main]
async fn main() -> Result<()> {
    let bus = Bus::builder().start().await?;
    bus.send(WeighParcel).await?;
    bus.shutdown().await?;
    Ok(())
}
