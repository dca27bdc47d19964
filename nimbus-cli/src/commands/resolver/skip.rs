use anyhow::Result;
use nimbus_core::store::ActionKind;

use super::act::Request;
use crate::Exit;

/// Give up failed or deferred messages for good, and release what waits behind them
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb skip 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0
  nb skip --status unsupported --until 7d --yes")]
pub(crate) struct Args {
    #[command(flatten)]
    request: Request,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    args.request.run(ActionKind::Skip)
}
