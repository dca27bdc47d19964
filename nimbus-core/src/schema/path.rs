//! Where in a body something is.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::fold;

/// A place in a body, such as `lines[].sku`. The empty path is the body itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Path(String);

impl Path {
    pub(crate) fn field(&self, name: &str) -> Self {
        let plain = |c: char| c.is_alphanumeric() || "_-$@".contains(c);
        if name.is_empty() || !name.chars().all(plain) {
            self.then(format_args!("[{name:?}]"))
        } else if self.0.is_empty() {
            Self(name.to_owned())
        } else {
            self.then(format_args!(".{name}"))
        }
    }

    pub(crate) fn item(&self) -> Self {
        self.then("[]")
    }

    pub(crate) fn index(&self, index: usize) -> Self {
        self.then(format_args!("[{index}]"))
    }

    pub(crate) fn map_key(&self) -> Self {
        self.then("{key}")
    }

    pub(crate) fn map_value(&self) -> Self {
        self.then("{}")
    }

    pub(crate) fn variant(&self, name: &str) -> Self {
        self.then(format_args!("<{name}>"))
    }

    /// The text of `inner`, as a place under this one.
    pub(crate) fn join(&self, inner: &Self) -> String {
        let needs_dot = !self.0.is_empty() && inner.0.starts_with(|c| !"[{<".contains(c));
        format!("{self}{}{inner}", if needs_dot { "." } else { "" })
    }

    /// The same for all paths that a reader takes for one place.
    pub(crate) fn folded(&self) -> String {
        fold(&self.0)
    }

    fn then(&self, step: impl fmt::Display) -> Self {
        Self(format!("{}{step}", self.0))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
