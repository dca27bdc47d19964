//! The catalog as a drawing in three columns: producers, messages and consumers.

use std::collections::BTreeMap;

use maud::{Markup, html};
use nimbus_core::__tooling::{Flow, Party};

use super::{parts::contract_url, text::plain};
use crate::commands::console::params::Params;

const WIDTH: usize = 1000;
const TOP: usize = 34;
const ROW: usize = 38;
const BOX_HEIGHT: usize = 28;
const ENDPOINT_WIDTH: usize = 170;
const MESSAGE_WIDTH: usize = 260;
const MESSAGE_LEFT: usize = (WIDTH - MESSAGE_WIDTH) / 2;

/// An endpoint in one of the outer columns.
struct Node<'a> {
    name: &'a str,
    external: bool,
    /// The rows of its messages, each with whether the link is indirect.
    links: BTreeMap<usize, bool>,
    middle: usize,
}

pub(crate) fn party_name<'a>(party: &Party<'a>) -> &'a str {
    party.endpoint.or(party.function).unwrap_or_default()
}

/// Draws each flow under its title.
pub(crate) fn draw(flows: &[(&Flow<'_>, &str)]) -> Markup {
    let mut rows = flows.to_vec();
    // Messages between the same two endpoints lie together, so that few lines cross.
    rows.sort_by_key(|(flow, _)| {
        let consumer = flow
            .consumers
            .iter()
            .min_by_key(|each| each.through.is_some());
        let sender = flow.senders.first().map(party_name);
        (
            consumer.is_none(),
            consumer.map(party_name),
            sender.is_none(),
            sender,
            flow.kind,
        )
    });
    let producers = column(rows.iter().map(|(flow, _)| &flow.senders[..]));
    let consumers = column(rows.iter().map(|(flow, _)| &flow.consumers[..]));
    let lowest = producers.iter().chain(&consumers).map(|node| node.middle);
    let height = lowest.fold(middle(rows.len().saturating_sub(1)), usize::max) + ROW / 2;
    let right = WIDTH - ENDPOINT_WIDTH;
    html! {
        svg.graph viewBox={ "-2 0 " (WIDTH + 4) " " (height) } role="group" aria-label="Producers, messages and consumers" {
            marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" {
                path d="M0 0L8 4L0 8z" {}
            }
            @for (x, title) in [(ENDPOINT_WIDTH / 2, "Producers"), (WIDTH / 2, "Messages"), (right + ENDPOINT_WIDTH / 2, "Consumers")] {
                text.title x=(x) y="14" { (title) }
            }
            @for node in &producers {
                @for (&row, &indirect) in &node.links {
                    (edge(row, rows[row].0, indirect, (ENDPOINT_WIDTH, node.middle), (MESSAGE_LEFT, middle(row))))
                }
                (endpoint(node, 0))
            }
            @for node in &consumers {
                @for (&row, &indirect) in &node.links {
                    (edge(row, rows[row].0, indirect, (MESSAGE_LEFT + MESSAGE_WIDTH, middle(row)), (right, node.middle)))
                }
                (endpoint(node, right))
            }
            @for (row, (flow, title)) in rows.iter().enumerate() {
                a.node.(flow.kind) href=[contract_url(flow.urn)] data-rows=(row) {
                    title { (flow.kind) " " (plain(flow.urn, 200)) }
                    (labelled_box(MESSAGE_LEFT, middle(row), MESSAGE_WIDTH, title))
                }
            }
        }
    }
}

fn middle(row: usize) -> usize {
    TOP + row * ROW + BOX_HEIGHT / 2
}

/// Puts each endpoint level with its messages, or as near below as there is room.
fn column<'a>(rows: impl Iterator<Item = &'a [Party<'a>]>) -> Vec<Node<'a>> {
    let mut nodes = BTreeMap::new();
    for (row, parties) in rows.enumerate() {
        for party in parties {
            let name = party_name(party);
            let node = nodes.entry(name).or_insert_with(|| Node {
                name,
                external: party.external,
                links: BTreeMap::new(),
                middle: 0,
            });
            *node.links.entry(row).or_insert(true) &= party.through.is_some() || party.draining;
        }
    }
    let mut nodes = Vec::from_iter(nodes.into_values());
    for node in &mut nodes {
        node.middle = node.links.keys().map(|&row| middle(row)).sum::<usize>() / node.links.len();
    }
    nodes.sort_by_key(|node| node.middle);
    let mut free = 0;
    for node in &mut nodes {
        node.middle = node.middle.max(free);
        free = node.middle + ROW;
    }
    nodes
}

fn edge(
    row: usize,
    flow: &Flow<'_>,
    indirect: bool,
    from: (usize, usize),
    to: (usize, usize),
) -> Markup {
    let ((x1, y1), (x2, y2)) = (from, to);
    // It ends level, so that the arrowhead needs no turning.
    let (bend, level) = (x1.midpoint(x2), x2 - 10);
    let curve = format!("M{x1} {y1}C{bend} {y1} {bend} {y2} {level} {y2}H{x2}");
    html! { path.edge.(flow.kind).indirect[indirect] d=(curve) marker-end="url(#arrow)" data-rows=(row) {} }
}

fn endpoint(node: &Node<'_>, left: usize) -> Markup {
    let rows = Vec::from_iter(node.links.keys().map(usize::to_string)).join(" ");
    html! {
        a.node.endpoint.external[node.external] href=(Params::of("endpoint", node.name).url("/catalog")) data-rows=(rows) {
            title { @if node.external { "external " } "endpoint " (plain(node.name, 200)) }
            (labelled_box(left, node.middle, ENDPOINT_WIDTH, node.name))
        }
    }
}

fn labelled_box(left: usize, middle: usize, width: usize, label: &str) -> Markup {
    html! {
        rect x=(left) y=(middle - BOX_HEIGHT / 2) width=(width) height=(BOX_HEIGHT) rx="6" {}
        text x=(left + width / 2) y=(middle + 4) { (plain(label, width / 8)) }
    }
}
