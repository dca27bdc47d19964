use anyhow::Result;
use nimbus_core::store::ActionKind;

use super::act::Request;
use crate::Exit;

/// Run failed messages again, and release what waits behind them
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb resubmit --error 'HTTP 503'
  nb resubmit 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0
  nb resubmit --endpoint billing --status failed --since 2h")]
pub(crate) struct Args {
    #[command(flatten)]
    request: Request,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    args.request.run(ActionKind::Resubmit)
}
