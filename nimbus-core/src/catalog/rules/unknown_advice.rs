use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "unknown-advice",
    severity: Severity::Error,
    summary: "A message allows something that is not advice.",
    explanation: "\
`allow(...)` takes the ids of advice. A misspelt id would allow nothing, and an error cannot be
allowed.

Correct the id, or remove it.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    // Another repository may use a later release, with advice that this one does not have.
    let messages = index.catalog.messages.iter();
    for entry in messages.filter(|each| each.location.origin.is_none()) {
        for id in &entry.allow {
            let problem = match Rule::find(id) {
                Some(rule) if rule.severity == Severity::Advice => continue,
                Some(_) => "is an error, not advice",
                None => "is not the id of any advice",
            };
            found.push(
                RULE.violation(
                    &entry.urn,
                    format!("`{}` allows `{id}`, which {problem}", entry.name),
                )
                .sites([entry.site()])
                .why("it allows nothing")
                .fix(format!("remove it, or write one of {}", Rule::advice_ids())),
            );
        }
    }
}
