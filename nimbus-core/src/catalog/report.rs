//! What the rules found, and how it reads.

use std::fmt;

use serde::Serialize;

use super::Location;
use crate::text::printable;

pub(super) const UNSEEN_CRATE: &str = "unseen-crate";

/// Every violation in a catalog: errors first, in an order that does not depend on the catalog's.
#[derive(Clone, Default, PartialEq, Eq, Serialize)]
#[must_use = "a report fails nothing by itself; ask it `has_errors()`"]
pub struct Report {
    pub(super) violations: Vec<Violation>,
}

/// One place where a catalog breaks one rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// Whether it fails a gate.
    pub severity: Severity,
    /// The [`Rule`](super::Rule)'s id, such as `multiple-consumers`.
    pub rule: &'static str,
    /// The URN, topic, endpoint, function or package that it is about.
    pub subject: String,
    /// What is wrong, in one line.
    pub message: String,
    /// The declarations involved.
    pub sites: Vec<Site>,
    /// What would go wrong.
    pub why: String,
    /// How to fix it.
    pub fix: String,
}

/// Whether a violation fails a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Severity {
    /// It does.
    Error,
    /// It is shown, and the gate passes.
    Advice,
}

/// A declaration that takes part in a violation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Site {
    /// What is there.
    pub label: String,
    /// Where it is.
    pub location: Location,
}

impl Report {
    /// The errors, then the advice.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    /// Whether a gate fails on this report.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// How many violations have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        let all = self.violations.iter();
        all.filter(|each| each.severity == severity).count()
    }

    pub(crate) fn add(&mut self, violations: impl IntoIterator<Item = Violation>) {
        self.violations.extend(violations);
        self.sort();
    }

    /// A crate that is out of sight comes first, since it may be the cause of the rest.
    pub(super) fn sort(&mut self) {
        self.violations.sort();
        self.violations
            .sort_by_key(|each| each.rule != UNSEEN_CRATE);
    }
}

impl Violation {
    pub(crate) fn site(mut self, label: impl Into<String>, location: &Location) -> Self {
        self.sites.push(Site::new(label, location));
        self
    }

    /// Adds sites that have no order of their own.
    pub(crate) fn sites(mut self, sites: impl IntoIterator<Item = Site>) -> Self {
        let start = self.sites.len();
        self.sites.extend(sites);
        self.sites[start..].sort();
        self
    }

    pub(crate) fn why(self, why: impl Into<String>) -> Self {
        let why = why.into();
        Self { why, ..self }
    }

    pub(crate) fn fix(self, fix: impl Into<String>) -> Self {
        let fix = fix.into();
        Self { fix, ..self }
    }
}

impl Site {
    pub(crate) fn new(label: impl Into<String>, location: &Location) -> Self {
        Self {
            label: label.into(),
            location: location.clone(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for violation in &self.violations {
            writeln!(f, "{violation}\n")?;
        }
        match self.count(Severity::Error) {
            0 => f.write_str("the catalog has no errors")?,
            1 => f.write_str("the catalog has 1 error")?,
            errors => write!(f, "the catalog has {errors} errors")?,
        }
        match self.count(Severity::Advice) {
            0 => Ok(()),
            1 => f.write_str(" and 1 piece of advice"),
            advice => write!(f, " and {advice} pieces of advice"),
        }
    }
}

/// As `Display`, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Report {}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = printable(&self.message);
        write!(f, "{}[{}]: {message}", self.severity, self.rule)?;
        for Site { label, location } in &self.sites {
            f.write_str("\n  --> ")?;
            if !location.file.is_empty() {
                write!(f, "{location}: ")?;
            }
            f.write_str(&printable(label))?;
        }
        for (heading, text) in [("why", &self.why), ("fix", &self.fix)] {
            for (number, line) in text.lines().enumerate() {
                match number {
                    0 => write!(f, "\n  {heading}: {}", printable(line))?,
                    _ => write!(f, "\n       {}", printable(line))?,
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Advice => "advice",
        })
    }
}
