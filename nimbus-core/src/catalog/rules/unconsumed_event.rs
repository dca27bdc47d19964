use std::collections::HashSet;

use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "unconsumed-event",
    severity: Severity::Advice,
    summary: "Nobody consumes an event.",
    explanation: "\
The event is dropped when it is published. That may be meant, or a handler may be missing or not
linked.

Add a handler, declare an external consumer, or write `#[event(allow(unconsumed_event))]`.

There is no advice for an event that is consumed through a base, is itself a base, or is a command's
reply, nor where only a part of the system is in sight.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    if index.partial {
        return;
    }
    let replies = index
        .catalog
        .messages
        .iter()
        .flat_map(|each| each.replies());
    let replies: HashSet<_> = replies.filter_map(|reply| index.find(&reply.urn)).collect();
    for (id, contract) in index.contracts.iter().enumerate() {
        if contract.reached[0].is_some()
            || contract.command().is_some()
            || replies.contains(&id)
            || !RULE.advises(contract)
        {
            continue;
        }
        let event = contract.entry;
        found.push(
            RULE.advice_on(event, format!("nobody consumes the event `{}`", event.name))
                .why("it is dropped when it is published")
                .fix(format!(
                    "add a handler with `#[consumes({})]`, or {}",
                    event.short_type(),
                    RULE.opt_out(event)
                )),
        );
    }
}
