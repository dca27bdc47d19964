use std::collections::HashMap;

use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "duplicate-topic",
    severity: Severity::Error,
    summary: "Two contracts have one topic.",
    explanation: "\
A subscription is to a topic, so the consumers of each contract would get the other's messages too.

Change or remove `topic = \"...\"` on one of them. To let one consumer take several messages, give
them a base contract.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    let mut by_topic: HashMap<&str, Vec<_>> = HashMap::with_capacity(index.contracts.len());
    for (id, contract) in index.contracts.iter().enumerate() {
        for entry in contract.entries() {
            let users = by_topic.entry(&entry.topic).or_default();
            if users.last().is_none_or(|&(last, _)| last != id) {
                users.push((id, entry));
            }
        }
    }
    for (topic, users) in by_topic.into_iter().filter(|(_, users)| users.len() > 1) {
        let message = format!("{} contracts have the topic `{topic}`", users.len());
        found.push(
            RULE.violation(topic, message)
                .sites(users.iter().map(|(_, entry)| entry.site()))
                .why("a subscription is to a topic, so the consumers of each would get the others too")
                .fix("change or remove `topic = \"...\"` on one of them"),
        );
    }
}
