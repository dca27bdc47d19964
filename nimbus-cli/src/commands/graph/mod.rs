mod dot;
mod mermaid;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::Result;
use nimbus_core::__tooling::Party;
use nimbus_core::catalog::{Catalog, Kind};
use serde::Serialize;

use super::list::{manner, titles};
use crate::{Exit, files, source::CatalogSource};

/// Draw who sends and who consumes what, for Mermaid or Graphviz
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb graph -o system.mmd
  nb graph --format dot | dot -Tsvg > system.svg")]
pub(crate) struct Args {
    /// The diagram's language
    #[arg(long, value_enum, default_value_t = Format::Mermaid)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: CatalogSource,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Mermaid,
    Dot,
    Json,
}

#[derive(Default, Serialize)]
struct Graph {
    nodes: Vec<Node>,
    edges: BTreeSet<Edge>,
}

#[derive(Serialize)]
struct Node {
    /// Made here, so that no name is ever read as the diagram's syntax.
    id: String,
    kind: NodeKind,
    label: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
enum NodeKind {
    Endpoint,
    External,
    Command,
    Event,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Edge {
    from: String,
    to: String,
    /// The kind of the message that travels along it.
    kind: Kind,
    label: Option<String>,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let graph = Graph::of(&args.source.load()?);
    let document = match args.format {
        Format::Mermaid => mermaid::draw(&graph),
        Format::Dot => dot::draw(&graph),
        Format::Json => serde_json::to_string_pretty(&graph)? + "\n",
    };
    files::write_or_print(args.output.as_deref(), document.as_bytes())?;
    Ok(Exit::Fine)
}

impl Graph {
    fn of(catalog: &Catalog) -> Self {
        let flows = catalog.flows();
        fn name<'a>(party: &Party<'a>) -> &'a str {
            party.endpoint.or(party.function).unwrap_or_default()
        }
        let parties = flows
            .iter()
            .flat_map(|flow| flow.senders.iter().chain(&flow.consumers));
        let declared = catalog
            .endpoints
            .iter()
            .map(|each| (each.name.as_str(), each.external));
        let mut endpoints = BTreeMap::new();
        for (name, external) in declared.chain(parties.map(|party| (name(party), party.external))) {
            *endpoints.entry(name).or_insert(true) &= external;
        }

        let mut graph = Self::default();
        let mut ids = BTreeMap::new();
        for (name, external) in endpoints {
            let kind = if external {
                NodeKind::External
            } else {
                NodeKind::Endpoint
            };
            ids.insert(name, graph.add(kind, name));
        }
        for (flow, title) in flows.iter().zip(titles(&flows)) {
            let message = match flow.kind {
                Kind::Command => graph.add(NodeKind::Command, title),
                Kind::Event => graph.add(NodeKind::Event, title),
            };
            let edge = |from: &String, to: &String, label| Edge {
                from: from.clone(),
                to: to.clone(),
                kind: flow.kind,
                label,
            };
            let sent = flow
                .senders
                .iter()
                .map(|each| edge(&ids[name(each)], &message, None));
            let consumed = flow
                .consumers
                .iter()
                .map(|each| edge(&message, &ids[name(each)], manner(each)));
            graph.edges.extend(sent.chain(consumed));
        }
        graph
    }

    fn add(&mut self, kind: NodeKind, label: &str) -> String {
        let id = format!("n{}", self.nodes.len());
        let label = label.to_owned();
        self.nodes.push(Node {
            id: id.clone(),
            kind,
            label,
        });
        id
    }
}
