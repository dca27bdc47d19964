//! Reading and writing users' files, with errors that name them.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result};
use nimbus_core::catalog::Catalog;

use crate::output;

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads what `nb export` wrote.
pub(crate) fn read_catalog(path: &Path) -> Result<Catalog> {
    Catalog::from_json(&read(path)?).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes the whole file or leaves it as it was.
pub(crate) fn write(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes to the file of an `-o` option, or to standard output without one or with `-`.
pub(crate) fn write_or_print(path: Option<&Path>, contents: &[u8]) -> Result<()> {
    match path {
        Some(path) if path != Path::new("-") => write(path, contents),
        _ => output::raw(contents),
    }
}

fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|found| !found.is_file()) {
        // A device or a pipe must not be renamed over.
        return Ok(fs::write(path, contents)?);
    }
    // Through a symbolic link, the file that it points to is the one to replace.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().context("it is not a file's name")?;
    fs::create_dir_all(folder)?;
    // Opened as any other file is, so that its permissions follow the umask.
    let mut draft = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    draft.write_all(contents)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
