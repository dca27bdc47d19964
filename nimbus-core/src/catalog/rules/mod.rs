//! The rules: a file each, and the list of them all.

mod multiple_consumers;
mod no_consumer;
pub(crate) mod unseen_crate;

use serde::Serialize;

use super::{Catalog, Report, Severity, Violation, index::Index};

/// Something that a catalog must, or should, obey.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// Its name in reports, which never changes.
    pub id: &'static str,
    /// Whether breaking it fails a gate, unless the user says otherwise.
    pub severity: Severity,
    /// What it finds, in one line.
    pub summary: &'static str,
    /// Why that matters and what to do, as Markdown.
    pub explanation: &'static str,
    /// `None` where a gate decides, from more than the catalog.
    #[serde(skip)]
    check: Option<fn(&Index<'_>, &mut Vec<Violation>)>,
}

static ALL: &[&Rule] = &[
    &no_consumer::RULE,
    &multiple_consumers::RULE,
    &unseen_crate::RULE,
];

impl Rule {
    /// Every rule: errors, then advice.
    pub fn all() -> &'static [&'static Rule] {
        ALL
    }

    /// The rule with this id, written with `-` or `_`.
    pub fn find(id: &str) -> Option<&'static Rule> {
        let id = id.replace('_', "-");
        ALL.iter().copied().find(|rule| rule.id == id)
    }

    pub(crate) fn advice() -> impl Iterator<Item = &'static Rule> {
        let all = ALL.iter().copied();
        all.filter(|rule| rule.severity == Severity::Advice)
    }

    pub(crate) fn advice_ids() -> String {
        quoted(Self::advice().map(|rule| rule.id))
    }

    pub(crate) fn violation(&self, subject: &str, message: impl Into<String>) -> Violation {
        Violation {
            severity: self.severity,
            rule: self.id,
            subject: subject.to_owned(),
            message: message.into(),
            sites: Vec::new(),
            why: String::new(),
            fix: String::new(),
        }
    }
}

impl Catalog {
    /// Runs every rule on what is meant to be a whole system.
    pub fn validate(&self) -> Report {
        run(&Index::new(self, false))
    }

    /// Runs the rules on one part of a system, where a message may have its consumer elsewhere.
    pub fn validate_partial(&self) -> Report {
        run(&Index::new(self, true))
    }
}

fn run(index: &Index<'_>) -> Report {
    let mut found = Vec::new();
    for check in ALL.iter().filter_map(|rule| rule.check) {
        check(index, &mut found);
    }
    let mut report = Report::default();
    report.add(found);
    report
}

/// `` `a`, `b` ``
fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.join(", ")
}
