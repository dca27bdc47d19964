//! The names of what Nimbus adds to MassTransit's topology.

use nimbus_core::__tooling::envelope::new_id;

/// Records the version of the topology.
pub(crate) const VERSION: &str = "nimbus.topology";
const LOCK: &str = "nimbus.lock";
pub(crate) const CLAIM_PREFIX: &str = "nimbus.owner.";
pub(crate) const BASE_PREFIX: &str = "nimbus.base.";
pub(crate) const NEXT_PREFIX: &str = "nimbus.next.";
/// The value of a claim while its command is on its way to the next owner.
pub(crate) const IN_TRANSIT: &str = "nimbus.next";
const SWITCH_PREFIX: &str = "nimbus.switch.";
const READY_PREFIX: &str = "nimbus.ready.";
const STAND_IN_PREFIX: &str = "nimbus.topic.";
const ATTEMPTS_PREFIX: &str = "nimbus.attempts.";
pub(crate) const REPLIES_PREFIX: &str = "nimbus_bus_";
pub(crate) const ANY_FAULT: &str = "MassTransit:Fault";

/// A marker is read from the text of an error, which ends at 255 bytes and has to hold the
/// marker's name before its value.
const LONGEST_MARKER: usize = 96;

/// Whether AMQP can carry this as the name of an exchange or queue.
pub(crate) fn fits(name: &str) -> bool {
    (1..=255).contains(&name.len()) && !name.contains(char::is_control)
}

/// Whether the name is of a kind that Nimbus declares for itself.
pub(crate) fn is_ours(name: &str) -> bool {
    let prefixes = [
        CLAIM_PREFIX,
        BASE_PREFIX,
        NEXT_PREFIX,
        SWITCH_PREFIX,
        READY_PREFIX,
        STAND_IN_PREFIX,
        ATTEMPTS_PREFIX,
        REPLIES_PREFIX,
    ];
    [VERSION, LOCK, IN_TRANSIT].contains(&name)
        || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// An exclusive queue that is held while claims change, once so many were found dead.
pub(crate) fn lock(dead: usize) -> String {
    match dead {
        0 => LOCK.to_owned(),
        _ => format!("{LOCK}.{dead}"),
    }
}

pub(crate) fn error(endpoint: &str) -> String {
    format!("{endpoint}_error")
}

pub(crate) fn skipped(endpoint: &str) -> String {
    format!("{endpoint}_skipped")
}

/// The marker whose value is the endpoint that owns a command.
pub(crate) fn claim(command: &str) -> String {
    marker(CLAIM_PREFIX, command)
}

/// The marker whose value is a command that implements this contract.
pub(crate) fn base(topic: &str) -> String {
    marker(BASE_PREFIX, topic)
}

/// The marker whose value is the endpoint that a command is about to move to.
pub(crate) fn next(command: &str) -> String {
    marker(NEXT_PREFIX, command)
}

/// The exchange that a command passes through while it moves.
pub(crate) fn switch(command: &str) -> String {
    marker(SWITCH_PREFIX, command)
}

/// The queue whose consumers are the replicas of an endpoint that are ready for a command's move.
pub(crate) fn ready(endpoint: &str, command: &str) -> String {
    let both = endpoint.bytes().chain([0]).chain(command.bytes());
    format!("{READY_PREFIX}{:016x}", fingerprint(both))
}

/// The exchange for a topic whose own name is too long.
pub(crate) fn stand_in(topic: &str) -> String {
    marker(STAND_IN_PREFIX, topic)
}

fn marker(prefix: &str, topic: &str) -> String {
    let name = format!("{prefix}{topic}");
    if name.len() <= LONGEST_MARKER {
        return name;
    }
    let start = &name[..name.floor_char_boundary(LONGEST_MARKER - 17)];
    format!("{start}.{:016x}", fingerprint(topic.bytes()))
}

/// The queue whose length is the number of times that a redelivered message was tried.
pub(crate) fn attempts(queue: &str, message: &[u8]) -> String {
    format!(
        "{ATTEMPTS_PREFIX}{:016x}",
        fingerprint(queue.bytes().chain(message.iter().copied()))
    )
}

pub(crate) fn new_reply_queue() -> String {
    format!("{REPLIES_PREFIX}{}", new_id().replace('-', ""))
}

/// FNV-1a. It is part of names on the broker, so it can never change.
fn fingerprint(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fingerprint_is_fnv_1a() {
        assert_eq!(fingerprint("foobar".bytes()), 0x8594_4171_f739_67e8);
    }

    #[test]
    fn long_topics_get_short_and_distinct_claims() {
        assert_eq!(claim("Shop:Charge"), "nimbus.owner.Shop:Charge");
        let [one, other] = ["a", "b"].map(|end| claim(&("é".repeat(120) + end)));
        assert_ne!(one, other);
        assert!(one.len() <= LONGEST_MARKER, "{one}");
    }
}
