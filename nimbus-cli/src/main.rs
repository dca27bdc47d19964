//! `nb`: check, export, provision and operate a Nimbus system.

mod commands;
mod contracts;
mod files;
mod generated;
mod output;
mod source;

use std::process::ExitCode;

use clap::Parser;

/// Check, export, provision and operate a Nimbus system
#[derive(Debug, Parser)]
#[command(name = "nb", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const AFTER_HELP: &str = "\
Examples:
  nb check                          Check the workspace in this folder
  nb check --catalog billing.json   ... together with another repository's export
  nb export -o catalog.json         Write the catalog for others to check against
  nb explain multiple-consumers     Explain a rule

Exit codes: 0 all is well, 1 there are findings, 2 nb could not run.";

/// How a command that could run ended. An `Err` is exit code 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    /// Exit code 0.
    Fine,
    /// Exit code 1.
    Findings,
}

impl Exit {
    fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Fine }
    }
}

fn main() -> ExitCode {
    if let Some(code) = source::wrapper::run_if_asked() {
        return code;
    }
    match Cli::parse().command.run() {
        Ok(Exit::Fine) => ExitCode::SUCCESS,
        Ok(Exit::Findings) => ExitCode::from(1),
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}
