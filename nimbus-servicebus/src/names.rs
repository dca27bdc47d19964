//! The names of Nimbus's entities and properties. They are version 1 of the topology.

use std::fmt::Write;

use nimbus_core::__tooling::envelope::new_id;
use ring::digest;

/// The one topic that every message is sent to. One forwarder per endpoint then keeps the order
/// across contracts, and gives one copy however many rules match.
pub(crate) const BUS: &str = "nimbus.bus";
/// The `UserMetadata` of [`BUS`].
pub(crate) const VERSION: &str = "nimbus.topology=1";
/// An empty queue, whose session is held while claims and rules change.
pub(crate) const LOCK: &str = "nimbus.lock";
/// The folder of the topics that hold claims. Service Bus has entities only at the leaves of its
/// tree, so a contract's own topic `Billing/Charge` could not stand beside a queue `billing`.
pub(crate) const CLAIMS: &str = "nimbus.claims";
/// The session of every message, so that its lock gives a keyed queue one reader.
pub(crate) const SESSION: &str = "nimbus";
/// The property that names a message's contract.
pub(crate) const TOPIC_PROPERTY: &str = "NimbusTopic";
/// Starts the property that marks a message as one of a contract, or of a base.
pub(crate) const MARKER_PREFIX: &str = "Nimbus:";
pub(crate) const MARKED: &str = "1";
pub(crate) const REPLIES_PREFIX: &str = "nimbus_bus_";

const LONGEST_PATH: usize = 260;
/// Of a subscription or a rule.
const LONGEST_NAME: usize = 50;

fn is_allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '.' | '-' | '_')
}

/// Why no queue or topic can have this path.
pub(crate) fn flaw(path: &str) -> Option<String> {
    let is_edge = |character: char| character.is_ascii_alphanumeric();
    let is_segment = |segment: &str| !segment.trim_matches('.').is_empty();
    if let Some(other) = path.chars().find(|&it| !is_allowed(it) && it != '/') {
        Some(format!(
            "it has {other:?}, and Service Bus allows ASCII letters, digits, `.`, `-`, `_` and `/`"
        ))
    } else if path.len() > LONGEST_PATH {
        Some(format!(
            "its path has {} characters, and Service Bus allows {LONGEST_PATH}",
            path.len()
        ))
    } else if !path.starts_with(is_edge) || !path.ends_with(is_edge) {
        Some("it must start and end with a letter or a digit".to_owned())
    } else if !path.split('/').all(is_segment) {
        Some("a part between its slashes is empty".to_owned())
    } else {
        None
    }
}

pub(crate) fn error(endpoint: &str) -> String {
    format!("{endpoint}_error")
}

pub(crate) fn skipped(endpoint: &str) -> String {
    format!("{endpoint}_skipped")
}

/// The topic that holds a command's claim.
pub(crate) fn claim_topic(command: &str) -> String {
    format!("{CLAIMS}/{}", stand_in(command, 2 * LONGEST_NAME))
}

/// The subscription whose `ForwardTo` names the endpoint that owns a command.
pub(crate) fn claim(command: &str) -> String {
    format!("{}/subscriptions/nimbus-owner", claim_topic(command))
}

/// The name of an endpoint's subscription to [`BUS`].
pub(crate) fn subscription(endpoint: &str) -> String {
    if endpoint.len() <= LONGEST_NAME && !endpoint.contains('/') {
        endpoint.to_owned()
    } else {
        stand_in(&endpoint.to_lowercase(), LONGEST_NAME)
    }
}

/// The path of the subscription to [`BUS`] that has this name.
pub(crate) fn on_bus(subscription: &str) -> String {
    format!("{BUS}/subscriptions/{subscription}")
}

pub(crate) fn rule(meaning: &str) -> String {
    stand_in(meaning, LONGEST_NAME)
}

/// As much of the text as is allowed and fits, and a digest of all of it.
fn stand_in(text: &str, longest: usize) -> String {
    let readable = text.chars().skip_while(|it| !it.is_ascii_alphanumeric());
    let mut name: String = readable
        .map(|it| if is_allowed(it) { it } else { '-' })
        .take(longest - 13)
        .collect();
    if !name.is_empty() {
        name.push('-');
    }
    for byte in &digest::digest(&digest::SHA256, text.as_bytes()).as_ref()[..6] {
        let _ = write!(name, "{byte:02x}");
    }
    name
}

pub(crate) fn unique(prefix: &str) -> String {
    format!("{prefix}{}", new_id().replace('-', ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_contract_or_endpoint_gets_names_of_its_own_that_azure_allows() {
        let long = "x".repeat(200);
        let texts = ["Größe:Maß", "Grüße:Maß", "株", "A:B[[C:D]]", "A::B", &long];
        for name in [claim_topic, rule] {
            let names = std::collections::BTreeSet::from(texts.map(name));
            assert_eq!(names.len(), texts.len());
            assert_eq!(names.iter().find_map(|name| flaw(name)), None);
        }
        assert_eq!([rule(&long).len(), subscription(&long).len()], [50, 50]);
        assert_ne!(subscription("a/b"), subscription("a-b"));
    }
}
