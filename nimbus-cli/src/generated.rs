//! Brings a folder of generated files up to date, and leaves every other file in it alone.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use nimbus_core::__tooling::text::decode_text;
use serde::Serialize;

use crate::{Exit, files, output, output::Output};

// Where generated files go, to flatten into a command's arguments.
#[derive(Debug, clap::Args)]
pub(crate) struct Destination {
    /// The folder to write to. Files from an earlier run that are no longer needed are removed
    #[arg(short = 'o', long = "output", value_name = "FOLDER")]
    folder: PathBuf,
    /// Write nothing, and fail if the folder is not up to date
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Debug)]
pub(crate) struct Generated {
    /// The texts, by path within the folder, with `/` between the parts.
    pub files: BTreeMap<String, String>,
    pub extension: &'static str,
    /// What only the generated file at a path contains. It names the path, so that a user's copy of
    /// the file, or another output further down, is never taken for a stale file.
    pub mark: fn(&str) -> String,
    /// What could not be generated faithfully.
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
struct Changes<'a> {
    written: Vec<&'a str>,
    removed: Vec<String>,
    unchanged: Vec<&'a str>,
    warnings: &'a [String],
}

impl Destination {
    pub(crate) fn update(&self, generated: &Generated) -> Result<Exit> {
        let changes = self.compare(generated)?;
        if !self.check {
            self.apply(generated, &changes)?;
        }
        for warning in changes.warnings {
            output::note(format_args!("warning: {}", output::printable(warning)));
        }
        self.output.print(&changes, || self.summary(&changes))?;
        let differs = !changes.written.is_empty() || !changes.removed.is_empty();
        Ok(Exit::findings_if(self.check && differs))
    }

    fn compare<'a>(&self, generated: &'a Generated) -> Result<Changes<'a>> {
        let mut present = Vec::new();
        self.list("", generated.extension, &mut present)?;
        present.sort();
        let mut changes = Changes {
            warnings: &generated.warnings,
            ..Changes::default()
        };
        for name in present {
            if !generated.files.contains_key(&name)
                && self.text(&name)?.contains(&(generated.mark)(&name))
            {
                changes.removed.push(name);
            }
        }
        for (name, wanted) in &generated.files {
            let path = self.folder.join(name);
            // Where the file system ignores letter case, a stale file may hold the new one's place.
            let is_stale = |old: &String| old.to_lowercase() == name.to_lowercase();
            if !path.exists() || changes.removed.iter().any(is_stale) {
                changes.written.push(name);
                continue;
            }
            let found = self.text(name)?;
            if found == *wanted {
                changes.unchanged.push(name);
            } else if found.is_empty() || found.contains(&(generated.mark)(name)) {
                changes.written.push(name);
            } else {
                bail!(
                    "{} is in the way, and nb did not write it; move it, or choose another folder",
                    path.display()
                );
            }
        }
        Ok(changes)
    }

    /// Git and editors change line ends and encodings, which makes no file out of date.
    fn text(&self, name: &str) -> Result<String> {
        let bytes = files::read(&self.folder.join(name))?;
        let text = decode_text(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes));
        Ok(text.replace("\r\n", "\n"))
    }

    /// Symbolic links are not followed: what they lead to is not in the folder.
    fn list(&self, within: &str, extension: &str, found: &mut Vec<String>) -> Result<()> {
        let folder = self.folder.join(within);
        let unreadable = || format!("cannot use {} as a folder", folder.display());
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries.with_context(unreadable)?,
        };
        for entry in entries {
            let entry = entry.with_context(unreadable)?;
            let kind = entry.file_type().with_context(unreadable)?;
            let own_name = entry.file_name();
            let Some(own_name) = own_name.to_str().filter(|name| !name.starts_with('.')) else {
                continue;
            };
            if kind.is_dir() {
                self.list(&format!("{within}{own_name}/"), extension, found)?;
            } else if kind.is_file() && own_name.ends_with(extension) {
                found.push(format!("{within}{own_name}"));
            }
        }
        Ok(())
    }

    /// Every new text is on disk before the first file is replaced, so a full disk or a folder that
    /// cannot be written leaves the old files as they were.
    fn apply(&self, generated: &Generated, changes: &Changes) -> Result<()> {
        let mut drafts = Vec::new();
        for name in &changes.written {
            let path = self.folder.join(name);
            let draft = draft(&path, &generated.files[*name]);
            let draft = draft.with_context(|| format!("cannot write {}", path.display()))?;
            drafts.push((draft, path));
        }
        for name in &changes.removed {
            let path = self.folder.join(name);
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            let mut folders = Path::new(name).ancestors().skip(1);
            // Only an empty folder can be removed this way.
            folders.all(|folder| {
                folder != Path::new("") && fs::remove_dir(self.folder.join(folder)).is_ok()
            });
        }
        for (draft, path) in drafts {
            (draft.persist(&path)).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn summary(&self, changes: &Changes) -> String {
        let folder = self.folder.display();
        let (written, removed) = (changes.written.len(), changes.removed.len());
        if written + removed == 0 {
            return format!("{folder} is up to date");
        }
        if !self.check {
            let unchanged = changes.unchanged.len();
            return format!(
                "{folder}: {written} written, {removed} removed, {unchanged} unchanged"
            );
        }
        let mut text = format!("{folder} is out of date; run this again without --check\n");
        for name in &changes.written {
            let _ = writeln!(text, "  to write:  {name}");
        }
        for name in &changes.removed {
            let _ = writeln!(text, "  to remove: {name}");
        }
        text
    }
}

fn draft(path: &Path, text: &str) -> Result<tempfile::TempPath> {
    let folder = path.parent().context("it is not a file's name")?;
    fs::create_dir_all(folder)?;
    // A name that the file system refuses must fail now, not when half of the files are replaced.
    if let Err(error) = fs::metadata(path)
        && error.kind() != ErrorKind::NotFound
    {
        return Err(error.into());
    }
    let mut draft = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    draft.write_all(text.as_bytes())?;
    Ok(draft.into_temp_path())
}
