use super::{Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "outdated-lock",
    severity: Severity::Advice,
    summary: "The contracts have safe changes that `nimbus.lock` does not record yet.",
    explanation: "\
A message or field that was never locked is not protected: removing it later would go unnoticed.

Run `nb lock`, and commit the file.",
    check: None,
};
