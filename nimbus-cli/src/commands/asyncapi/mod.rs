mod document;
mod ids;
mod schemas;
mod services;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::{Exit, files, source::CatalogSource};
use document::{Document, Info};

/// Describe the system as an AsyncAPI 3 document
///
/// It has a channel for each command and event, and an operation for each message that an
/// endpoint sends or receives.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb asyncapi -o asyncapi.yaml --title Shop
  nb asyncapi --endpoint billing --format json")]
pub(crate) struct Args {
    /// Write to this file, not to standard output
    #[arg(short, long = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// [default: yaml for a .yaml or .yml file, else json]
    #[arg(long, value_enum)]
    format: Option<Syntax>,
    /// Describe only this endpoint and its messages
    #[arg(long, value_name = "NAME")]
    endpoint: Option<String>,
    /// The document's title [default: the endpoint's name, or "Messages"]
    #[arg(long)]
    title: Option<String>,
    /// The version that the document gives for the system
    #[arg(long, value_name = "VERSION", default_value = "1.0.0")]
    api_version: String,
    #[command(flatten)]
    source: CatalogSource,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Syntax {
    Json,
    Yaml,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let catalog = args.source.load()?;
    let mut services = services::services(&catalog);
    if let Some(wanted) = &args.endpoint {
        let known = services.keys().copied().collect::<Vec<_>>().join(", ");
        services.retain(|name, _| name == wanted);
        ensure!(
            !services.is_empty(),
            "there is no endpoint `{wanted}`; the catalog has: {known}"
        );
    }
    let info = Info {
        title: args
            .title
            .or(args.endpoint.clone())
            .unwrap_or_else(|| "Messages".to_owned()),
        version: args.api_version,
    };
    let document = Document::new(&catalog, &services, args.endpoint.is_none(), info);

    let extension = args.output_file.as_deref().and_then(Path::extension);
    let is_yaml = extension.is_some_and(|found| {
        found.eq_ignore_ascii_case("yaml") || found.eq_ignore_ascii_case("yml")
    });
    let text = match args
        .format
        .unwrap_or(if is_yaml { Syntax::Yaml } else { Syntax::Json })
    {
        Syntax::Json => serde_json::to_string_pretty(&document)? + "\n",
        Syntax::Yaml => serde_saphyr::to_string(&document)?,
    };
    files::write_or_print(args.output_file.as_deref(), text.as_bytes())?;
    Ok(Exit::Fine)
}
