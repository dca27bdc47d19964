//! An error inside a body, which gathers its path on the way out.

use std::fmt::{self, Display, Write};

use serde::de::{Expected, Unexpected};

use super::scan::Malformed;
use crate::{ReadError, WriteError};

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Key(String),
    Index(usize),
}

/// Boxed so that the results of the hot path stay small.
#[derive(Clone, Debug)]
pub(crate) struct Problem(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    /// Innermost first.
    steps: Vec<Step>,
    reason: String,
    /// How the Rust type could take what a peer sends.
    fix: Option<&'static str>,
}

impl Problem {
    #[cold]
    pub(crate) fn new(reason: impl Display) -> Self {
        Self(Box::new(Details {
            steps: Vec::new(),
            reason: abridged(&reason.to_string(), 400),
            fix: None,
        }))
    }

    #[cold]
    pub(crate) fn under(mut self, key: &str) -> Self {
        self.0.steps.push(Step::Key(abridged(key, 80)));
        self
    }

    #[cold]
    pub(crate) fn at(mut self, index: usize) -> Self {
        self.0.steps.push(Step::Index(index));
        self
    }

    #[cold]
    pub(crate) fn with_fix(mut self, fix: &'static str) -> Self {
        self.0.fix = Some(fix);
        self
    }

    /// Takes the fix of another account of the same value.
    pub(crate) fn advised_by(mut self, other: &Self) -> Self {
        if self.0.steps == other.0.steps {
            self.0.fix = other.0.fix;
        }
        self
    }

    /// Whether this lies somewhere within the value that `outer` is about.
    pub(crate) fn is_inside(&self, outer: &Self) -> bool {
        self.0.steps.len() > outer.0.steps.len() && self.0.steps.ends_with(&outer.0.steps)
    }

    pub(crate) fn into_read_error(self) -> ReadError {
        ReadError::Field {
            path: self.path(),
            reason: match self.0.fix {
                Some(fix) => format!("{}; {fix}", self.0.reason),
                None => self.0.reason,
            },
        }
    }

    pub(crate) fn into_write_error(self) -> WriteError {
        WriteError::Field {
            path: self.path(),
            reason: self.0.reason,
        }
    }

    fn path(&self) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || c == '_';
        let mut path = String::from("$");
        for step in self.0.steps.iter().rev() {
            // Writing to a string cannot fail.
            let _ = match step {
                Step::Key(key) if !key.is_empty() && key.chars().all(is_plain) => {
                    write!(path, ".{key}")
                }
                Step::Key(key) => write!(path, "[\"{}\"]", key.replace('"', "\\\"")),
                Step::Index(index) => write!(path, "[{index}]"),
            };
        }
        path
    }
}

/// Makes a sender's text fit for a log line: no control characters, and a long middle left out.
pub(crate) fn abridged(text: &str, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        let head = &text[..text.floor_char_boundary(max_bytes / 2)];
        let tail = &text[text.ceil_char_boundary(text.len() - max_bytes / 2)..];
        return format!(
            "{}...{}",
            abridged(head, max_bytes),
            abridged(tail, max_bytes)
        );
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.reason)
    }
}

impl std::error::Error for Problem {}

impl serde::de::Error for Problem {
    /// In JSON's words rather than serde's.
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => Unexpected::Other("null"),
            Unexpected::Seq => Unexpected::Other("an array"),
            Unexpected::Map => Unexpected::Other("an object"),
            other => other,
        };
        Self::new(format_args!("expected {expected}, found {found}"))
    }

    fn custom<T: Display>(reason: T) -> Self {
        Self::new(reason)
    }
}

impl serde::ser::Error for Problem {
    fn custom<T: Display>(reason: T) -> Self {
        Self::new(reason)
    }
}

impl From<Malformed> for Problem {
    fn from(_: Malformed) -> Self {
        Self::new("not valid JSON")
    }
}
