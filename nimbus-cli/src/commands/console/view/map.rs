//! The map of services: who sends to whom, as a grid. Lines between ten services cannot be followed.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use nimbus_core::__tooling::Flow;
use nimbus_core::catalog::Kind;

use super::text::{counted, line, plain};
use crate::commands::console::{catalog::party_name, params::Params};

/// The most rows, and the most columns.
const MOST: usize = 60;
const KINDS: [(Kind, &str); 2] = [(Kind::Command, "command"), (Kind::Event, "event")];

pub(crate) fn services(flows: &[Flow<'_>]) -> Markup {
    let mut traffic = BTreeMap::<_, u64>::new();
    for flow in flows {
        let consumers = BTreeSet::from_iter(flow.consumers.iter().map(party_name));
        for from in BTreeSet::from_iter(flow.senders.iter().map(party_name)) {
            for &to in &consumers {
                *traffic.entry((from, to, flow.kind)).or_default() += 1;
            }
        }
    }
    let senders = BTreeSet::from_iter(traffic.keys().map(|key| key.0));
    let consumers = BTreeSet::from_iter(traffic.keys().map(|key| key.1));
    let name = |name| html! { a href=(Params::of("endpoint", name).url("/catalog")) { (line(name, 120)) } };
    let cell = |from, to| {
        html! {
            @for (kind, noun) in KINDS {
                @if let Some(&count) = traffic.get(&(from, to, kind)) {
                    @let about = format!("{} from {} to {}", counted(count, noun), plain(from, 120), plain(to, 120));
                    a.(kind) href=(Params::of("from", from).with("to", to).url("/catalog")) title=(about) aria-label=(about) { (count) }
                }
            }
        }
    };
    html! {
        @if !traffic.is_empty() {
            section.card id="map" {
                header {
                    h2 { "Map of services" }
                    span.dim { "Each row sends to the columns: " span.badge.command { "commands" } " " span.badge.event { "events" } }
                }
                div.scroll { table.map {
                    thead { tr { th { "From ↓ to →" } @for to in consumers.iter().take(MOST) { th scope="col" { (name(to)) } } } }
                    tbody {
                        @for from in senders.iter().take(MOST) {
                            tr {
                                th scope="row" { (name(from)) }
                                @for to in consumers.iter().take(MOST) { td { (cell(*from, *to)) } }
                            }
                        }
                    }
                } }
                @if senders.len().max(consumers.len()) > MOST {
                    p.more { "These are the first " (MOST) " by name. Choose an endpoint to see its neighbours." }
                }
            }
        }
    }
}
