use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "multiple-consumers",
    severity: Severity::Error,
    summary: "A command has more than one consumer.",
    explanation: "\
Each consumer gets its own copy, so one instruction is carried out several times: the card is
charged twice.

A command's consumers are all handlers and external endpoints that consume it or any of its base
contracts. Two handlers in one endpoint are two consumers. Replicas of an endpoint are one, and so
is one handler that lists both the command and its base.

Keep one consumer, and let it publish an event for the others. To move a command to another
endpoint, mark the old handler `draining`.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for (id, contract) in index.contracts.iter().enumerate() {
        let (Some(command), [_, Some(_)]) = (contract.command(), contract.reached) else {
            continue;
        };
        let routes = index.routes(id);
        let consumers = routes.iter().map(|(&consumer, &through)| {
            let site = index.consumers[consumer].site();
            if through == id {
                return site.and(" consumes it");
            }
            let base = &index.contracts[through].entry.name;
            site.and(format!(" consumes it through its base `{base}`"))
        });
        let mut fix = "keep one consumer, and let it publish an event for the others\n\
                       if the command is moving to another endpoint, mark the old handler `draining`"
            .to_owned();
        if routes.values().any(|&through| through != id) {
            fix += "\nif the base's consumer should not get this command, take the base out of `implements(...)`";
        }
        let count = routes.len();
        let message = format!(
            "command `{}` has {count} consumers, and needs exactly one",
            command.name
        );
        found.push(
            RULE.violation(&command.urn, message)
                .sites([command.site()])
                .sites(consumers)
                .why(format!(
                    "each consumer gets its own copy, so one send would do the work {count} times"
                ))
                .fix(fix),
        );
    }
}
