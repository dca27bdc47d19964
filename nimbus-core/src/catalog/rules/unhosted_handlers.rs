use super::{Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "unhosted-handlers",
    severity: Severity::Advice,
    summary: "A library's handlers are in no program, or not in its own package's.",
    explanation: "\
They count as consumers, but run only in a program that links them. Rust links a library only if
the code names it, also where a `main.rs` and a `lib.rs` share a package.

Have the program that should run them depend on the library, and add `use the_crate as _;` to it.
Only `nb check` gives this advice, and only where the workspace has programs that use Nimbus.",
    check: None,
};
