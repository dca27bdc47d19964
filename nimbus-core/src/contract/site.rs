//! Where an attribute stands, in a form that is the same on every machine.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::printable;

/// Where something is declared.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The Cargo package.
    pub package: String,
    /// The source file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The exported catalog that this came from, where it is not from the code at hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}

impl Location {
    /// A line of a package's source file.
    pub fn new(package: impl Into<String>, file: impl Into<String>, line: u32) -> Self {
        Self {
            package: package.into(),
            file: file.into(),
            line,
            origin: None,
        }
    }
}

/// `file:line`, as editors and terminals link it.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.file))?;
        if self.line > 0 {
            write!(f, ":{}", self.line)?;
        }
        match &self.origin {
            Some(origin) => write!(f, " (from {})", printable(origin)),
            None => Ok(()),
        }
    }
}

/// What the compiler and Cargo say about the place of an attribute.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub package: &'static str,
    /// The last part of the path of the package's folder, and how many parts that path has.
    pub folder: &'static str,
    pub depth: usize,
    /// Relative to the workspace for one of its members, and absolute for any other package.
    pub file: &'static str,
    pub line: u32,
}

impl Site {
    pub(crate) fn location(&self) -> Location {
        Location {
            package: self.package.to_owned(),
            file: self.portable_file(),
            line: self.line,
            ..Location::default()
        }
    }

    fn portable_file(&self) -> String {
        let parts: Vec<_> = self.file.split(['/', '\\']).collect();
        let is_absolute = parts[0].is_empty() || parts[0].ends_with(':');
        if !is_absolute {
            return join(&parts);
        }
        // `build/<package>-<hash>/out` holds what a build script wrote.
        let is_out_dir =
            |run: &[&str]| run[0] == "build" && run[1].starts_with(self.package) && run[2] == "out";
        if let Some(start) = parts.windows(3).rposition(is_out_dir) {
            return format!("{}/OUT_DIR/{}", self.package, join(&parts[start + 3..]));
        }
        let last = parts.len() - 1;
        let folder = (self.depth.checked_sub(1))
            .filter(|&index| index < last && parts[index] == self.folder)
            // `--remap-path-prefix` moves the folder.
            .or_else(|| parts[..last].iter().rposition(|part| *part == self.folder));
        let start = folder.map_or(last, |index| index + 1);
        format!("{}/{}", self.package, join(&parts[start..]))
    }
}

/// Joins with `/`, resolving the `.` and `..` that `#[path]` leaves.
fn join(parts: &[&str]) -> String {
    let mut kept = Vec::new();
    for &part in parts {
        match part {
            "" | "." => {}
            ".." if kept.last().is_some_and(|last| *last != "..") => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    kept.join("/")
}

#[cfg(test)]
mod tests {
    use super::Site;

    #[test]
    fn a_file_is_never_absolute() {
        for (root, file, portable) in [
            ("/ws/billing", "billing/src/lib.rs", "billing/src/lib.rs"),
            (
                "/ws/billing",
                r"billing\src\bin\..\a.rs",
                "billing/src/a.rs",
            ),
            ("/a/pay", "/a/pay/src/pay/mod.rs", "billing/src/pay/mod.rs"),
            (
                "/c/billing-1.2.0",
                "/c/billing-1.2.0/src/lib.rs",
                "billing/src/lib.rs",
            ),
            (
                "/git/shop-9f/3c1d2e",
                "/git/shop-9f/3c1d2e/src/lib.rs",
                "billing/src/lib.rs",
            ),
            (r"C:\a\pay", r"C:\a\pay\src\lib.rs", "billing/src/lib.rs"),
            (
                "/home/a/b/pay",
                "/remapped/pay/src/lib.rs",
                "billing/src/lib.rs",
            ),
            (
                "/a/pay",
                "/a/pay/target/debug/build/billing-1f/out/m.rs",
                "billing/OUT_DIR/m.rs",
            ),
            ("/a/pay", "/elsewhere/shared.rs", "billing/shared.rs"),
        ] {
            let parts: Vec<_> = root.split(['/', '\\']).collect();
            let (folder, depth) = (parts[parts.len() - 1], parts.len());
            let site = Site {
                package: "billing",
                folder,
                depth,
                file,
                line: 1,
            };
            assert_eq!(site.location().file, portable);
        }
    }
}
