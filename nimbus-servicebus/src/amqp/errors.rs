//! What the AMQP library's errors mean here.

use fe2o3_amqp::link::{
    DetachError, IllegalLinkStateError, LinkStateError, ReceiverAttachError, RecvError, SendError,
    SenderAttachError,
};
use fe2o3_amqp::session::BeginError;
use fe2o3_amqp::types::definitions::Error;
use fe2o3_amqp::types::primitives::Value;

use crate::failure::{Cause, Failure};

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let condition = match serde_amqp::to_value(&error.condition) {
            Ok(Value::Symbol(symbol)) => symbol.0,
            _ => String::new(),
        };
        let cause = match condition.rsplit(':').next().unwrap_or_default() {
            "not-found" => Cause::NotFound,
            "unauthorized-access" => Cause::Denied,
            "session-cannot-be-locked" => Cause::Held,
            "message-lock-lost" | "session-lock-lost" => Cause::LockLost,
            "message-size-exceeded" => Cause::TooLarge,
            "not-allowed"
            | "not-implemented"
            | "argument-error"
            | "argument-out-of-range"
            | "decode-error"
            | "invalid-field" => Cause::Refused,
            _ => Cause::Passing,
        };
        let description = error.description.unwrap_or_default();
        cause.because(format_args!("{description} ({condition})"))
    }
}

/// A link that was closed for idleness or an old token may be had again, and attaching tells.
fn detached(error: Error) -> Failure {
    match Failure::from(error) {
        failure if failure.cause == Cause::TooLarge => failure,
        failure => Cause::Passing.because(failure),
    }
}

impl From<LinkStateError> for Failure {
    fn from(error: LinkStateError) -> Self {
        match error {
            LinkStateError::RemoteClosedWithError(said)
            | LinkStateError::RemoteDetachedWithError(said) => detached(said),
            other => Cause::Passing.because(other),
        }
    }
}

/// Converts the listed cases as given, and takes every other for a passing failure.
macro_rules! failures {
    ($($error:ty { $($case:pat => $failure:expr),* })*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                match error {
                    $($case => $failure,)*
                    other => Cause::Passing.because(other),
                }
            }
        }
    )*};
}

failures! {
    BeginError {}
    DetachError {}
    IllegalLinkStateError {}
    SenderAttachError { SenderAttachError::RemoteClosedWithError(said) => said.into() }
    ReceiverAttachError { ReceiverAttachError::RemoteClosedWithError(said) => said.into() }
    RecvError { RecvError::LinkStateError(state) => state.into() }
    SendError {
        SendError::LinkStateError(state) => state.into(),
        error @ SendError::MessageSizeExceeded(_) => Cause::TooLarge.because(error),
        error @ SendError::MessageEncodeError => Cause::Refused.because(error)
    }
}
