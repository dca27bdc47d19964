use std::collections::HashMap;

use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "reply-clash",
    severity: Severity::Error,
    summary: "A reply has the URN of a different reply or message.",
    explanation: "\
A peer picks the type to read by URN, and generated code has one type for each URN, so two shapes
cannot share one.

Give one of the types another `name` or `namespace`. Several commands may reply with the same type,
and that type may be an `#[event]`.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    let mut by_urn: HashMap<_, Vec<_>> = HashMap::new();
    for command in index.contracts.iter().flat_map(|each| each.entries()) {
        for reply in command.replies() {
            let key = (&command.location.origin, reply.urn.to_lowercase());
            by_urn.entry(key).or_default().push((command, reply));
        }
    }
    for ((origin, urn), replies) in by_urn {
        let namesakes = index
            .find(&urn)
            .into_iter()
            .flat_map(|id| index.contracts[id].entries());
        let messages: Vec<_> = namesakes
            .filter(|each| each.location.origin == *origin)
            .collect();
        let (_, first) = replies[0];
        let mut shapes = (replies.iter().skip(1).map(|(_, reply)| &reply.schema))
            .chain(messages.iter().map(|each| &each.schema));
        if shapes.all(|shape| *shape == first.schema) {
            continue;
        }
        let commands = replies.iter().map(|(command, reply)| {
            command
                .site()
                .and(format!(" replies with `{}`", reply.name))
        });
        let message = format!("different types have the reply's URN `{}`", first.urn);
        found.push(
            RULE.violation(&first.urn, message)
                .sites(commands)
                .sites(messages.iter().map(|each| each.site()))
                .why("a peer picks the type to read by URN, so it would take one for the other")
                .fix("give one of the types another `name = \"...\"` or `namespace = \"...\"`"),
        );
    }
}
