//! The durable audit trail of the Nimbus message bus, on SQLite or PostgreSQL.
//!
//! [`connect`] gives the store that a bus takes. It keeps every message with its status, attempts
//! and original bytes, and the sessions that wait for an operator, who works on it with `nb`.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! # async fn example() -> nimbus_core::Result<()> {
//! let store = nimbus_resolver::connect("sqlite://shop.db").await?;
//! let store = store.retention(Duration::from_hours(30 * 24));
//! # Ok(())
//! # }
//! ```
//!
//! | Feature | URL | For |
//! |---|---|---|
//! | `sqlite` | `sqlite://PATH` | the processes of one machine |
//! | `postgres` | `postgres://USER:PASSWORD@HOST/DATABASE` | replicas and services on any machine |
//!
//! Both features are on by default.

// With no driver every URL is refused, and the code behind it is never reached.
#![cfg_attr(not(any(feature = "sqlite", feature = "postgres")), allow(unused))]

mod catalogs;
mod custody;
mod db;
mod error;
mod outcomes;
mod read;
mod replicas;
mod schema;
mod store;
mod table;
mod timers;
mod write;

pub use error::ConnectError;
pub use store::{SqlStore, connect, connect_from_env, open};

/// What `nb` reads and does beyond the `Store` trait. Not a public API.
#[doc(hidden)]
pub mod operator {
    pub use crate::catalogs::Registration;
    pub use crate::custody::{OpenHandoff, Pause};
    pub use crate::outcomes::Hour;
    pub use crate::read::errors::ErrorFilter;
    pub use crate::read::kinds::ErrorKind;
    pub use crate::read::overview::{BlockedSession, EndpointCounts, FailureGroup, Oldest};
    pub use crate::read::selection::Selection;
    pub use crate::replicas::SeenReplica;
}
