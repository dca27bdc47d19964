//! Messages that wait for their time, or for an outside job.

use axum::Extension;
use maud::{Markup, html};
use nimbus_core::store::Timer;
use nimbus_resolver::operator::OpenHandoff;

use crate::commands::{
    console::{
        params::Params,
        problem::Problem,
        state::{Visit, Visiting},
        view::{
            messages,
            page::{Page, Section},
            parts::{ask, heading},
            text::{line, type_name},
            time::due,
        },
    },
    resolver::{operation::scheduled, view::timer_key},
};

const MOST: usize = 100;

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let store = visit.console.store()?;
    let (timers, handoffs) = match visit.params.get("id") {
        Some(id) => (Vec::from_iter(scheduled(store, id).await?), None),
        None => (
            store.scheduled(MOST + 1).await?,
            Some(store.handoffs(MOST + 1).await?),
        ),
    };
    let content = html! {
        (heading(html! { "Waiting" }, html! { "Messages that wait for an outside job, or to be sent later." }, html! {}))
        @if let Some(handoffs) = handoffs {
            (card("handoffs", "Handoffs", handoffs.iter().map(|each| handoff(&visit, each)).collect()))
        }
        (card("scheduled", "Scheduled messages", timers.iter().map(|each| timer(&visit, each)).collect()))
    };
    Ok(Page::live(Section::Waiting, "Waiting", content))
}

fn card(id: &str, title: &str, rows: Vec<Markup>) -> Markup {
    html! {
        section.card id=(id) {
            header { h2 { (title) } }
            @for row in rows.iter().take(MOST) { (row) }
            @if rows.is_empty() { p.more { "There are none." } }
            @if rows.len() > MOST { p.more { "These " (MOST) " are due first. Find leads to any other by its id." } }
        }
    }
}

fn handoff(
    visit: &Visit,
    OpenHandoff {
        summary, handoff, ..
    }: &OpenHandoff,
) -> Markup {
    html! {
        div.row id={ "h" (summary.sequence) } {
            span.lead.mono { (line(summary.session.as_deref().unwrap_or_default(), 36)) }
            div.grow {
                (messages::link(summary)) span.dim { " at " (line(&summary.endpoint, 60)) }
                div.dim { "Waits for " span.name { (line(&handoff.label, 200)) } " · deadline " (due(handoff.deadline)) }
            }
            div.tools { (messages::handoff_buttons(visit, summary)) }
        }
    }
}

fn timer(visit: &Visit, timer: &Timer) -> Markup {
    let id = Params::of("id", &timer.message_id);
    html! {
        div.row id=(id.encoded()) {
            span.lead.mono { (line(timer_key(timer).unwrap_or_default(), 36)) }
            div.grow {
                span.name { (line(&type_name(&timer.message_type), 120)) }
                span.dim { " from " (line(&timer.sender, 60)) " · due " (due(timer.due)) }
                div.dim.mono { (line(&timer.message_id, 64)) }
                @if let Some(error) = &timer.error { div.reason { "It could not be sent: " (line(error, 240)) } }
            }
            div.tools { (ask(visit, "cancel", &id, "Cancel…")) }
        }
    }
}
