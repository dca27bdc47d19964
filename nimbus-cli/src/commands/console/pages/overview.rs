//! What needs attention, then every endpoint in numbers.

use std::{cmp::Reverse, time::SystemTime};

use axum::{
    Extension,
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use nimbus_core::{catalog::Severity, store::Status};
use nimbus_resolver::operator::BlockedSession;

use crate::commands::console::{
    params::Params,
    problem::Problem,
    state::{Visit, Visiting},
    totals::Totals,
    view::{
        chart, messages,
        page::{Page, Section},
        parts::{empty, heading, label, search_link, shared, tone},
        services,
        text::{counted, line, number},
        time::ago,
    },
};
use crate::commands::resolver::service::{LATE, Service, State};

/// How many hours the chart shows.
const HOURS: u8 = 24;
/// How many sessions, and how many kinds of failure, it shows.
const FEW: usize = 4;

/// From what is worst to what is over.
const COLUMNS: [Status; 7] = [
    Status::Failed,
    Status::DeadLettered,
    Status::Unsupported,
    Status::Deferred,
    Status::Pending,
    Status::Completed,
    Status::Skipped,
];

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Response, Problem> {
    let Ok(store) = visit.console.store() else {
        return Ok(Redirect::to("/catalog").into_response());
    };
    let mut endpoints = Service::all(store).await?;
    endpoints.sort_by_key(|each| {
        let failures = Totals(std::slice::from_ref(each)).failures();
        Reverse((each.is_unattended(), each.counts.blocked_sessions, failures))
    });
    let totals = Totals(&endpoints);
    let hours = store.hours(HOURS, SystemTime::now()).await?;
    let next = store.scheduled(1).await?.pop();
    let overdue = next.filter(|timer| timer.due.elapsed().is_ok_and(|age| age > LATE));
    let sessions = store.blocked_sessions(None, None, FEW).await?;
    let groups = store.failure_groups(None, FEW).await?;
    let errors = visit.console.system().await?.report.count(Severity::Error) as u64;

    let paused = endpoints.iter().any(|each| each.pause.is_some());
    // What is sent to these waits in the broker, where the store cannot count it.
    let is_stopped = |each: &&Service| each.state() == State::Stopped && !each.is_unattended();
    let stopped = Vec::from_iter(endpoints.iter().filter(is_stopped));
    let verdict = match (totals.failures(), totals.unattended()) {
        (0, 0) if overdue.is_some() => "A scheduled message needs attention.".to_owned(),
        (0, 0) if errors > 0 => "No message needs attention, but the catalog does.".to_owned(),
        (0, 0) if !stopped.is_empty() => {
            "No stored message needs attention, but an endpoint has stopped.".to_owned()
        }
        (0, 0) if paused => "No message needs attention, but an endpoint is paused.".to_owned(),
        (0, 0) => "Nothing needs attention.".to_owned(),
        (1, 0) => "1 message needs attention.".to_owned(),
        (0, 1) => "1 endpoint needs attention.".to_owned(),
        (failures, 0) => format!("{} need attention.", counted(failures, "message")),
        (0, idle) => format!("{} need attention.", counted(idle, "endpoint")),
        (failures, idle) => format!(
            "{} and {} need attention.",
            counted(failures, "message"),
            counted(idle, "endpoint")
        ),
    };
    let by_status = |status: Status| {
        let url = Params::of("status", status).url("/messages");
        tile(label(status), totals.count(status), tone(status), &url)
    };
    let content = html! {
        (heading(html! { "Overview" }, html! { (verdict) }, html! {}))
        @if errors > 0 || totals.unattended() > 0 || overdue.is_some() {
            div.notice.bad id="attention" {
                @for service in endpoints.iter().filter(|each| each.is_unattended()) { p { a href="/services" { (services::unattended(service)) } } }
                @if let Some(timer) = &overdue {
                    p { a href="/waiting" { "A message that " (line(&timer.sender, 120)) " scheduled was due " (ago(timer.due)) ", and has not been sent." } }
                }
                @if errors > 0 { p { a href="/catalog" { "The catalog has " (counted(errors, "error")) "." } } }
            }
        }
        @if !stopped.is_empty() {
            div.notice.held id="stopped" { p {
                a href="/services" { "No live replica" } ": "
                (line(&Vec::from_iter(stopped.iter().map(|each| each.name())).join(", "), 500))
                ". New messages wait in the broker."
            } }
        }
        div.tiles id="tiles" {
            (tile("Failures", totals.failures(), "bad", "/failures"))
            (tile("Blocked sessions", totals.blocked_sessions(), "bad", "/sessions"))
            @for status in [Status::Deferred, Status::Pending, Status::Completed] { (by_status(status)) }
        }
        (chart::outcomes(&hours))
        @if !sessions.is_empty() {
            section.card id="blocked" {
                header { h2 { "Blocked the longest" } a href="/sessions" { "All blocked sessions" } }
                @for session in &sessions { (blocked(&visit, session)) }
            }
        }
        @if !groups.is_empty() {
            section.card id="failing" {
                header { h2 { "Most common failures" } a href="/failures" { "All failures" } }
                @for group in &groups { (messages::group(&visit, group)) }
            }
        }
        section.card id="endpoints" {
            header { h2 { "Endpoints" } }
            @if endpoints.is_empty() {
                (empty("No service has used this store yet", html! { "An endpoint appears here as soon as it starts with " code { ".store(..)" } "." }))
            } @else { (table(&endpoints)) }
        }
    };
    Ok(Page::live(Section::Overview, "Overview", content).into_response())
}

fn tile(name: &str, count: u64, tone: &str, url: &str) -> Markup {
    html! { a.tile.(if count > 0 { tone } else { "quiet" }) href=(url) { span { (name) } strong { (number(count)) } } }
}

fn blocked(visit: &Visit, session: &BlockedSession) -> Markup {
    let blocker = &session.blocker;
    html! {
        div.row id={ "s" (blocker.sequence) } {
            span.lead.mono { (line(blocker.session.as_deref().unwrap_or_default(), 36)) }
            div.grow {
                (messages::link(blocker))
                span.dim { " at " (line(&blocker.endpoint, 40)) " · " (ago(blocker.updated_at)) " · " (number(session.waiting)) " waiting" }
                (messages::reason(blocker))
            }
            div.tools { (messages::buttons(visit, blocker)) }
        }
    }
}

fn table(endpoints: &[Service]) -> Markup {
    html! {
        div.scroll { table.endpoints {
            thead { tr {
                th { "Endpoint" } th { "Replicas" } th.number { "Blocked" }
                @for status in COLUMNS { th.number { (label(status)) } }
            } }
            tbody {
                @for service in endpoints {
                    @let each = &service.counts;
                    @let here = Params::of("endpoint", &each.endpoint);
                    tr {
                        td.name { (shared("endpoint", &each.endpoint, 120)) }
                        td.state { (services::state(service)) }
                        @if each.blocked_sessions == 0 { td.number.zero { "0" } } @else {
                            td.number.figure.bad { a href=(here.url("/sessions")) { (number(each.blocked_sessions)) } }
                        }
                        @for status in COLUMNS {
                            @if let Some(&count) = each.statuses.get(&status) {
                                td.number.figure.(tone(status)) { (search_link(&here.with("status", status), html! { (number(count)) })) }
                            } @else { td.number.zero { "0" } }
                        }
                    }
                }
            }
        } }
    }
}
