//! The whole system: its violations, who owns each message, and who sends to whom.

use std::collections::BTreeSet;

use axum::Extension;
use maud::{Markup, html};
use nimbus_core::__tooling::{Flow, Party};
use nimbus_core::catalog::{Catalog, Kind};

use crate::commands::{
    console::{
        catalog::{mentions, party_name},
        params::Params,
        problem::Problem,
        state::{Visit, Visiting},
        view::{
            contracts::{consumers, parties, violations},
            graph::{self, Row},
            map,
            page::{Page, Section},
            parts::{ask, contract_url, empty, endpoint_picker, heading, hidden},
            services,
            text::{counted, line, number, plain},
        },
    },
    list::titles,
    resolver::service::{Service, State},
};

const MOST_ROWS: usize = 500;

/// A message, and the name that tells it from the others.
type Titled<'a> = (&'a Flow<'a>, &'a str);

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let system = visit.console.system().await?;
    let all = system.catalog.flows();
    let params = (visit.params).keeping(|name| matches!(name, "endpoint" | "from" | "to" | "q"));
    let mut flows = Vec::from_iter(all.iter().zip(titles(&all)));
    flows.retain(|(flow, _)| is_wanted(flow, &params));
    flows.sort_by_key(|(flow, title)| (flow.kind, *title));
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
        (retired(&visit, &all).await)
        @if all.is_empty() {
            section.card { (empty("No catalog yet", html! { "A service leaves its catalog in the store when it starts. Or start the console with " code { "--catalog FILE" } "." })) }
        } @else {
            @if let Some(endpoint) = params.get("endpoint") { (neighbours(endpoint, &flows)) }
            (table(&system.catalog, &flows, &params))
            @if params.get("endpoint").is_none() { (map::services(&all)) }
        }
    };
    Ok(Page::live(Section::Catalog, "Catalog", content))
}

/// The endpoints that share a command and do not run, as one does that was renamed or retired.
async fn retired(visit: &Visit, flows: &[Flow<'_>]) -> Markup {
    let commands = flows.iter().filter(|flow| flow.kind == Kind::Command);
    let owners = commands.map(|flow| {
        Vec::from_iter(
            flow.consumers
                .iter()
                .filter(|each| !each.draining)
                .map(party_name),
        )
    });
    let rivals = BTreeSet::from_iter(owners.filter(|owners| owners.len() > 1).flatten());
    let mut services = match &visit.console.store {
        // The frame tells of a store that is down.
        Some(store) if !rivals.is_empty() => Service::all(store).await.unwrap_or_default(),
        _ => Vec::new(),
    };
    services.retain(|each| {
        rivals.contains(each.name()) && each.is_remembered() && each.state() != State::Running
    });
    html! {
        @if !services.is_empty() {
            section.card id="retired" {
                @for service in &services {
                    @let here = Params::of("endpoint", service.name());
                    div.row id=(here.encoded()) {
                        span { (services::state(service)) }
                        div.grow { span.name { (line(service.name(), 120)) } " shares a command, and "
                            @if service.state() == State::Stopped { "has no live replica" } @else { "may not be running: its Nimbus is too old to say" }
                            ". If it was renamed or retired, forget it."
                        }
                        div.tools { (ask(visit, "forget", &here, "Forget…")) }
                    }
                }
            }
        }
    }
}

fn has(parties: &[Party<'_>], name: &str) -> bool {
    parties.iter().any(|party| party_name(party) == name)
}

fn is_wanted(flow: &Flow<'_>, params: &Params) -> bool {
    params.pairs().all(|(name, value)| match name {
        "from" => has(&flow.senders, value),
        "to" => has(&flow.consumers, value),
        "endpoint" => has(&flow.senders, value) || has(&flow.consumers, value),
        _ => mentions(flow, value),
    })
}

/// What comes in and what goes out, without the lines that pass the endpoint by.
fn neighbours(endpoint: &str, flows: &[Titled<'_>]) -> Markup {
    let (mut received, mut sent) = (Vec::new(), Vec::new());
    for &(flow, title) in flows {
        if has(&flow.consumers, endpoint) {
            let row = received.push_mut(Row::new(flow, title));
            row.consumers.retain(|party| party_name(party) == endpoint);
        }
        if has(&flow.senders, endpoint) {
            let row = sent.push_mut(Row::new(flow, title));
            row.senders.retain(|party| party_name(party) == endpoint);
        }
    }
    let name = plain(endpoint, 120);
    html! {
        (graph::card("receives", &format!("What {name} receives"), received))
        (graph::card("sends", &format!("What {name} sends"), sent))
    }
}

fn table(catalog: &Catalog, flows: &[Titled<'_>], params: &Params) -> Markup {
    html! {
        section.card id="contracts" {
            header {
                h2 {
                    (counted(flows.len() as u64, "message"))
                    @for (name, word) in [("from", " from "), ("to", " to "), ("endpoint", " of ")] {
                        @if let Some(value) = params.get(name) { (word) (line(value, 120)) }
                    }
                }
                form.picker action="/catalog" autocomplete="off" data-keep {
                    (hidden(&params.without("q")))
                    input type="search" name="q" value=[params.get("q").map(|text| plain(text, 200))] aria-label="Search the catalog" placeholder="Message, endpoint or handler";
                    button { "Search" }
                    @if params.pairs().next().is_some() { a.button href="/catalog" { "Clear" } }
                }
            }
            @if flows.is_empty() { p.more { "The catalog has none that match." } } @else {
                div.scroll.tall tabindex="0" { table.owners {
                    thead { tr { th { "Name" } th { "Kind" } th { "Owner or consumers" } th { "Sent by" } } }
                    tbody {
                        @for (flow, title) in flows.iter().take(MOST_ROWS) {
                            tr {
                                td { a.name href=[contract_url(flow.urn)] { (line(title, 255)) } }
                                td { span.badge.(flow.kind) { (flow.kind) } }
                                td { (consumers(catalog, flow)) }
                                td { (parties(catalog, &flow.senders)) }
                            }
                        }
                    }
                } }
            }
            @if flows.len() > MOST_ROWS { p.more { "Search finds the other " (number((flows.len() - MOST_ROWS) as u64)) "." } }
        }
    }
}
