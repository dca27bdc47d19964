mod broker;

use anyhow::Result;
use nimbus_core::__tooling::provision::ProvisionError;
use nimbus_core::store::Store;

use crate::{Exit, output::Output, source::CatalogSource};
use broker::Broker;

/// Provision RabbitMQ or Azure Service Bus from the catalog, or move a command on it
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb topology plan --broker amqp://guest:guest@localhost --management http://localhost:15672
  nb topology apply --broker amqp://guest:guest@localhost
  NIMBUS_BROKER='Endpoint=sb://...' nb topology apply --prune
  nb topology move ChargePayment --from billing --to payments --broker amqp://guest:guest@localhost")]
pub(crate) struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(Debug, clap::Subcommand)]
enum Step {
    /// Show what `apply` would change, and what on the broker breaks the rules
    Plan(Compare),
    /// Declare what is missing. Changes nothing if a rule fails or the broker has a conflict
    Apply(Compare),
    /// Move a command to the endpoint that now consumes it. Safe to run again
    Move(Move),
}

#[derive(Debug, clap::Args)]
struct Compare {
    /// Also remove the subscriptions and claims that the catalog's endpoints no longer need
    #[arg(long)]
    prune: bool,
    /// Also declare the queues of external endpoints that have none, as MassTransit does by default
    #[arg(long)]
    external: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, clap::Args)]
struct Move {
    /// The command's name, topic or URN
    command: String,
    /// The endpoint that has the command on the broker
    #[arg(long, value_name = "ENDPOINT")]
    from: String,
    /// The endpoint that has it in the catalog
    #[arg(long, value_name = "ENDPOINT")]
    to: String,
    /// Only announce the move, so that the new endpoint can start with its handler before it
    #[arg(long)]
    prepare: bool,
    /// Let newer messages of a keyed command overtake those that the old endpoint still has
    #[arg(long, conflicts_with = "prepare")]
    unordered: bool,
    #[cfg(feature = "resolver")]
    #[command(flatten)]
    store: super::resolver::StoreArgs,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, clap::Args)]
struct Common {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    broker: Broker,
    #[command(flatten)]
    source: CatalogSource,
}

pub(crate) fn run(Args { step }: Args) -> Result<Exit> {
    let (Step::Plan(Compare { common, .. })
    | Step::Apply(Compare { common, .. })
    | Step::Move(Move { common, .. })) = &step;
    let (broker, catalog) = (common.broker.transport()?, common.source.load()?);
    let provision = broker.provision(&catalog).partial(common.source.partial);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let store = runtime.block_on(old_store(&step))?;
    let provision = store.as_deref().map_or(provision, |it| provision.store(it));
    let outcome = runtime.block_on(async {
        match &step {
            Step::Plan(args) => {
                provision
                    .prune(args.prune)
                    .external(args.external)
                    .plan()
                    .await
            }
            Step::Apply(args) => {
                provision
                    .prune(args.prune)
                    .external(args.external)
                    .apply()
                    .await
            }
            Step::Move(args) if args.prepare => {
                provision
                    .prepare_move(&args.command, &args.from, &args.to)
                    .await
            }
            Step::Move(args) => {
                provision
                    .unordered(args.unordered)
                    .move_command(&args.command, &args.from, &args.to)
                    .await
            }
        }
    });
    match outcome {
        Ok(plan) | Err(ProvisionError::Conflicts(plan)) => {
            common.output.print(&plan, || &plan)?;
            Ok(Exit::findings_if(plan.has_conflicts()))
        }
        Err(ProvisionError::Catalog(report)) => {
            common
                .output
                .print(&report, || format!("{report}\nThe broker was not touched."))?;
            Ok(Exit::Findings)
        }
        Err(error) => Err(error.into()),
    }
}

/// On RabbitMQ the old endpoint reads its store itself, so one that is named need not be in reach.
#[cfg_attr(not(feature = "resolver"), allow(unused_variables))]
async fn old_store(step: &Step) -> Result<Option<Box<dyn Store>>> {
    #[cfg(feature = "resolver")]
    if let Step::Move(args) = step
        && args.common.broker.is_service_bus()
        && !args.unordered
        && let Some(url) = args.store.url()
    {
        return Ok(Some(Box::new(nimbus_resolver::open(url).await?)));
    }
    Ok(None)
}
