use std::path::PathBuf;

use anyhow::Result;

use crate::{Exit, files, output::Output, source::CatalogSource};

/// Write the catalog as JSON, for other repositories and tools
///
/// The same code gives the same bytes on any machine. The catalog is not checked: `nb check` does
/// that.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb export -o billing.json
  nb export --no-workspace --catalog billing.json --catalog shop.json -o system.json")]
pub(crate) struct Args {
    /// Write to this file, not to standard output
    #[arg(short, long = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// An export is JSON either way.
    #[command(flatten)]
    _output: Output,
    #[command(flatten)]
    source: CatalogSource,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let json = args.source.load()?.to_json();
    files::write_or_print(args.output_file.as_deref(), json.as_bytes())?;
    Ok(Exit::Fine)
}
