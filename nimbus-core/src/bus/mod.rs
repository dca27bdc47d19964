//! The running bus: sending, receiving, and everything between a transport and a handler.

mod background;
mod builder;
mod checkup;
mod clock;
mod compose;
mod context;
mod contracts;
mod courier;
mod database;
pub(crate) mod dispatch;
mod endpoint;
mod error;
mod failure;
mod handle;
pub mod health;
mod hosted;
mod hosting;
mod incoming;
mod latch;
#[cfg(feature = "metrics")]
mod meters;
#[cfg(feature = "opentelemetry")]
mod open_telemetry;
mod options;
mod outbox;
mod parcel;
mod permanent;
mod policy;
mod probe;
mod promises;
mod propagator;
mod replies;
mod report;
mod requests;
mod retry;
mod route;
mod run;
mod scheduler;
mod sending;
mod shared;
#[cfg(feature = "signal")]
mod signal;
mod start;
mod state;
mod term;
mod ticket;
mod trace;
mod troubles;
mod unwind;
mod within;

pub use builder::BusBuilder;
pub use context::ConsumeContext;
pub use dispatch::Next;
pub use error::{Error, HandlerError};
pub use handle::Bus;
#[cfg(feature = "opentelemetry")]
pub use open_telemetry::OpenTelemetry;
pub use options::SendOptions;
pub use permanent::Permanent;
pub use propagator::TracePropagator;
pub use report::{LeftBehind, ShutdownReport};
pub use retry::Retry;
pub use state::State;
pub use within::Within;

pub(crate) use endpoint::message_id_of;
pub(crate) use hosted::Hosted;
pub(crate) use parcel::Parcel;
pub(crate) use route::ANY_FAULT_URN;
pub(crate) use ticket::Ticket;

pub(crate) use crate::sync::lock;
