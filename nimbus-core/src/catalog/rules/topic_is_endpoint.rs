use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "topic-is-endpoint",
    severity: Severity::Error,
    summary: "A topic has the name of an endpoint's queue.",
    explanation: "\
On RabbitMQ a topic and an endpoint are both exchanges, as are the endpoint's `_error` and
`_skipped` destinations. With one name they are one exchange, and every message of the topic lands
in that queue, subscribed or not.

Rename the endpoint, or change `topic = \"...\"`. A topic may have the name of an external endpoint
that consumes it: that is how a message is sent straight to a MassTransit queue.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for (id, contract) in index.contracts.iter().enumerate() {
        let entry = contract.entry;
        let topic = entry.topic.as_str();
        let stems = ["", "_error", "_skipped"].map(|suffix| topic.strip_suffix(suffix));
        for name in stems.into_iter().flatten() {
            let Some(endpoint) = index.endpoints.get(name) else {
                continue;
            };
            let mut declared = endpoint.external.iter().flat_map(|each| &each.consumes);
            if name == topic
                && !endpoint.is_present()
                && declared.any(|urn| index.find(urn) == Some(id))
            {
                continue;
            }
            let message = format!(
                "the topic of `{}`, `{topic}`, is also a queue of endpoint `{name}`",
                entry.name
            );
            let declarations = endpoint.real.iter().chain(&endpoint.external);
            found.push(
                RULE.violation(topic, message)
                    .sites([entry.site()])
                    .sites(declarations.map(|each| each.site()))
                    .why("on RabbitMQ they would be one exchange, so that queue would get every such message")
                    .fix("change the message's `topic = \"...\"`, or the endpoint's `name = \"...\"`"),
            );
        }
    }
}
