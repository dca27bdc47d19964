use super::{Index, Rule, Severity, Violation, reading::Readings};

pub(super) static RULE: Rule = Rule {
    id: "unreadable-base",
    severity: Severity::Error,
    summary: "A base contract cannot read the body of a message that implements it.",
    explanation: "\
A consumer of a base reads the child's own body as the base. If a field that the base needs is
missing or has another type, every such delivery fails.

Give the child each field that the base requires, with the same wire name and type, or make the
field optional in the base. Bases at any depth are compared.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    let mut readings = Readings::default();
    for (id, contract) in index.contracts.iter().enumerate() {
        let has_schema = contract
            .entries()
            .any(|each| !each.schema.written.is_null());
        // A fault has its message's problem, if any.
        if contract.bases.is_empty() || !has_schema || contract.entry.is_fault() {
            continue;
        }
        let bases = index.identities(id).into_iter().skip(1);
        for base in bases.flat_map(|base| index.contracts[base].entries()) {
            for child in contract.entries().filter(|each| !each.bases.is_empty()) {
                let problems = readings.problems(&child.schema, &base.schema);
                if problems.is_empty() {
                    continue;
                }
                let (child_name, base_name) = (&child.name, &base.name);
                let message =
                    format!("`{child_name}` implements `{base_name}`, which cannot read its body");
                found.push(
                    RULE.violation(&child.urn, message)
                        .sites([child.site().and(" is the writer")])
                        .sites([base.site().and(" is the reader")])
                        .why(format!(
                            "a consumer of `{base_name}` would fail on a `{child_name}`, or misread it:\n{}",
                            problems.join("\n")
                        ))
                        .fix(format!(
                            "give `{child_name}` the fields of `{base_name}`, with the same wire names and types, or take the base out of `implements(...)`"
                        )),
                );
            }
        }
    }
}
