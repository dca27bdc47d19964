//! The upstream crate of the cases: contracts, and handlers for some of them.

use nimbus_core::{command, consumes, endpoint, event};

/// A command that is handled here.
#[command]
pub struct ChargePayment;

#[consumes(ChargePayment)]
async fn charge() {}

/// A command that says that it is handled here.
#[command(local)]
pub struct RefundPayment;

#[consumes(RefundPayment)]
async fn refund() {}

/// A command that a later crate handles.
#[command]
pub struct ShipOrder;

/// An event that is handled here.
#[event]
pub struct PaymentCharged;

#[consumes(PaymentCharged)]
async fn book() {}

/// Stands for the service that handles [`ShipOrder`], for those that do not link it.
#[endpoint(external, name = "shipping", consumes(ShipOrder))]
pub struct ShippingElsewhere;

/// A framework that re-exports Nimbus.
pub mod framework {
    pub use nimbus_core as bus;
}

/// Declares a command, an event and a payload through `$crate`.
#[macro_export]
macro_rules! contracts {
    ($command:ident, $event:ident, $payload:ident, $namespace:literal) => {
        #[$crate::framework::bus::command(crate = $crate::framework::bus, namespace = $namespace)]
        pub struct $command {
            #[session_key]
            pub id: u32,
        }

        #[$crate::framework::bus::event(crate = $crate::framework::bus, namespace = $namespace)]
        pub struct $event;

        #[$crate::framework::bus::payload(crate = $crate::framework::bus)]
        pub enum $payload {
            One,
            Two,
        }
    };
}
