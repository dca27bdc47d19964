//! The Azure Service Bus transport of the Nimbus message bus.
//!
//! Give a [`ServiceBus`] to the bus, and the same handlers run on a Standard or Premium namespace:
//!
//! ```no_run
//! # async fn run() -> nimbus_core::Result<()> {
//! use nimbus_core::Bus;
//! use nimbus_servicebus::ServiceBus;
//!
//! let broker = ServiceBus::new(std::env::var("NIMBUS_BROKER")?);
//! let bus = Bus::builder().transport(broker).start().await?;
//! # Ok(())
//! # }
//! ```
//!
//! A service declares its own part of the topology when it starts. [`ServiceBus::provision`] does
//! that for a whole catalog, as `nb topology` does.
//!
//! This crate is tested on a double of Service Bus. It has not yet run on Azure itself.

mod amqp;
mod credential;
mod failure;
mod management;
mod message;
mod names;
mod namespace;
mod owners;
mod provision;
mod receive;
mod send;
mod settings;
mod shared;
mod transport;

pub use nimbus_core::__tooling::provision::{
    Action, Change, Finding, Plan, Provision, ProvisionError, Severity,
};
pub use transport::ServiceBus;

#[cfg(doctest)]
#[doc = include_str!("../../docs/service-bus.md")]
mod manual {}
