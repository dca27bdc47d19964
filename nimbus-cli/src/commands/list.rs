use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use nimbus_core::__tooling::{Flow, Party};
use nimbus_core::catalog::ProgramEntry;
use serde_json::json;

use crate::{
    Exit,
    output::{self, Output},
    source::CatalogSource,
};

/// List the commands and events, with who sends and who consumes each
///
/// The senders are those that list the message in a `produces(...)`. The programs are those
/// that have a `hosts!`.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb list
  nb list --endpoint billing
  nb list --format json")]
pub(crate) struct Args {
    /// Only what this endpoint sends or consumes
    #[arg(long, value_name = "NAME")]
    endpoint: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: CatalogSource,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let catalog = args.source.load()?;
    let mut flows = catalog.flows();
    if let Some(name) = args.endpoint.as_deref() {
        let hosting = catalog
            .consumers
            .iter()
            .filter_map(|each| each.endpoint.as_deref());
        let declared = catalog.endpoints.iter().map(|each| each.name.as_str());
        let known: BTreeSet<_> = hosting.chain(declared).collect();
        ensure!(
            known.contains(name),
            "there is no endpoint `{name}`; these exist: {}",
            joined(known)
        );
        flows.retain(|flow| {
            let mut parties = flow.senders.iter().chain(&flow.consumers);
            parties.any(|party| party.endpoint == Some(name))
        });
    }
    flows.sort_by_key(|flow| (flow.kind, flow.name));
    let mut programs = catalog.programs.clone();
    if let Some(name) = &args.endpoint {
        programs.retain(|each| each.hosts.iter().any(|host| host.endpoint == *name));
    }
    let list = json!({ "messages": flows, "programs": programs });
    args.output.print(&list, || {
        let rows = flows.iter().zip(titles(&flows)).map(|(flow, title)| {
            let senders: BTreeSet<_> = flow.senders.iter().map(describe).collect();
            let consumers = joined(flow.consumers.iter().map(describe));
            let title = match &flow.reply {
                Some(reply) => format!("{title} -> {reply}"),
                None => title.to_owned(),
            };
            [flow.kind.to_string(), title, joined(senders), consumers]
        });
        let messages = output::table(["KIND", "MESSAGE", "SENT BY", "CONSUMED BY"], rows);
        match programs.is_empty() {
            true => messages,
            false => format!("{}\n\n{}", messages.trim_end(), hosting(&programs)),
        }
    })?;
    Ok(Exit::Fine)
}

fn hosting(programs: &[ProgramEntry]) -> String {
    let rows = programs.iter().map(|program| {
        let hosts = program.hosts.iter().map(|host| match host.shared {
            true => format!("{} (shared)", host.endpoint),
            false => host.endpoint.clone(),
        });
        [program.name.clone(), joined(hosts)]
    });
    output::table(["PROGRAM", "HOSTS"], rows)
}

/// Each message's name, with its namespace where another has the same name.
pub(super) fn titles<'a>(flows: &[Flow<'a>]) -> Vec<&'a str> {
    let mut uses = HashMap::new();
    for flow in flows {
        *uses.entry(flow.name).or_insert(0) += 1;
    }
    let title = |flow: &Flow<'a>| match uses[flow.name] {
        1 => flow.name,
        _ => flow.urn.trim_start_matches("urn:message:"),
    };
    flows.iter().map(title).collect()
}

/// How a party takes part, where that is not the plain way.
pub(super) fn manner(party: &Party<'_>) -> Option<String> {
    let through = party.through.map(|base| format!("as {base}"));
    through.or(party.draining.then(|| "draining".to_owned()))
}

fn describe(party: &Party<'_>) -> String {
    let name = party.endpoint.or(party.function).unwrap_or_default();
    let external = party.external.then(|| "external".to_owned());
    let notes: Vec<_> = external.into_iter().chain(manner(party)).collect();
    match notes.is_empty() {
        true => name.to_owned(),
        false => format!("{name} ({})", notes.join(", ")),
    }
}

fn joined(items: impl IntoIterator<Item: Into<String>>) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    if items.is_empty() {
        "-".to_owned()
    } else {
        items.join(", ")
    }
}
