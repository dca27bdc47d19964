//! `nb services`, `pause`, `resume` and `forget`.

use anyhow::Result;
use nimbus_core::__tooling::envelope::format_time;
use nimbus_core::store::Status;
use serde_json::{Value, json};

use super::StoreArgs;
use super::operate::Operator;
use super::operation::Operation;
use super::service::{Service, condition};
use super::view::{clip, messages, paused, to_the_second};
use crate::Exit;
use crate::output::{self, Output};

/// List each endpoint's live replicas; exits with 1 if pending work has none
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb services --store sqlite://shop.db
  nb services --format json")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    output: Output,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let mut services = args
        .store
        .run(async |store| Ok(Service::all(store).await?))?;
    services.retain(Service::is_listed);
    let json = json!({ "endpoints": Vec::from_iter(services.iter().map(json)) });
    args.output.print(&json, || text(&services))?;
    Ok(Exit::findings_if(
        services.iter().any(Service::is_unattended),
    ))
}

fn json(service: &Service) -> Value {
    let replicas = service.replicas.iter().map(|replica| {
        json!({
            "id": replica.id,
            "condition": condition(replica),
            "program": replica.program,
            "version": replica.version,
            "machine": replica.machine,
            "startedAt": format_time(replica.started_at),
            "seenAt": format_time(replica.seen_at),
        })
    });
    json!({
        "endpoint": service.name(),
        "state": service.state().as_str(),
        "paused": service.pause.as_ref().map(|pause| json!({ "by": pause.by, "at": format_time(pause.at) })),
        "pending": service.count(Status::Pending),
        "needsAttention": service.is_unattended(),
        "replicas": Vec::from_iter(replicas),
    })
}

fn text(services: &[Service]) -> String {
    if services.is_empty() {
        return "No service has used this store yet.".to_owned();
    }
    let (mut rows, mut notes) = (Vec::new(), String::new());
    for service in services {
        let (name, pending) = (clip(service.name(), 255), service.count(Status::Pending));
        let row = |state: &str, [program, version, machine, seen]: [&str; 4]| {
            let state = state.to_owned()
                + if service.pause.is_some() {
                    ", paused"
                } else {
                    ""
                };
            [
                &name,
                &state,
                &pending.to_string(),
                program,
                version,
                machine,
                seen,
            ]
            .map(|cell| clip(cell, 255))
        };
        for each in service.current() {
            let seen = to_the_second(each.seen_at);
            rows.push(row(
                condition(each),
                [&each.program, &each.version, &each.machine, &seen],
            ));
        }
        if service.replicas.is_empty() {
            rows.push(row(service.state().as_str(), [""; 4]));
        }
        if service.is_unattended() {
            notes += &format!(
                "\n{name} has {} pending, and no live replica.",
                messages(pending)
            );
        }
        if let Some(pause) = &service.pause {
            notes += &format!("\n{}", paused(pause));
        }
    }
    let headings = [
        "ENDPOINT",
        "REPLICA",
        "PENDING",
        "PROGRAM",
        "VERSION",
        "MACHINE",
        "LAST SEEN",
    ];
    output::table(headings, rows) + &notes
}

/// A command that does one [`Operation`] to an endpoint.
macro_rules! command {
    ($module:ident, $operation:ident, $about:literal) => {
        pub(crate) mod $module {
            use super::{Exit, Operation, Operator, Result};

            #[derive(Debug, clap::Args)]
            #[command(about = $about, after_help = concat!("Examples:\n  nb ", stringify!($module), " billing"))]
            pub(crate) struct Args {
                /// The endpoint's name
                endpoint: String,
                #[command(flatten)]
                operator: Operator,
            }

            pub(crate) fn run(Args { endpoint, operator }: Args) -> Result<Exit> {
                let operation = Operation::$operation(endpoint);
                (operator.store).run(async |store| operator.carry_out(store, &operation).await)
            }
        }
    };
}

command!(
    pause,
    Pause,
    "Stop an endpoint from starting messages, until it is resumed"
);
command!(resume, Resume, "Let a paused endpoint go on");
command!(
    forget,
    Forget,
    "Drop a retired endpoint's catalog and replicas from a store; its messages stay"
);
