use std::collections::HashMap;

use super::{Index, Rule, Severity, Violation};

pub(super) static RULE: Rule = Rule {
    id: "ambiguous-endpoint",
    severity: Severity::Error,
    summary: "A handler does not say which of its package's endpoints it belongs to.",
    explanation: "\
A handler with no `endpoint = ...` belongs to its package's only `#[endpoint]`, or to one named
after the package if there is none. With several, nothing says which queue it reads.

Write `#[consumes(TheMessage, endpoint = TheEndpoint)]`.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    let mut by_package: HashMap<_, Vec<_>> = HashMap::new();
    for entry in index.catalog.endpoints.iter().filter(|each| !each.external) {
        let package = (&entry.location.origin, &entry.location.package);
        by_package.entry(package).or_default().push(entry);
    }
    let handlers = index.catalog.consumers.iter();
    for handler in handlers.filter(|each| each.endpoint.is_none()) {
        let package = (&handler.location.origin, &handler.location.package);
        let candidates = by_package.get(&package).map_or(&[][..], Vec::as_slice);
        let types = candidates
            .iter()
            .filter_map(|each| each.rust_type.as_deref());
        let example = types.min().and_then(|path| path.rsplit("::").next());
        let message = format!(
            "handler `{}` does not say which endpoint it belongs to",
            handler.function
        );
        found.push(
            RULE.violation(&handler.function, message)
                .sites([handler.site()])
                .sites(candidates.iter().map(|each| each.site()))
                .why("its package has several endpoints, so nothing says which queue it reads")
                .fix(format!(
                    "name one of them: `#[consumes(..., endpoint = {})]`",
                    example.unwrap_or("TheEndpoint")
                )),
        );
    }
}
