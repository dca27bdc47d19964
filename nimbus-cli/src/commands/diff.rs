use std::path::PathBuf;

use anyhow::Result;
use nimbus_core::__tooling::evolution;

use crate::{Exit, files, output::Output};

/// Compare two exported catalogs, and fail if a change breaks someone
///
/// Each breaking change is shown with its field, who is harmed in which direction, and a safe
/// order of deployment where there is one.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb export -o new.json && nb diff released.json new.json
  nb diff released.json new.json --format json")]
pub(crate) struct Args {
    /// What `nb export` wrote for the version that is deployed
    old: PathBuf,
    /// What `nb export` wrote for the version to come
    new: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let diff = evolution::diff(
        &files::read_catalog(&args.old)?,
        &files::read_catalog(&args.new)?,
    );
    args.output.print(&diff, || &diff)?;
    Ok(Exit::findings_if(diff.is_breaking()))
}
