use super::{Index, Rule, Severity, Violation};
use crate::catalog::{HostEntry, ProgramEntry};

pub(super) static RULE: Rule = Rule {
    id: "missing-handlers",
    severity: Severity::Error,
    summary: "A program hosts an endpoint without linking all of its handlers.",
    explanation: "\
It would take their messages from the queue and set them aside as `Unsupported`. Link them, or give
them the endpoint of the program that has them.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for program in index.catalog.programs.iter().filter(|each| !each.inferred) {
        let hosts = program.hosts.iter();
        found.extend(hosts.filter_map(|host| lacking(&RULE, index, program, host)));
    }
}

pub(super) fn lacking(
    rule: &Rule,
    index: &Index<'_>,
    program: &ProgramEntry,
    host: &HostEntry,
) -> Option<Violation> {
    let name = host.endpoint.as_str();
    let all = &index.endpoints.get(name)?.handlers;
    let missing = Vec::from_iter(all.iter().filter(|each| !host.links(each)));
    let message = format!(
        "the program `{}` lacks {} of the handlers of `{name}`",
        program.name,
        missing.len()
    );
    (!missing.is_empty()).then(|| {
        rule.violation(name, message)
            .sites([program.site(name)])
            .sites(missing.iter().map(|each| each.site().and(" is not linked into it")))
            .why("it would take their messages from the queue, and set them aside as `Unsupported`")
            .fix("if a handler has moved to another program, give it that program's endpoint: `#[consumes(..., endpoint = TheEndpoint)]`\n\
                  otherwise put it in a library, and add `use the_library as _;` to this program")
    })
}
