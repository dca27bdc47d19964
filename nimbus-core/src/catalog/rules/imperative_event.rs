use super::{Index, Rule, Severity, Violation, wording::Name};

pub(super) static RULE: Rule = Rule {
    id: "imperative-event",
    severity: Severity::Advice,
    summary: "An event is named as an order.",
    explanation: "\
`SendInvoice` asks for work. As an event, nothing checks that the work is done, or done only once.

Make it a `#[command]`, name it as a fact (`InvoiceSent`), or write
`#[event(allow(imperative_event))]`.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for contract in index.contracts.iter().filter(|each| RULE.advises(each)) {
        let event = contract.entry;
        if contract.command().is_none() && Name::of(&event.name).is_order() {
            found.push(
                RULE.advice_on(
                    event,
                    format!("event `{}` is named as an order", event.name),
                )
                .why("it asks for work, but nothing checks that an event has exactly one consumer")
                .fix(format!(
                    "make it a `#[command]`, or name it as a fact, such as `InvoiceSent`, or {}",
                    RULE.opt_out(event)
                )),
            );
        }
    }
}
