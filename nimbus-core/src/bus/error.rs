//! What can go wrong in the bus and in a handler.

use std::fmt;
use std::time::Duration;

use crate::catalog::Report;
use crate::store::StoreError;
use crate::transport::TransportError;
use crate::{BoxError, ReadError, WriteError};

/// Why the bus could not do something.
///
/// `Debug` gives the same text as `Display`, since that is what a failing `main` prints.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The catalog breaks a rule, so the bus did not start.
    #[error("the bus did not start, because its catalog breaks a rule:\n\n{0}")]
    Catalog(Report),
    /// The builder's settings do not fit the catalog, so the bus did not start.
    #[error("the bus did not start: {0}")]
    Setup(String),
    /// A message cannot be sent as it is.
    #[error("cannot send `{message}`: {cause}")]
    #[non_exhaustive]
    Write {
        /// Its URN.
        message: String,
        /// What is wrong with it.
        cause: WriteError,
    },
    /// A call can never work as it was made.
    #[error("{0}")]
    Usage(String),
    /// A command reached nobody.
    #[error(
        "the command `{command}` was not sent, because no endpoint is subscribed to it. \
         Start the service that consumes it, or run `nb topology apply`, which makes the queue of an \
         external endpoint only with `--external`"
    )]
    #[non_exhaustive]
    NoConsumer {
        /// Its topic.
        command: String,
    },
    /// A request got no answer in time. Its handler may still have run.
    #[error("the request `{request}` got no answer within {after:?}")]
    #[non_exhaustive]
    Timeout {
        /// Its URN.
        request: String,
        /// How long the caller waited.
        after: Duration,
    },
    /// A request was answered with a fault, or with something that is not its reply.
    #[error("the request `{request}` failed: {reason}")]
    #[non_exhaustive]
    Faulted {
        /// Its URN.
        request: String,
        /// The consumer's error.
        reason: String,
    },
    /// A body does not fit its type.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The transport failed.
    #[error(transparent)]
    Transport(TransportError),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A message could not be added to the outbox. The source is the database library's error.
    #[error("cannot add the message to the outbox: {0}")]
    Outbox(#[source] BoxError),
    /// The bus was shut down.
    #[error("the bus was shut down")]
    Stopped,
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<TransportError> for Error {
    fn from(error: TransportError) -> Self {
        match error {
            TransportError::Unrouted { topic } => Self::NoConsumer { command: topic },
            TransportError::Closed => Self::Stopped,
            other => Self::Transport(other),
        }
    }
}

/// How a handler's generated wrapper failed.
#[doc(hidden)]
#[derive(Debug)]
pub enum HandlerError {
    /// The body does not fit the handler's message, so no retry can help.
    Unreadable(ReadError),
    /// The handler returned an error.
    Failed {
        error: BoxError,
        type_name: &'static str,
    },
}

impl From<Error> for HandlerError {
    fn from(error: Error) -> Self {
        Self::Failed {
            error: error.into(),
            type_name: std::any::type_name::<Error>(),
        }
    }
}
