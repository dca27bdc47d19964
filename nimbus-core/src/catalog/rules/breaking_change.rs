use super::{Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "breaking-change",
    severity: Severity::Error,
    summary: "A contract has changed in a way that breaks what `nimbus.lock` records.",
    explanation: "\
During a deployment old and new versions run side by side, and queues hold old messages. The report
says which side would fail to read the other, and a safe order of deployment where there is one.

Undo the change, make it in a compatible way, or accept it with `nb lock --accept-breaking`.
`nb check` and `catalog_test!` run this rule where the workspace has a `nimbus.lock`.",
    check: None,
};
