use super::round_trip::{defects_of, explain};
use super::{Index, Rule, Severity, Violation};
use crate::catalog::index::{Consumer, Contract};
use crate::schema::defects::{Defect, Flaw};

pub(super) static RULE: Rule = Rule {
    id: "unreadable-contract",
    severity: Severity::Error,
    summary: "A handler can never read its message.",
    explanation: "\
A required field is a 128-bit integer under `flatten`, which serde cannot read. Or it is never
written, as after `skip_serializing` or a one-way `rename`, and Rust code `produces` the message.

The report names each field and its fix.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for contract in &index.contracts {
        if !has_handler(index, contract) {
            continue;
        }
        let entry = contract.entry;
        let mut defects = defects_of(&entry.schema);
        defects.retain(|defect| is_fatal(index, contract, defect));
        if !defects.is_empty() {
            let (why, fix) = explain(&defects);
            let message = format!("no handler can read a `{}`", entry.name);
            let violation = RULE.violation(&entry.urn, message).sites([entry.site()]);
            found.push(violation.why(why).fix(fix));
        }
    }
}

/// With copies from several repositories, nothing says that the handler reads with this one.
fn has_handler(index: &Index<'_>, contract: &Contract<'_>) -> bool {
    let is_handler = |&id: &usize| matches!(index.consumers[id], Consumer::Handler(_));
    contract.others.is_empty() && contract.subscribers.iter().any(is_handler)
}

pub(super) fn is_fatal(index: &Index<'_>, contract: &Contract<'_>, defect: &Defect) -> bool {
    // A sender in another language may well write what Rust does not.
    let is_sent_from_rust = || {
        let endpoints = index.catalog.endpoints.iter().filter(|each| !each.external);
        let handlers = index.catalog.consumers.iter().map(|each| &each.produces);
        (handlers.chain(endpoints.map(|each| &each.produces)))
            .any(|urns| urns.contains(&contract.entry.urn))
    };
    defect.is_in_every_body
        && has_handler(index, contract)
        && (defect.flaw.fails_for_every_sender()
            || defect.flaw == Flaw::NeverWritten && is_sent_from_rust())
}
