use anyhow::Result;
use clap::CommandFactory;

use crate::{Cli, Exit, output};

/// Print a completion script for a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb completions bash > ~/.local/share/bash-completion/completions/nb
  nb completions fish > ~/.config/fish/completions/nb.fish")]
pub(crate) struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    // The generator panics on a failed write, so it does not get the pipe itself.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "nb", &mut script);
    output::raw(&script)?;
    Ok(Exit::Fine)
}
