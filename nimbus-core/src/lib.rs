//! A message bus where a command without exactly one consumer is a build error.
//!
//! Mark messages with [`#[command]`](macro@command) and [`#[event]`](macro@event), and handlers
//! with [`#[consumes]`](macro@consumes). They are gathered into a [`Catalog`](catalog::Catalog),
//! which the compiler, [`build::check`], [`catalog_test!`] and the start of a `Bus` each check.
//! `Bus` has a whole program as its example.
//!
//! | Feature | Gives |
//! |---|---|
//! | `bus` (default) | the bus, on tokio. A crate of contracts needs only the rest |
//! | `uuid`, `chrono`, `rust_decimal` | those crates' types as fields |
//! | `signal` | `Bus::run_until_signal` |
//! | `metrics` | metrics, to the recorder of the `metrics` crate that is installed when a bus starts |
//! | `opentelemetry` | `OpenTelemetry`, which joins traces across services |
//! | `conformance` | the test suites for a transport or a store of your own |

pub mod build;

#[cfg(feature = "bus")]
mod bus;
#[cfg(feature = "bus")]
pub use bus::{
    Bus, BusBuilder, ConsumeContext, Error, LeftBehind, Next, Permanent, Retry, SendOptions,
    ShutdownReport, State, TracePropagator, Within,
};

#[cfg(feature = "opentelemetry")]
pub use bus::OpenTelemetry;
#[cfg(feature = "bus")]
pub use bus::health;

#[cfg(feature = "bus")]
pub mod testing;

pub mod catalog;

mod contract;
pub use contract::{Command, Endpoint, Event, Message, Reply, Request};

mod fault;
pub use fault::{ExceptionInfo, Fault};

mod attributes;
pub use attributes::{command, consumes, endpoint, event, hosts, payload};

#[doc(hidden)]
mod registry;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

#[doc(hidden)]
#[path = "tooling.rs"]
pub mod __tooling;

// Lets the attributes be used inside this crate.
extern crate self as nimbus_core;

#[cfg(feature = "bus")]
pub mod store;

#[cfg(feature = "bus")]
pub mod outbox;

mod environment;
mod evolution;
mod schema;
mod sync;
mod text;

pub mod topology;

#[cfg(feature = "bus")]
mod provision;

mod envelope;
pub use envelope::{Envelope, Headers, Host};

pub mod wire;
pub use wire::error::{ReadError, WriteError};
pub use wire::limits::Limits;

#[cfg(feature = "bus")]
pub mod transport;

/// Any error that can cross threads.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a handler or of `main`: `?` works on any error.
///
/// It is an alternative to `anyhow::Result`, and not needed beside it: every method of the bus has
/// an error that anyhow takes. A [`BoxError`] is the one thing that `?` cannot turn into an
/// `anyhow::Error`; the compiler then says that a size "cannot be known". Write
/// `.map_err(anyhow::Error::from_boxed)?`.
pub type Result<T, E = BoxError> = std::result::Result<T, E>;

/// What the methods of the [`Transport`](transport::Transport) and [`Store`](store::Store) traits return.
#[cfg(feature = "bus")]
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
