use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "ambiguous-session-key",
    severity: Severity::Error,
    summary: "A message inherits different session keys, and has none of its own.",
    explanation: "\
A message is in one session. With two keys from its bases, the order of `implements(...)` would
decide which of the two orders is kept.

Put `#[session_key]` on one of the message's own fields.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for contract in &index.contracts {
        let entry = contract.entry;
        // With one base, it has that base's key, or that base's problem.
        if contract.bases.len() < 2 || entry.session_key.is_some() {
            continue;
        }
        let inherited = |&base: &usize| {
            let mut line = index
                .identities(base)
                .into_iter()
                .map(|each| index.contracts[each].entry);
            line.find_map(|each| Some((each, each.session_key.as_ref()?)))
        };
        let keys: Vec<_> = contract.bases.iter().filter_map(inherited).collect();
        if keys
            .iter()
            .all(|(_, key)| key.eq_ignore_ascii_case(keys[0].1))
        {
            continue;
        }
        let bases = keys
            .iter()
            .map(|(base, key)| base.site().and(format!(" has the key `{key}`")));
        found.push(
            RULE.violation(
                &entry.urn,
                format!("`{}` inherits different session keys", entry.name),
            )
            .sites([entry.site()])
            .sites(bases)
            .why("a message is in one session, so only one of these orders could be kept")
            .fix("put `#[session_key]` on one of its own fields"),
        );
    }
}
