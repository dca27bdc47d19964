//! Why a workspace cannot be read.

use std::io;
use std::path::{Path, PathBuf};

#[doc(hidden)]
#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error("cannot run cargo: {0}")]
    NoCargo(io::Error),
    #[error("cargo cannot read the workspace:\n{0}")]
    Cargo(String),
    #[error("cannot understand what `cargo metadata` printed: {0}")]
    Metadata(serde_json::Error),
    #[error("cannot read {}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("in [{table}.metadata.nimbus] of {}: {problem}", manifest.display())]
    Settings {
        table: &'static str,
        manifest: PathBuf,
        problem: String,
    },
}

impl WorkspaceError {
    pub(super) fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File {
            path: path.to_owned(),
            problem: problem.to_string(),
        }
    }
}
