use super::{Index, Rule, Severity, Violation};
use crate::catalog::{Site, index::is_fault};

pub(super) static RULE: Rule = Rule {
    id: "unknown-message",
    severity: Severity::Error,
    summary: "Something names a URN that no message in the catalog has.",
    explanation: "\
A consumer of an unknown URN counts for no command, so a misspelt one could hide a second consumer.

The attributes cannot cause this. Add the message to the catalog that was built by hand, or export
the edited file again.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    let mut look_up = |urns: &[String], verb: &str, site: &dyn Fn() -> Site| {
        // The fault of a base is listed only where something consumes it.
        for urn in urns
            .iter()
            .filter(|urn| index.find(urn).is_none() && !is_fault(urn))
        {
            found.push(
                RULE.violation(
                    urn,
                    format!("no message in the catalog has the URN `{urn}`"),
                )
                .sites([site().and(format!(" {verb} it"))])
                .why("the rules cannot count the consumers of what they do not know")
                .fix("correct the URN, or add the message to the catalog"),
            );
        }
    };
    for message in &index.catalog.messages {
        look_up(&message.bases, "implements", &|| message.site());
    }
    for endpoint in &index.catalog.endpoints {
        look_up(&endpoint.consumes, "consumes", &|| endpoint.site());
        look_up(&endpoint.produces, "produces", &|| endpoint.site());
    }
    for handler in &index.catalog.consumers {
        look_up(&handler.consumes, "consumes", &|| handler.site());
        look_up(&handler.produces, "produces", &|| handler.site());
    }
}
