use super::{Index, Rule, Severity, Violation};
use crate::catalog::{Catalog, ConsumerEntry};

pub(super) static RULE: Rule = Rule {
    id: "unhosted-endpoint",
    severity: Severity::Error,
    summary: "An endpoint has handlers, and no program lists it in `hosts!`.",
    explanation: "\
Its messages would wait in a queue that nobody reads. The rule is on once any program of the
workspace has a `hosts!`.",
    check: None,
};

/// The endpoints that no program in sight hosts. `is_ours` says of a handler that no program out
/// of sight can run it.
pub(crate) fn find(catalog: &Catalog, is_ours: impl Fn(&ConsumerEntry) -> bool) -> Vec<Violation> {
    let mut programs = catalog.programs.iter();
    if !programs.any(|each| !each.inferred && each.location.origin.is_none()) {
        return Vec::new();
    }
    let (index, hosting) = (Index::new(catalog, false), catalog.hosting());
    let mut found = Vec::new();
    for (&name, endpoint) in &index.endpoints {
        let handlers = endpoint.handlers.iter();
        let ours =
            Vec::from_iter(handlers.filter(|each| each.location.origin.is_none() && is_ours(each)));
        if ours.is_empty() || catalog.hosts_of(name).next().is_some() {
            continue;
        }
        let list = format!("`nimbus_core::hosts!({});`", index.type_of_endpoint(name));
        let fix = match endpoint.real.iter().any(|each| each.rust_type.is_some()) {
            true => format!("list it in the main.rs of the program that runs it: {list}"),
            false => format!(
                "declare it beside its handlers, as `#[endpoint(name = {name:?})] pub struct TheEndpoint;`, \
                 and list it in the program that runs it: {list}"
            ),
        };
        let linked_by = hosting.get(name).into_iter().flatten();
        found.push(
            RULE.violation(
                name,
                format!("no program runs these handlers of the endpoint `{name}`"),
            )
            .sites(ours.iter().map(|each| each.site()))
            .sites(linked_by.map(|(program, _)| program.site(name)))
            .why("they count as consumers, so their messages would be sent and never handled")
            .fix(format!(
                "{fix}\nif a handler has moved to another program, give it that program's endpoint"
            )),
        );
    }
    found
}
