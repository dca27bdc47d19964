use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "multiple-hosts",
    severity: Severity::Error,
    summary: "Two programs list one endpoint in `hosts!`.",
    explanation: "\
They would share its queue, each with its own database and version. Keep one, or write
`hosts!(shared(TheEndpoint))` in all but the owner.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for (name, mut owners) in index.catalog.hosting() {
        // Without handlers it has no queue to share.
        owners.retain(|(program, host)| {
            !program.inferred && !host.shared && !host.handlers.is_empty()
        });
        if owners.len() > 1 {
            let endpoint = index.type_of_endpoint(name);
            found.push(
                RULE.violation(name, format!("{} programs host the endpoint `{name}`", owners.len()))
                    .sites(owners.iter().map(|(program, _)| program.site(name)))
                    .why("each would take some of its messages, and handle them with its own state")
                    .fix(format!(
                        "take `{endpoint}` out of all but one `hosts!`\n\
                         if they are meant to be replicas, write `hosts!(shared({endpoint}))` in all but its owner"
                    )),
            );
        }
    }
}
