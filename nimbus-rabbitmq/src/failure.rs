//! What went wrong between us and the broker.

use std::fmt;
use std::time::Duration;

use lapin::ErrorKind;
pub(crate) use nimbus_core::__tooling::Backoff;
use nimbus_core::transport::TransportError;

pub(crate) const CONNECTION_FORCED: u16 = 320;
pub(crate) const ACCESS_REFUSED: u16 = 403;
pub(crate) const NOT_FOUND: u16 = 404;
pub(crate) const RESOURCE_LOCKED: u16 = 405;
pub(crate) const PRECONDITION_FAILED: u16 = 406;
pub(crate) const NOT_ALLOWED: u16 = 530;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    /// The broker's reply code, if it said anything.
    pub(crate) code: Option<u16>,
    pub(crate) text: String,
}

impl Failure {
    pub(crate) fn silent(text: impl Into<String>) -> Self {
        Self {
            code: None,
            text: text.into(),
        }
    }

    pub(crate) fn is(&self, code: u16) -> bool {
        self.code == Some(code)
    }

    /// Whether there is no such queue or exchange.
    pub(crate) fn is_absence(&self) -> bool {
        self.is(NOT_FOUND) && self.text.starts_with("NOT_FOUND - no ")
    }

    /// Whether a queue exists, but its node or process is down. RabbitMQ says "not found" to both.
    pub(crate) fn is_queue_down(&self) -> bool {
        self.is(NOT_FOUND) && !self.is_absence()
    }

    /// Whether the broker is up, and said no to this one operation.
    pub(crate) fn is_refusal(&self) -> bool {
        self.is_absence()
            || matches!(
                self.code,
                Some(ACCESS_REFUSED | PRECONDITION_FAILED | NOT_ALLOWED)
            )
    }
}

impl From<lapin::Error> for Failure {
    fn from(error: lapin::Error) -> Self {
        match error.kind() {
            ErrorKind::ProtocolError(said) => Self {
                code: Some(said.get_id()),
                text: said.get_message().to_string(),
            },
            ErrorKind::IOError(cause) => Self::silent(cause.to_string()),
            _ => Self::silent(error.to_string()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<Failure> for TransportError {
    fn from(failure: Failure) -> Self {
        if failure.is_refusal() {
            refused(format!("RabbitMQ refused: {failure}"))
        } else {
            unavailable(format!("RabbitMQ is unavailable: {failure}"))
        }
    }
}

pub(crate) fn refused(why: impl fmt::Display) -> TransportError {
    TransportError::Refused(why.to_string().into())
}

pub(crate) fn unavailable(why: impl fmt::Display) -> TransportError {
    TransportError::Unavailable(why.to_string().into())
}

/// Waits for the broker's answer, but not for ever.
pub(crate) async fn within<T>(
    limit: Duration,
    answer: impl Future<Output = lapin::Result<T>>,
) -> Result<T, Failure> {
    match tokio::time::timeout(limit, answer).await {
        Ok(answer) => Ok(answer?),
        Err(_) => Err(Failure::silent(format!("no answer within {limit:?}"))),
    }
}
