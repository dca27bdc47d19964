use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nimbus_core::__tooling::evolution::{Diff, LOCK_FILE, Lock, View};
use serde::Serialize;

use crate::{Exit, files, output::Output, source::CatalogSource};

/// Record the contracts in nimbus.lock, so that a breaking change fails the checks
///
/// Where that file exists, `nb check` and `catalog_test!` compare the contracts with it. Run this
/// again after each change to a contract, and commit the file. A breaking change is recorded only
/// with --accept-breaking.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb lock                     Create nimbus.lock, or record safe changes in it
  nb lock --accept-breaking   Record breaking changes too
  nb lock --check             Fail if there is anything to record, as in CI")]
pub(crate) struct Args {
    /// Record breaking changes too
    #[arg(long)]
    accept_breaking: bool,
    /// Write nothing, and fail unless the lock is up to date
    #[arg(long, conflicts_with = "accept_breaking")]
    check: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: CatalogSource,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Status {
    Created,
    Updated,
    UpToDate,
    Refused,
    Behind,
    Missing,
}

#[derive(Serialize)]
struct Report {
    file: PathBuf,
    status: Status,
    messages: usize,
    #[serde(flatten)]
    diff: Diff,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let file = args.source.workspace_root()?.join(LOCK_FILE);
    // Before the build, which can take minutes.
    let existing = read(&file)?;
    let catalog = args.source.load()?;
    ensure!(
        !catalog.messages.is_empty(),
        "there is nothing to lock: the catalog has no command or event"
    );

    let packages = View::packages_of(&catalog);
    let view = if args.source.partial {
        View::Packages(&packages)
    } else {
        View::Whole
    };
    let mut check = existing
        .as_ref()
        .unwrap_or(&Lock::default())
        .check(&catalog, view);
    let text = check.updated.to_text();
    let status = match &existing {
        None if args.check => Status::Missing,
        None => Status::Created,
        Some(_) if check.diff.is_breaking() && !args.accept_breaking => Status::Refused,
        Some(_) if args.check && check.is_behind => Status::Behind,
        Some(lock) if args.check || lock.to_text() == text => Status::UpToDate,
        Some(_) => Status::Updated,
    };
    if matches!(status, Status::Created | Status::Updated) {
        files::write(&file, text.as_bytes())?;
    }
    if existing.is_none() {
        check.diff.findings.clear();
    }

    let report = Report {
        file,
        status,
        messages: check.updated.message_count(),
        diff: check.diff,
    };
    args.output.print(&report, || report.text())?;
    Ok(Exit::findings_if(matches!(
        status,
        Status::Refused | Status::Behind | Status::Missing
    )))
}

fn read(file: &Path) -> Result<Option<Lock>> {
    if file.symlink_metadata().is_err() {
        return Ok(None);
    }
    let lock = Lock::from_bytes(&files::read(file)?);
    lock.map(Some)
        .with_context(|| format!("cannot read {}", file.display()))
}

impl Report {
    fn text(&self) -> String {
        let count = format!(
            "{} message{}",
            self.messages,
            if self.messages == 1 { "" } else { "s" }
        );
        let verdict = match self.status {
            Status::Created => format!("created {LOCK_FILE} with {count}; commit it"),
            Status::Updated => format!("updated {LOCK_FILE}; commit it"),
            Status::UpToDate => format!("{LOCK_FILE} is up to date ({count})"),
            Status::Refused => format!(
                "{LOCK_FILE} is unchanged; if you mean to break this, run `nb lock --accept-breaking`"
            ),
            Status::Behind => format!("{LOCK_FILE} is behind the code; run `nb lock`"),
            Status::Missing => format!("there is no {LOCK_FILE}; run `nb lock`"),
        };
        if !self.diff.findings.is_empty() {
            return format!("{}\n{verdict}", self.diff);
        }
        let unchecked = self.diff.unchecked.iter().map(|place| format!("{place}\n"));
        unchecked.chain([verdict]).collect()
    }
}
