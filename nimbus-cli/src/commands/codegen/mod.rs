//! Contracts become a [`model`], the model gets [`names`], and a language's module writes it out.

mod contracts;
mod csharp;
mod java;
mod lower;
mod model;
mod names;
mod spelling;

use std::collections::BTreeMap;

use anyhow::Result;

use crate::contracts::Contracts;
use crate::generated::{Destination, Generated};
use crate::{Exit, source::CatalogSource};
use model::Model;

/// Write the contracts as C# or Java records
///
/// Each message, reply and nested type becomes a file. What has no exact type in the language is
/// left as plain JSON, with a warning.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb codegen csharp -o ../billing/Contracts
  nb codegen java -o ../risk/src/main/java --package-prefix com.acme
  nb codegen csharp -o ../billing/Contracts --check")]
pub(crate) struct Args {
    #[command(subcommand)]
    language: Language,
}

#[derive(Debug, clap::Subcommand)]
enum Language {
    /// Records for .NET 8 or newer, System.Text.Json, and MassTransit or MyServiceBus
    #[command(after_help = "Example:\n  nb codegen csharp -o ../billing/Contracts")]
    Csharp(Common),
    /// Records for Java 17 or newer and Jackson
    #[command(
        after_help = "Example:\n  nb codegen java -o src/main/java --package-prefix com.acme"
    )]
    Java {
        /// Put the packages under this one
        #[arg(long, value_name = "PACKAGE", value_parser = java::package_prefix)]
        package_prefix: Option<String>,
        /// Give each message its URN and topic in MyServiceBus's annotations
        #[arg(long)]
        myservicebus: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Debug, clap::Args)]
struct Common {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: CatalogSource,
}

/// Source texts, by path.
type Sources = BTreeMap<String, String>;

pub(crate) fn run(args: Args) -> Result<Exit> {
    match args.language {
        Language::Csharp(common) => {
            common.write(csharp::EXTENSION, |model| Ok(csharp::sources(model)))
        }
        Language::Java {
            package_prefix,
            myservicebus,
            common,
        } => common.write(java::EXTENSION, |model| {
            java::sources(model, package_prefix.as_deref(), myservicebus)
        }),
    }
}

impl Common {
    fn write(
        &self,
        extension: &'static str,
        sources: impl FnOnce(&Model) -> Result<Sources>,
    ) -> Result<Exit> {
        let catalog = self.source.load()?;
        let model = contracts::model(&Contracts::of(&catalog))?;
        let mut files = sources(&model)?;
        for (path, text) in &mut files {
            text.insert_str(0, &format!("{}\n", spelling::mark(path)));
        }
        self.destination.update(&Generated {
            files,
            extension,
            mark: spelling::mark,
            warnings: model.warnings,
        })
    }
}
