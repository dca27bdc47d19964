use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "no-consumer",
    severity: Severity::Error,
    summary: "A command has no consumer.",
    explanation: "\
Every send of the command would fail or be dead-lettered, and the work would never be done.

Add a handler with `#[consumes(TheCommand)]`, or declare the service that has one with
`#[endpoint(external, consumes(TheCommand))]`. A consumer of one of the command's base contracts
counts. A `draining` handler does not, because it is not subscribed.

A command that other commands implement can be sent itself, so it needs a consumer too. A base
that only shares fields should be an `#[event]`.

The rule is off where only a part of the system is in sight: `catalog_test!(partial)`,
`nb check --partial`, and a bus that is `.partial()` or on a broker.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    if index.partial {
        return;
    }
    for contract in &index.contracts {
        let (Some(command), [None, _]) = (contract.command(), contract.reached) else {
            continue;
        };
        let name = command.short_type();
        let mut fix = format!(
            "add a handler: `#[consumes({name})] async fn handle(command: {name})`\n\
             if it has one in another crate, link that crate: `use the_crate as _;`\n\
             if another system handles it, say so: `#[endpoint(external, consumes({name}))]`"
        );
        if !contract.children.is_empty() {
            fix += "\nif it is only a base for other contracts and is never sent, make it an `#[event]`";
        }
        let draining = contract.draining.iter().map(|handler| {
            let site = handler.site();
            site.and(" is `draining`, so it is not subscribed and does not count")
        });
        let message = format!(
            "command `{}` has no consumer, and needs exactly one",
            command.name
        );
        found.push(
            RULE.violation(&command.urn, message)
                .sites([command.site()])
                .sites(draining)
                .why("every send of it would fail or be dead-lettered, and the work would never be done")
                .fix(fix),
        );
    }
}
