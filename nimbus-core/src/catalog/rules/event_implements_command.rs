use super::{Index, Rule, Severity, Violation};
use crate::catalog::Kind;

pub(super) static RULE: Rule = Rule {
    id: "event-implements-command",
    severity: Severity::Error,
    summary: "An event has a command as a base contract.",
    explanation: "\
Publishing the event would also deliver the command, so a statement of fact would give an order.

Move the shared fields to a base `#[event]` that both implement, or have a handler of the event send
the command. A command may implement an event, or another command.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    // Direct bases are enough: any longer path from an event to a command has such a step.
    let events = index.catalog.messages.iter();
    for event in events.filter(|each| each.kind == Kind::Event) {
        let bases = event.bases.iter().filter_map(|urn| index.find(urn));
        for command in bases.filter_map(|id| index.contracts[id].command()) {
            let message = format!(
                "event `{}` implements the command `{}`",
                event.name, command.name
            );
            found.push(
                RULE.violation(&event.urn, message)
                    .sites([event.site()])
                    .sites([command.site()])
                    .why("publishing the event would also make the command's consumer do its work")
                    .fix("move the shared fields to a base `#[event]` that both implement, or send the command from a handler of the event"),
            );
        }
    }
}
