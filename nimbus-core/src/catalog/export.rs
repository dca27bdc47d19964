//! The catalog as a file.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{Catalog, Location};
use crate::text::decode_text;

const FORMAT: &str = "nimbus-catalog";
const VERSION: u64 = 1;

/// Why bytes could not be read as an exported catalog.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The bytes are not text.
    #[error("{0}")]
    Encoding(String),
    /// There is nothing but white space.
    #[error("it is empty")]
    Empty,
    /// The JSON ends early.
    #[error("it is cut short at line {line}; export it again")]
    #[non_exhaustive]
    Truncated {
        /// The last line.
        line: usize,
    },
    /// The text is not JSON.
    #[error("it is not valid JSON: {0}")]
    Syntax(String),
    /// The JSON is some other document.
    #[error(
        "it is not a Nimbus catalog (it lacks \"format\": \"{FORMAT}\"); `nb export` writes one"
    )]
    Foreign,
    /// The JSON is a `nimbus.lock`.
    #[error("it is a lock, not a catalog; `nb lock --check` compares the code with it")]
    Lock,
    /// A later release of Nimbus wrote it.
    #[error(
        "it has format version {found}, and this release reads up to {VERSION}; upgrade Nimbus"
    )]
    #[non_exhaustive]
    Newer {
        /// The file's version.
        found: u64,
    },
    /// It says that it is a catalog, but a part is missing or has the wrong type.
    #[error("it is a damaged catalog: {0}")]
    Damaged(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    format: Value,
    version: Value,
}

impl Catalog {
    /// The catalog as versioned JSON. Equal catalogs give equal bytes, in whatever order and on
    /// whichever machine they were built: no path in it is absolute.
    ///
    /// ```
    /// use nimbus_core::catalog::{Catalog, MessageEntry};
    ///
    /// let catalog = Catalog::new().with_message(MessageEntry::event("Shop", "OrderPaid"));
    /// assert_eq!(Catalog::from_json(catalog.to_json().as_bytes())?, catalog);
    /// # Ok::<(), nimbus_core::catalog::ImportError>(())
    /// ```
    pub fn to_json(&self) -> String {
        let mut catalog = self.clone();
        for location in catalog.locations_mut() {
            location.file = portable_path(location);
        }
        catalog.sort();
        let mut body = json!(catalog);
        // Any crate in the build can turn on serde_json's `preserve_order`.
        body.sort_all_objects();
        let body = format!("{body:#}");
        let fields = body.trim_start_matches('{');
        format!("{{\n  \"format\": \"{FORMAT}\",\n  \"version\": {VERSION},{fields}\n")
    }

    /// Reads what [`to_json`](Self::to_json) or `nb export` wrote, as UTF-8 or UTF-16.
    pub fn from_json(bytes: &[u8]) -> Result<Self, ImportError> {
        let text = decode_text(bytes).map_err(|error| ImportError::Encoding(error.to_string()))?;
        if text.trim().is_empty() {
            return Err(ImportError::Empty);
        }
        serde_json::from_str::<IgnoredAny>(&text).map_err(|error| {
            if error.is_eof() {
                ImportError::Truncated { line: error.line() }
            } else {
                ImportError::Syntax(error.to_string())
            }
        })?;
        let header: Header = serde_json::from_str(&text).unwrap_or_default();
        if header.format == "nimbus-lock" {
            return Err(ImportError::Lock);
        }
        if header.format != FORMAT {
            return Err(ImportError::Foreign);
        }
        match header.version.as_u64() {
            Some(VERSION) => {}
            Some(found) if found > VERSION => return Err(ImportError::Newer { found }),
            _ => {
                let problem = format!("\"version\" is {}, not {VERSION}", header.version);
                return Err(ImportError::Damaged(problem));
            }
        }
        let mut catalog: Self =
            serde_json::from_str(&text).map_err(|error| ImportError::Damaged(error.to_string()))?;
        catalog.sort();
        Ok(catalog)
    }
}

/// The attributes never give an absolute path, but a catalog built by hand can.
fn portable_path(location: &Location) -> String {
    let path = location.file.replace('\\', "/");
    match path.rsplit_once('/') {
        Some((_, name)) if path.starts_with('/') || path.get(1..3) == Some(":/") => {
            format!("{}/{name}", location.package)
        }
        _ => path,
    }
}
