//! A few messages as a drawing in three columns: producers, messages and consumers.

use std::collections::BTreeMap;

use maud::{Markup, html};
use nimbus_core::__tooling::{Flow, Party};

use super::{parts::contract_url, text::plain};
use crate::commands::console::{catalog::party_name, params::Params};

/// A larger drawing cannot be read.
const MOST_DRAWN: usize = 60;
const WIDTH: usize = 1000;
const TOP: usize = 30;
const GAP: usize = 8;
const LINE: usize = 16;
const PADDING: usize = 6;
/// About how wide a character is.
const CHARACTER: usize = 8;
const ENDPOINT_WIDTH: usize = 210;
const MESSAGE_WIDTH: usize = 330;
const MESSAGE_LEFT: usize = (WIDTH - MESSAGE_WIDTH) / 2;

/// A message with its title, and those of its senders and consumers that are to be drawn.
pub(crate) struct Row<'a> {
    pub flow: &'a Flow<'a>,
    pub title: &'a str,
    pub senders: Vec<&'a Party<'a>>,
    pub consumers: Vec<&'a Party<'a>>,
}

/// A name in a box. It wraps, since long names often differ only at their ends.
struct Label {
    lines: Vec<String>,
    width: usize,
    middle: usize,
}

/// An endpoint in one of the outer columns.
struct Node<'a> {
    name: &'a str,
    external: bool,
    /// The rows of its messages, each with whether the link is indirect.
    links: BTreeMap<usize, bool>,
    label: Label,
}

impl<'a> Row<'a> {
    pub(crate) fn new(flow: &'a Flow<'a>, title: &'a str) -> Self {
        Self {
            flow,
            title,
            senders: flow.senders.iter().collect(),
            consumers: flow.consumers.iter().collect(),
        }
    }
}

pub(crate) fn card(id: &str, title: &str, mut rows: Vec<Row<'_>>) -> Markup {
    // Messages between the same endpoints lie together, so that few lines cross.
    rows.sort_by_cached_key(|row| {
        let names = |parties: &[&Party<'_>]| {
            Vec::from_iter(parties.iter().map(|each| party_name(each).to_owned()))
        };
        (names(&row.consumers), names(&row.senders), row.flow.kind)
    });
    html! {
        @if !rows.is_empty() {
            section.card id=(id) {
                header {
                    h2 { (title) }
                    span.legend { span.command { "Command" } span.event { "Event" } span.indirect { "Through a base, or draining" } }
                }
                @if rows.len() > MOST_DRAWN { p.more { "Only the first " (MOST_DRAWN) " messages are drawn." } }
                div.scroll { (draw(id, &rows[..rows.len().min(MOST_DRAWN)])) }
            }
        }
    }
}

fn draw(id: &str, rows: &[Row<'_>]) -> Markup {
    let mut labels = Vec::from_iter(rows.iter().map(|row| Label::new(row.title, MESSAGE_WIDTH)));
    stack(labels.iter_mut());
    let producers = column(rows.iter().map(|row| &row.senders[..]), &labels);
    let consumers = column(rows.iter().map(|row| &row.consumers[..]), &labels);
    let outer = producers.iter().chain(&consumers).map(|node| &node.label);
    let height = outer
        .chain(&labels)
        .map(Label::bottom)
        .fold(TOP, usize::max)
        + GAP;
    let right = WIDTH - ENDPOINT_WIDTH;
    let edge = |row: usize, indirect: bool, (x1, y1): (usize, usize), (x2, y2): (usize, usize)| {
        // It ends level, so that the arrowhead needs no turning.
        let (bend, level) = (x1.midpoint(x2), x2 - 10);
        let curve = format!("M{x1} {y1}C{bend} {y1} {bend} {y2} {level} {y2}H{x2}");
        html! { path.edge.(rows[row].flow.kind).indirect[indirect] d=(curve) marker-end={ "url(#" (id) "-arrow)" } data-rows=(row) {} }
    };
    html! {
        svg.graph viewBox={ "-2 0 " (WIDTH + 4) " " (height) } role="group" aria-label="Producers, messages and consumers" {
            marker id={ (id) "-arrow" } viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" {
                path d="M0 0L8 4L0 8z" {}
            }
            @for (x, title) in [(ENDPOINT_WIDTH / 2, "Producers"), (WIDTH / 2, "Messages"), (right + ENDPOINT_WIDTH / 2, "Consumers")] {
                text.title x=(x) y="14" { (title) }
            }
            @for node in &producers {
                @for (&row, &indirect) in &node.links {
                    (edge(row, indirect, (ENDPOINT_WIDTH, node.label.middle), (MESSAGE_LEFT, labels[row].middle)))
                }
                (endpoint(node, 0))
            }
            @for node in &consumers {
                @for (&row, &indirect) in &node.links {
                    (edge(row, indirect, (MESSAGE_LEFT + MESSAGE_WIDTH, labels[row].middle), (right, node.label.middle)))
                }
                (endpoint(node, right))
            }
            @for (index, (Row { flow, .. }, label)) in rows.iter().zip(&labels).enumerate() {
                a.node.(flow.kind) href=[contract_url(flow.urn)] data-rows=(index) {
                    title { (flow.kind) " " (plain(flow.urn, 200)) }
                    (label.draw(MESSAGE_LEFT))
                }
            }
        }
    }
}

/// Puts each endpoint level with its messages, or as near below as there is room.
fn column<'a>(
    rows: impl Iterator<Item = &'a [&'a Party<'a>]>,
    messages: &[Label],
) -> Vec<Node<'a>> {
    let mut nodes = BTreeMap::new();
    for (row, parties) in rows.enumerate() {
        for party in parties {
            let name = party_name(party);
            let node = nodes.entry(name).or_insert_with(|| Node {
                name,
                external: party.external,
                links: BTreeMap::new(),
                label: Label::new(name, ENDPOINT_WIDTH),
            });
            *node.links.entry(row).or_insert(true) &= party.through.is_some() || party.draining;
        }
    }
    let mut nodes = Vec::from_iter(nodes.into_values());
    for node in &mut nodes {
        let levels = node.links.keys().map(|&row| messages[row].middle);
        node.label.middle = levels.sum::<usize>() / node.links.len();
    }
    nodes.sort_by_key(|node| node.label.middle);
    stack(nodes.iter_mut().map(|node| &mut node.label));
    nodes
}

/// Moves each label down until it is clear of the one before.
fn stack<'a>(labels: impl Iterator<Item = &'a mut Label>) {
    let mut free = TOP;
    for label in labels {
        label.middle = label.middle.max(free + label.height() / 2);
        free = label.bottom() + GAP;
    }
}

fn endpoint(node: &Node<'_>, left: usize) -> Markup {
    let rows = Vec::from_iter(node.links.keys().map(usize::to_string)).join(" ");
    html! {
        a.node.endpoint.external[node.external] href=(Params::of("endpoint", node.name).url("/catalog")) data-rows=(rows) {
            title { @if node.external { "external " } "endpoint " (plain(node.name, 200)) }
            (node.label.draw(left))
        }
    }
}

impl Label {
    fn new(text: &str, width: usize) -> Self {
        let characters = Vec::from_iter(plain(text, 255).chars());
        let (mut rest, most) = (&characters[..], width / CHARACTER);
        let mut lines = Vec::new();
        while rest.len() > most {
            let starts_word =
                |&at: &usize| rest[at].is_uppercase() || !rest[at - 1].is_alphanumeric();
            let (line, after) = rest.split_at((most / 2..=most).rfind(starts_word).unwrap_or(most));
            lines.push(String::from_iter(line));
            rest = after;
        }
        lines.push(String::from_iter(rest));
        Self {
            lines,
            width,
            middle: 0,
        }
    }

    fn height(&self) -> usize {
        self.lines.len() * LINE + 2 * PADDING
    }

    fn bottom(&self) -> usize {
        self.middle + self.height() / 2
    }

    fn draw(&self, left: usize) -> Markup {
        let top = self.middle - self.height() / 2;
        html! {
            rect x=(left) y=(top) width=(self.width) height=(self.height()) rx="6" {}
            @for (index, line) in self.lines.iter().enumerate() {
                text x=(left + self.width / 2) y=(top + PADDING + (index + 1) * LINE - 4) { (line) }
            }
        }
    }
}
