use super::{Index, Rule, Severity, Violation, missing_handlers};

pub(super) static RULE: Rule = Rule {
    id: "unclear-hosting",
    severity: Severity::Advice,
    summary: "A program with no `hosts!` links another's endpoint, or only a part of one.",
    explanation: "\
By default a bus runs every endpoint that it links, even through a dependency taken for one helper.
Write `hosts!(...)` in each program. Only `nb check` gives this advice, and it cannot see a
`.host::<..>()`.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for (name, programs) in index.catalog.hosting() {
        let inferred = programs.iter().filter(|(program, _)| program.inferred);
        let before = found.len();
        found.extend(
            inferred.clone().filter_map(|(program, host)| {
                missing_handlers::lacking(&RULE, index, program, host)
            }),
        );
        if found.len() == before && programs.len() > 1 && inferred.count() > 0 {
            found.push(
                RULE.violation(name, format!("{} programs may run the endpoint `{name}`", programs.len()))
                    .sites(programs.iter().map(|(program, _)| program.site(name)))
                    .why("by default a bus runs every handler that it links, so each would take some of its messages")
                    .fix(format!(
                        "say what each program runs, in its main.rs: `nimbus_core::hosts!({});` in one, and their own endpoints in the others",
                        index.type_of_endpoint(name)
                    )),
            );
        }
    }
}
