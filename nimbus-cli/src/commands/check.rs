use anyhow::{Result, anyhow};
use nimbus_core::__tooling::build::{Settings, compare_with_lock};
use nimbus_core::__tooling::evolution::View;
use nimbus_core::catalog::{Kind, Severity, Violation};
use serde::Serialize;

use crate::{Exit, output::Output, source::CatalogSource};

/// Check that every command has exactly one consumer, and every other rule
///
/// It builds the workspace and reads the catalog of every library and binary, without running any
/// `main` or test. Where the workspace has a nimbus.lock, a breaking change is an error too.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb check
  nb check --partial                       One service's repository
  nb check --catalog ../billing.json       With another repository's export
  nb check --deny advice --format json")]
pub(crate) struct Args {
    /// Make an error of this advice, or of all `advice` (repeatable)
    #[arg(long, value_name = "ID")]
    deny: Vec<String>,
    /// Leave out this advice, or all `advice` (repeatable)
    #[arg(long, value_name = "ID")]
    allow: Vec<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: CatalogSource,
}

#[derive(Serialize)]
struct Summary<'a> {
    ok: bool,
    errors: usize,
    advice: usize,
    commands: usize,
    events: usize,
    handlers: usize,
    violations: &'a [Violation],
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let mut choices = Settings::default();
    choices.allow = Settings::advice(&args.allow).map_err(|error| anyhow!("--allow: {error}"))?;
    choices.deny = Settings::advice(&args.deny).map_err(|error| anyhow!("--deny: {error}"))?;

    let catalog = args.source.load()?;
    let mut report = args.source.validate(&catalog);
    if let Some(workspace) = args.source.workspace()? {
        let packages = View::packages_of(&catalog);
        let view = match args.source.partial {
            true => View::Packages(&packages),
            false => View::Whole,
        };
        compare_with_lock(&mut report, &catalog, &workspace.root, view)?;
        workspace.settings.apply(&mut report);
    }
    choices.apply(&mut report);

    let flows = catalog.flows();
    let count = |kind| flows.iter().filter(|flow| flow.kind == kind).count();
    let summary = Summary {
        ok: !report.has_errors(),
        errors: report.count(Severity::Error),
        advice: report.count(Severity::Advice),
        commands: count(Kind::Command),
        events: count(Kind::Event),
        handlers: catalog.consumers.len(),
        violations: report.violations(),
    };
    args.output.print(&summary, || {
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        format!(
            "{report} (checked {}, {} and {})",
            counted(summary.commands, "command"),
            counted(summary.events, "event"),
            counted(summary.handlers, "handler")
        )
    })?;
    Ok(Exit::findings_if(report.has_errors()))
}
