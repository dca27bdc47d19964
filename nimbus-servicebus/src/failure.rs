//! What went wrong between us and the namespace.

use std::fmt;
use std::time::Duration;

use nimbus_core::__tooling::Backoff;
use nimbus_core::transport::TransportError;
use tokio::time::{Instant, timeout_at};

use crate::ProvisionError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Throttling, an outage or silence: the same call may work in a moment.
    Passing,
    NotFound,
    /// The key is wrong, or lacks a right.
    Denied,
    /// The entity exists, or somebody else is changing it.
    Conflict,
    /// Another receiver has the session.
    Held,
    LockLost,
    TooLarge,
    /// Anything else that trying again will not mend.
    Refused,
    Closed,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    text: String,
}

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

impl Cause {
    pub(crate) fn because(self, why: impl fmt::Display) -> Failure {
        Failure {
            cause: self,
            text: why.to_string(),
        }
    }

    /// Management and the AMQP request nodes both answer with HTTP's codes.
    pub(crate) fn of_status(status: i64) -> Self {
        match status {
            401 => Self::Denied,
            404 => Self::NotFound,
            409 => Self::Conflict,
            410 => Self::LockLost,
            408 | 429 | 500.. => Self::Passing,
            _ => Self::Refused,
        }
    }
}

impl Failure {
    /// Says what was being done.
    pub(crate) fn during(self, what: impl fmt::Display) -> Self {
        self.cause.because(format_args!("{what}: {self}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<Failure> for TransportError {
    fn from(failure: Failure) -> Self {
        match failure.cause {
            Cause::Closed => Self::Closed,
            Cause::Passing | Cause::Conflict | Cause::Held | Cause::LockLost => {
                Self::Unavailable(format!("Service Bus is unavailable: {failure}").into())
            }
            _ => Self::Refused(failure.text.into()),
        }
    }
}

impl From<Failure> for ProvisionError {
    fn from(failure: Failure) -> Self {
        Self::Broker(failure.into())
    }
}

/// Turns one cause of failure into `None`.
pub(crate) fn unless<T>(cause: Cause, outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(failure) if failure.cause == cause => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Tries again after each passing failure, until `limit` has gone by.
pub(crate) async fn persist<T, F: Future<Output = Result<T>>>(
    limit: Duration,
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    let deadline = Instant::now() + limit;
    let mut backoff = Backoff::up_to((limit / 6).min(Duration::from_secs(5)));
    let mut last = Cause::Passing.because(format_args!("no answer within {limit:?}"));
    let tries = async {
        loop {
            match attempt().await {
                Err(failure) if failure.cause == Cause::Passing => last = failure,
                outcome => return outcome,
            }
            backoff.pause().await;
        }
    };
    timeout_at(deadline, tries).await.unwrap_or(Err(last))
}
