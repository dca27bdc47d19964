//! The RabbitMQ transport of the Nimbus message bus, compatible with MassTransit.
//!
//! Give a [`RabbitMq`] to the bus, and the same handlers run on a broker:
//!
//! ```no_run
//! # async fn run() -> nimbus_core::Result<()> {
//! use nimbus_core::Bus;
//! use nimbus_rabbitmq::RabbitMq;
//!
//! let broker = RabbitMq::new("amqp://guest:guest@localhost");
//! let bus = Bus::builder().transport(broker).start().await?;
//! # Ok(())
//! # }
//! ```
//!
//! A service declares its own part of the topology when it starts. [`RabbitMq::provision`] does
//! that for a whole catalog, as `nb topology` does.

mod address;
mod admin;
mod broker;
mod connection;
mod consume;
mod failure;
mod fence;
mod frames;
mod link;
mod mismatch;
mod names;
mod on_demand;
mod properties;
mod provision;
mod publish;
mod rejections;
mod settings;
mod tls;
mod transport;
mod upkeep;

pub use provision::{Action, Change, Finding, Plan, Provision, ProvisionError, Severity};
pub use transport::RabbitMq;

/// No code here panics while it holds a lock, so a poisoned one still guards whole data.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
