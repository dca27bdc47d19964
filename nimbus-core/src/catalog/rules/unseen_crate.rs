use super::{Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: crate::catalog::report::UNSEEN_CRATE,
    severity: Severity::Error,
    summary: "A crate that uses Nimbus is not linked where it should be.",
    explanation: "\
Rust links a dependency only if the code names it, and a crate that is not linked registers
nothing. A second consumer in it would pass every check, and its handlers would never run.

Name the crate with `use the_crate as _;` in the build script, test or program. The build step also
needs it under `[build-dependencies]`, and needs its handlers in a library.

A gate cannot tell a crate that is not linked from one that declares nothing. In such a helper, write
`metadata.nimbus.declares-nothing = true` under `[package]`. List a binary-only service in
`leave-to-nb`: `nb check` still sees both. List a crate that is not a part of the system in `exclude`.",
    check: None,
};
