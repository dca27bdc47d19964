use std::collections::HashMap;

use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "duplicate-endpoint",
    severity: Severity::Error,
    summary: "Two endpoints have one name.",
    explanation: "\
An endpoint's name is its queue's. Two services on one queue take each other's messages, and set
aside those that they have no handler for.

Give one another name with `#[endpoint(name = \"...\")]`. If they are meant to be one service,
declare it once and write `endpoint = TheEndpoint` on the handlers in other crates.

An `external` declaration beside the real endpoint is not a second one, and several crates may each
declare the same external endpoint.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for (name, endpoint) in &index.endpoints {
        let mut by_crate: HashMap<_, Vec<_>> = HashMap::new();
        for &entry in &endpoint.external {
            let rust_type = entry.rust_type.as_deref().unwrap_or_default();
            let crate_name = rust_type.split_once("::").map(|(first, _)| first);
            let key = (&entry.location.origin, &entry.location.package, crate_name);
            by_crate.entry(key).or_default().push(entry);
        }
        let groups = by_crate.values().chain([&endpoint.real]);
        for entries in groups.filter(|entries| entries.len() > 1) {
            let message = format!("{} endpoints are named `{name}`", entries.len());
            found.push(
                RULE.violation(name, message)
                    .sites(entries.iter().map(|each| each.site()))
                    .why("they would share one queue, and take each other's messages")
                    .fix("give one another name: `#[endpoint(name = \"...\")]`\n\
                          if they are one service, declare it once and name it in its handlers: `#[consumes(..., endpoint = TheEndpoint)]`"),
            );
        }
    }
}
