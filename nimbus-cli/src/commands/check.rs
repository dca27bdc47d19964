use anyhow::Result;

use crate::{Outcome, output::Output, source::CatalogSource};

/// Check that every command has exactly one consumer, and every other rule
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: CatalogSource,
}

pub(crate) fn run(args: Args) -> Result<Outcome> {
    let report = args.source.validate(&args.source.load()?);
    args.output.print(&report, || report.to_string())?;
    Ok(Outcome::findings_if(report.has_errors()))
}
