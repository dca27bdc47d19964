use super::round_trip::{defects_of, explain};
use super::{Index, Rule, Severity, Violation, unreadable_contract};

pub(super) static RULE: Rule = Rule {
    id: "lossy-contract",
    severity: Severity::Advice,
    summary: "A message or its reply does not read back all that it writes.",
    explanation: "\
Some values are dead-lettered or misread. Among the causes are `skip_serializing_if` without
`default`, a one-way `rename`, a flattened field that repeats a key, a flattened `Option`, a 128-bit
integer in a tagged enum, and an untagged variant that an earlier one hides.

The report names each field and its fix. Where Rust only writes the type, or only reads it, write
`#[event(allow(lossy_contract))]`.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for contract in &index.contracts {
        // A fault has its message's problem, if any.
        let entries = (contract.entries()).filter(|it| !it.is_fault() && !RULE.is_allowed_on(it));
        for entry in entries {
            let mut own = defects_of(&entry.schema);
            own.retain(|defect| !unreadable_contract::is_fatal(index, contract, defect));
            let replies = entry.replies().map(|it| (&it.name, defects_of(&it.schema)));
            for (name, defects) in [(&entry.name, own)].into_iter().chain(replies) {
                if defects.is_empty() {
                    continue;
                }
                let (why, fix) = explain(&defects);
                let message = format!("`{name}` does not read back all that it writes");
                let fix = format!("{fix}\nor, if that is meant, {}", RULE.opt_out(entry));
                found.push(RULE.advice_on(entry, message).why(why).fix(fix));
            }
        }
    }
}
