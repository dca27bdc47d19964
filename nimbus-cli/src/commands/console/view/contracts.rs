//! What the pages of the catalog share.

use std::collections::BTreeSet;

use maud::{Markup, html};
use nimbus_core::__tooling::{Flow, Party};
use nimbus_core::catalog::{Catalog, Kind, Severity, Violation};

use super::text::{block, line};
use crate::commands::{
    console::{catalog::party_name, params::Params},
    list::manner,
};

const MOST_VIOLATIONS: usize = 200;

pub(crate) fn violations<'a>(all: impl Iterator<Item = &'a Violation>) -> Markup {
    let all = Vec::from_iter(all);
    html! {
        @if !all.is_empty() {
            section.card id="violations" {
                header { h2 { "Violations" } }
                @for violation in all.iter().take(MOST_VIOLATIONS) {
                    @let is_error = violation.severity == Severity::Error;
                    details open[is_error] {
                        summary {
                            span.badge.(if is_error { "bad" } else { "held" }) { (violation.severity) } " "
                            (line(&violation.message, 300)) " " code.dim { (violation.rule) }
                        }
                        (block(violation.to_string().split_once('\n').unwrap_or_default().1, 8000))
                    }
                }
                @if all.len() > MOST_VIOLATIONS { p.more { code { "nb check" } " prints the other " (all.len() - MOST_VIOLATIONS) "." } }
            }
        }
    }
}

pub(crate) fn consumers(catalog: &Catalog, flow: &Flow<'_>) -> Markup {
    let owners = flow.consumers.iter().filter(|each| !each.draining).count();
    html! {
        @match (flow.kind, owners) {
            (Kind::Command, 0) => span.badge.held { "No owner in this catalog" },
            (Kind::Command, 2..) => span.badge.bad { (owners) " consumers" },
            (Kind::Event, 0) => span.dim { "None" },
            _ => {},
        }
        (parties(catalog, &flow.consumers))
    }
}

pub(crate) fn parties(catalog: &Catalog, parties: &[Party<'_>]) -> Markup {
    html! {
        @for party in parties {
            div.party title=(party.location) {
                a href=(Params::of("endpoint", party_name(party)).url("/catalog")) { (line(party_name(party), 120)) }
                (programs(catalog, party_name(party)))
                @if let Some(function) = party.function { " " span.dim.mono { (line(function, 200)) } }
                @if party.external { " " span.tag.quiet { "external" } }
                @if let Some(manner) = manner(party) { " " span.tag.quiet { (line(&manner, 80)) } }
            }
        }
    }
}

/// The programs that say that they host an endpoint, to follow its name.
pub(crate) fn programs(catalog: &Catalog, endpoint: &str) -> Markup {
    let names = BTreeSet::from_iter(catalog.hosts_of(endpoint).map(|program| &*program.name));
    html! { @if !names.is_empty() { " " span.dim { "in " (line(&Vec::from_iter(names).join(", "), 200)) } } }
}
