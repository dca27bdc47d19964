use super::{Index, Rule, Severity, Violation, wording::Name};

pub(super) static RULE: Rule = Rule {
    id: "past-tense-command",
    severity: Severity::Advice,
    summary: "A command is named in the past tense.",
    explanation: "\
`OrderPlaced` reads as a fact, which any number of services may want to hear. As a command it can
have only one consumer.

Name it as an order (`PlaceOrder`), make it an `#[event]`, or write
`#[command(allow(past_tense_command))]`. A name that starts with a verb, such as `MarkOrderPaid`,
gets no advice.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for contract in index.contracts.iter().filter(|each| RULE.advises(each)) {
        let command = contract.command();
        if let Some(command) = command.filter(|each| Name::of(&each.name).is_past_tense()) {
            found.push(
                RULE.advice_on(
                    command,
                    format!("command `{}` is named in the past tense", command.name),
                )
                .why("it reads as a fact that anyone may hear, but a command has only one consumer")
                .fix(format!(
                    "name it as an order, such as `PlaceOrder`, or make it an `#[event]`, or {}",
                    RULE.opt_out(command)
                )),
            );
        }
    }
}
