use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "empty-catalog",
    severity: Severity::Error,
    summary: "Nothing was linked, so there is nothing to check.",
    explanation: "\
A check of nothing would always pass. Rust links a dependency only if the code names it, and a test
in `tests/` does not even link its own package's library otherwise.

Add `use the_crate as _;` for the contracts and for each service, beside the gate.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    if index.contracts.is_empty() && index.catalog.consumers.is_empty() {
        found.push(
            RULE.violation("", "the catalog is empty: no command or event was linked")
                .why("a check of nothing would always pass")
                .fix("add `use the_crate as _;` for the contracts and each service: Rust links only the crates that are named\n\
                      if there are no messages yet, mark a struct `#[command]` or `#[event]`"),
        );
    }
}
