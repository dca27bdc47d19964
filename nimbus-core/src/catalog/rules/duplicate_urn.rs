use super::{Index, Rule, Severity, Violation};
use crate::catalog::MessageEntry;

pub(super) static RULE: Rule = Rule {
    id: "duplicate-urn",
    severity: Severity::Error,
    summary: "Two types have one URN.",
    explanation: "\
A consumer picks the type to read by URN, so it would take one message for the other. Peers compare
URNs without regard to letter case, and so does this rule.

If they are two messages, give one another `name` or `namespace`. If they are one, declare it once
in a crate that both sides depend on.

Separate repositories may each declare their own type for a contract: `incompatible-contract`
compares those.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for contract in index
        .contracts
        .iter()
        .filter(|each| !each.others.is_empty())
    {
        let mut entries: Vec<_> = contract.entries().collect();
        entries.sort_by_key(|entry| &entry.location.origin);
        for types in entries.chunk_by(|a, b| a.location.origin == b.location.origin) {
            let first = types[0];
            // The clash between two faults is the one between their messages.
            if types[1..].iter().all(|other| is_rebuilt(first, other))
                || types.iter().all(|each| each.is_fault())
            {
                continue;
            }
            let mut message = format!("{} types have the URN `{}`", types.len(), first.urn);
            if types.iter().any(|each| each.urn != first.urn) {
                message += ", letter case aside";
            }
            found.push(
                RULE.violation(&first.urn, message)
                    .sites(types.iter().map(|each| each.site()))
                    .why("a consumer picks the type to read by URN, so it would take one for the other")
                    .fix("if they are different messages, give one another `name = \"...\"` or `namespace = \"...\"`\n\
                          if they are the same message, declare it once, in a crate that both sides depend on"),
            );
        }
    }
}

/// Whether these are one declaration, compiled twice with different features.
pub(super) fn is_rebuilt(a: &MessageEntry, b: &MessageEntry) -> bool {
    !a.location.file.is_empty() && a.location == b.location && a.rust_type == b.rust_type
}
