//! The whole system: its violations, its drawing, and who owns each command.

use std::collections::BTreeSet;

use axum::Extension;
use maud::{Markup, html};
use nimbus_core::__tooling::{Flow, Party};
use nimbus_core::catalog::{Kind, Severity, Violation};

use crate::commands::{
    console::{
        page::{Page, Problem, Section, Visiting},
        view::{
            graph::{self, party_name},
            parts::{contract_url, empty, endpoint_picker, heading},
            text::{block, counted, line},
        },
    },
    list::{manner, titles},
};

/// A larger drawing cannot be read.
const MOST_DRAWN: usize = 150;
const MOST_VIOLATIONS: usize = 200;

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let system = visit.console.system().await?;
    let all = system.catalog.flows();
    let titles = titles(&all);
    let endpoint = visit.params.get("endpoint");
    let flows = Vec::from_iter(all.iter().zip(&titles).filter_map(|(flow, title)| {
        let mut parties = flow.senders.iter().chain(&flow.consumers);
        let wanted = endpoint.is_none_or(|name| parties.any(|party| party_name(party) == name));
        wanted.then_some((flow, &**title))
    }));
    let names = BTreeSet::from_iter(system.catalog.endpoints.iter().map(|each| &*each.name));
    let count = |kind| all.iter().filter(|flow| flow.kind == kind).count() as u64;
    let content = html! {
        (heading(
            html! { "Catalog" },
            html! {
                (counted(names.len() as u64, "endpoint")) ", " (counted(count(Kind::Command), "command")) " and "
                (counted(count(Kind::Event), "event")) ", from " (line(&system.source, 200)) ". "
                @if system.report.violations().is_empty() && !all.is_empty() { "It breaks no rule." }
            },
            endpoint_picker(&visit, names.iter().copied()),
        ))
        @for why in &system.unreadable { p.notice.held { (line(why, 500)) } }
        (violations(system.report.violations().iter()))
        @if all.is_empty() {
            section.card { (empty("No catalog yet", html! { "A service leaves its catalog in the store when it starts. Or start the console with " code { "--catalog FILE" } "." })) }
        } @else if flows.is_empty() {
            section.card { (empty("No messages", html! { "The catalog has none that this endpoint sends or consumes." })) }
        } @else {
            (drawing(&flows))
            (table(&flows, Kind::Command, "Commands", "Owner"))
            (table(&flows, Kind::Event, "Events", "Consumers"))
        }
    };
    Ok(Page::live(Section::Catalog, "Catalog", content))
}

pub(super) fn drawing(flows: &[(&Flow<'_>, &str)]) -> Markup {
    html! {
        section.card id="graph" {
            header {
                h2 { "Message flow" }
                span.legend { span.command { "Command" } span.event { "Event" } span.indirect { "Through a base, or draining" } }
            }
            @if flows.len() > MOST_DRAWN {
                p.more { "Only the first " (MOST_DRAWN) " messages are drawn. Choose an endpoint to see its part." }
            }
            div.scroll { (graph::draw(&flows[..flows.len().min(MOST_DRAWN)])) }
        }
    }
}

pub(super) fn violations<'a>(all: impl Iterator<Item = &'a Violation>) -> Markup {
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

fn table(flows: &[(&Flow<'_>, &str)], kind: Kind, title: &str, receivers: &str) -> Markup {
    let flows = Vec::from_iter(flows.iter().filter(|(flow, _)| flow.kind == kind));
    html! {
        @if !flows.is_empty() {
            section.card id=(kind) {
                header { h2 { (title) } }
                div.scroll { table.thirds {
                    thead { tr { th { "Name" } th { (receivers) } th { "Sent by" } } }
                    tbody {
                        @for (flow, title) in flows {
                            tr {
                                td { a.name href=[contract_url(flow.urn)] { (line(title, 80)) } }
                                td { (consumers(flow)) }
                                td { (parties(&flow.senders)) }
                            }
                        }
                    }
                } }
            }
        }
    }
}

pub(super) fn consumers(flow: &Flow<'_>) -> Markup {
    let owners = flow.consumers.iter().filter(|each| !each.draining).count();
    html! {
        @match (flow.kind, owners) {
            (Kind::Command, 0) => span.badge.held { "No owner in this catalog" },
            (Kind::Command, 2..) => span.badge.bad { (owners) " consumers" },
            (Kind::Event, 0) => span.dim { "None" },
            _ => {},
        }
        (parties(&flow.consumers))
    }
}

pub(super) fn parties(parties: &[Party<'_>]) -> Markup {
    html! {
        @for party in parties {
            div title=(party.location) {
                (line(party_name(party), 60))
                @if let Some(function) = party.function { " " span.dim.mono { (line(function, 100)) } }
                @if party.external { " " span.tag.quiet { "external" } }
                @if let Some(manner) = manner(party) { " " span.tag.quiet { (line(&manner, 80)) } }
            }
        }
    }
}
