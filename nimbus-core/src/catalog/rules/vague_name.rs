use super::{Index, Rule, Severity, Violation, wording::Name};
use crate::catalog::Kind;

pub(super) static RULE: Rule = Rule {
    id: "vague-name",
    severity: Severity::Advice,
    summary: "A name says neither what to do nor what happened.",
    explanation: "\
A name such as `OrderMessage` or `CustomerData` tends to collect several meanings, which consumers
then tell apart by its fields.

Name the order or the fact (`ShipOrder`, `OrderShipped`), or write `allow(vague_name)` in the
attribute. A base contract such as `OrderEvent` is general on purpose, and gets no advice on its
name.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    // One part of a system may hold a base and none of its children.
    let may_be_base = |name: &str| index.partial && name.ends_with("Event");
    for contract in index.contracts.iter().filter(|each| RULE.advises(each)) {
        let entry = contract.entry;
        if !Name::of(&entry.name).is_vague() || may_be_base(&entry.name) {
            continue;
        }
        let (what, example) = match entry.kind {
            Kind::Command => ("what to do", "ShipOrder"),
            Kind::Event => ("what happened", "OrderShipped"),
        };
        let message = format!(
            "the name of {} `{}` does not say {what}",
            entry.kind, entry.name
        );
        found.push(
            RULE.advice_on(entry, message)
                .why("a vague message collects several meanings, which consumers must tell apart by its fields")
                .fix(format!("say {what}, as `{example}` does, or {}", RULE.opt_out(entry))),
        );
    }
}
