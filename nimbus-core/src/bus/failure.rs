//! Why one run of a handler failed.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// An error may quote a whole body; it is kept in the store, in logs and in a broker's headers.
const LONGEST_CAUSE: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) handler: String,
    /// The error's type.
    pub(crate) kind: Cow<'static, str>,
    /// The error's text, then its sources'.
    pub(crate) causes: Vec<String>,
    pub(crate) permanent: bool,
    pub(crate) unreadable: bool,
}

impl Failure {
    pub(crate) fn new(handler: &str, kind: &'static str, causes: Vec<String>) -> Self {
        let is_boxed = kind.starts_with("alloc::boxed::Box<");
        Self {
            handler: handler.to_owned(),
            kind: if is_boxed { "Error" } else { kind }.into(),
            causes: causes.into_iter().map(shorten).collect(),
            permanent: false,
            unreadable: false,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.handler, self.causes.join(": "))
    }
}

pub(crate) fn shorten(mut text: String) -> String {
    if text.len() > LONGEST_CAUSE {
        text.truncate(text.floor_char_boundary(LONGEST_CAUSE));
        text.push_str(" [...]");
    }
    text
}
