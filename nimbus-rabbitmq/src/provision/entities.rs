//! Declares exchanges, and explains an exchange or queue that exists with other settings.

pub(super) use nimbus_core::__tooling::provision::findings::accept;
use nimbus_core::transport::TransportError;

use super::Finding;
use super::queues::{QueueSpec, SINGLE_CONSUMER};
use crate::admin::Admin;
use crate::failure::Failure;
use crate::mismatch::Mismatch;

/// Declares it, and says how an existing one differs.
pub(super) async fn declare_exchange(
    admin: &mut Admin,
    name: &str,
) -> Result<Option<Finding>, Failure> {
    let mismatch = mismatch(admin.declare_exchange(name).await)?;
    Ok(mismatch.map(|mismatch| differs("exchange", name, &mismatch)))
}

pub(crate) async fn declare_topic(admin: &mut Admin, name: &str) -> Result<(), TransportError> {
    accept(declare_exchange(admin, name).await?)
}

/// Declares a queue that only keeps messages, such as an `_error` queue that somebody deleted.
pub(crate) async fn declare_aside(
    admin: &mut Admin,
    quorum: bool,
    name: &str,
) -> Result<(), TransportError> {
    let spec = QueueSpec::aside(name, quorum);
    declare_topic(admin, name).await?;
    accept(spec.declare(admin, None).await?.findings)?;
    Ok(admin.bind(&spec.inlet()).await?)
}

pub(super) fn mismatch<T>(declared: Result<T, Failure>) -> Result<Option<Mismatch>, Failure> {
    declared
        .map(|_| None)
        .or_else(|failure| Mismatch::of(&failure).map(Some).ok_or(failure))
}

pub(super) fn differs(kind: &str, name: &str, mismatch: &Mismatch) -> Finding {
    let Mismatch {
        argument,
        wanted,
        current,
    } = mismatch;
    let hint = match argument.as_str() {
        SINGLE_CONSUMER => "A keyed endpoint needs it, so that one replica at a time reads. ",
        _ => "",
    };
    let fix = match kind {
        "queue" => "let the queue run empty, stop its consumers, delete it, and start again",
        _ => "delete the exchange, or use another name",
    };
    let message = format!(
        "the {kind} `{name}` exists with other settings (406): `{argument}` is {current} on the \
         broker, and {wanted} here. {hint}RabbitMQ cannot change it in place: {fix}"
    );
    Finding::conflict("different-arguments", message)
}
