//! The running bus: sending, receiving, and everything between a transport and a handler.

mod builder;
mod clock;
mod compose;
mod context;
pub(crate) mod dispatch;
mod endpoint;
mod error;
mod handle;
mod hosting;
mod middleware;
mod options;
mod requests;
mod retry;
mod route;
mod shared;
mod shutdown;
mod start;
mod state;
mod trace;

pub use builder::BusBuilder;
pub use context::ConsumeContext;
pub use error::{Error, HandlerError};
pub use handle::Bus;
pub use middleware::Next;
pub use options::SendOptions;
pub use retry::Retry;
pub use shutdown::{LeftBehind, ShutdownReport};
pub use state::State;
pub use trace::TracePropagator;

pub(crate) use endpoint::{Hosted, Incoming};
pub(crate) use route::ANY_FAULT_URN;

pub(crate) use crate::sync::lock;
