//! The findings that read the same on every broker.

use super::plan::{Change, Finding};
use crate::text::printable;
use crate::transport::TransportError;

/// Turns conflicts into one refusal, and logs the other findings.
pub fn accept(findings: impl IntoIterator<Item = Finding>) -> Result<(), TransportError> {
    let mut conflicts = Vec::new();
    for finding in findings {
        if finding.is_conflict() {
            conflicts.push(printable(&finding.message).into_owned());
        } else {
            tracing::warn!("{finding}");
        }
    }
    if conflicts.is_empty() {
        Ok(())
    } else {
        Err(TransportError::Refused(conflicts.join("\n\nAlso, ").into()))
    }
}

/// Another endpoint has claimed a command that `endpoint` consumes.
pub fn claimed(command: &str, owner: &str, endpoint: &str) -> Finding {
    let message = format!(
        "the endpoint `{endpoint}` cannot consume the command `{command}`: on this broker it belongs \
         to the endpoint `{owner}`, and with two consumers every command would be carried out twice. \
         Remove the handler from `{endpoint}`, or mark it `draining` if the command has moved away. \
         To move the command here, run `nb topology move {command} --from {owner} --to {endpoint}`, \
         first with `--prepare` if `{endpoint}` is running"
    );
    Finding::conflict("claimed-command", message)
}

/// A subscriber of a base would get another endpoint's command.
pub fn through_base(command: &str, base: &str, owner: &str, subscriber: &str) -> Finding {
    let message = format!(
        "the command `{command}` would have two consumers: the endpoint `{owner}`, and the endpoint \
         `{subscriber}` through its base contract `{base}`. Every command would be carried out \
         twice. Let `{owner}` publish an event, and `{subscriber}` consume that"
    );
    Finding::conflict("claimed-command", message)
}

/// A prepared move will bring a command to this endpoint.
pub fn awaited(command: &str, endpoint: &str) -> Finding {
    let message = format!(
        "the endpoint `{endpoint}` gets the command `{command}` once you run \
         `nb topology move {command} --from ENDPOINT --to {endpoint}`"
    );
    Finding::warning("not-moved", message)
}

/// A command still goes to the endpoint that is draining it.
pub fn not_moved(command: &str, endpoint: &str) -> Finding {
    let message = format!(
        "the endpoint `{endpoint}` is draining the command `{command}`, which still goes to it. \
         Run `nb topology move {command} --from {endpoint} --to ENDPOINT`"
    );
    Finding::warning("not-moved", message)
}

/// What pruning would remove.
pub fn stale(Change { kind, name, .. }: &Change) -> Finding {
    let message = format!("the catalog no longer has the {kind} `{name}`. `--prune` removes it");
    Finding::warning("stale", message)
}

/// The conflict of a service that may not make these changes itself, if there are any.
pub fn missing(changes: &[Change]) -> Option<Finding> {
    let each = changes
        .iter()
        .map(|Change { kind, name, .. }| format!("{kind} `{name}`"));
    let mut listed = Vec::from_iter(each.take(5)).join(", ");
    if let more @ 1.. = changes.len().saturating_sub(5) {
        listed += &format!(" and {more} more");
    }
    let message = format!(
        "this service only verifies the topology, and the broker lacks: {listed}. Run `nb topology apply`"
    );
    (!changes.is_empty()).then(|| Finding::conflict("missing", message))
}

/// The broker cannot have a `topic` or a `queue` of this name.
pub fn unusable_name(kind: &str, name: &str, why: &str) -> Finding {
    let fix = match kind {
        "topic" => "Give the contract another with `topic = \"...\"`",
        _ => "Give the endpoint another with `name = \"...\"`",
    };
    let message = format!("the {kind} `{name}` cannot have that name: {why}. {fix}");
    Finding::conflict("unusable-name", message)
}

/// Messages wait for an endpoint that has lost its last handler.
pub fn no_handler(queue: &str, waiting: u64) -> Finding {
    let message = format!(
        "the queue `{queue}` holds messages ({waiting}), but its endpoint has no handler any \
         more. It is kept: empty it with a `draining` handler"
    );
    Finding::warning("not-drained", message)
}
