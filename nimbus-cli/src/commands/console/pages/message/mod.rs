//! One message at one endpoint.
//!
//! Its URL holds its number in the store, since its id can be any text of any length.

mod content;
mod history;

use axum::{Extension, extract::Path, http::header, response::IntoResponse};
use maud::{Markup, html};
use nimbus_core::{
    Envelope,
    store::{ActionKind, StoreError, Summary},
};
use nimbus_resolver::SqlStore;

use crate::commands::console::{
    filter::parsed,
    problem::Problem,
    state::Visiting,
    target::record,
    view::{
        messages::{self, FIRST_WAITING, queue},
        page::{Page, Section},
        parts::{badge, heading, shared},
        text::{block, line, type_name},
        time::{ago, due},
    },
};
use crate::commands::resolver::{
    filter::{blockers_of, select_one},
    operation::has_open_handoff,
    view::CALLER_ANSWERED,
};

pub(crate) async fn show(
    Extension(visit): Visiting,
    Path(number): Path<String>,
) -> Result<Page, Problem> {
    let store = visit.console.store()?;
    let record = record(store, &number).await?;
    let message = &record.summary;
    let envelope = Envelope::from_slice(&record.bytes);
    let actionable = select_one(store, message, ActionKind::Skip).await?.count() > 0;
    let job = record.handoffs.last().filter(|_| has_open_handoff(&record));
    let edits = store.edits(message.sequence).await?;
    let name = type_name(&message.message_type);
    let content = html! {
        (heading(
            html! { (line(&name, 80)) " " span id="status" { (badge(message.status)) } },
            html! { "At " (shared("endpoint", &message.endpoint, 60)) ", received " (ago(message.received_at)) "." },
            html! {
                @if actionable && message.status.is_failure() { a.button href={ (messages::url(message)) "/edit" } { "Edit…" } }
                @if actionable { (messages::buttons(&visit, message)) }
                @if job.is_some() { (messages::handoff_buttons(&visit, message)) }
            },
        ))
        @if let Some(until) = message.waits_until {
            div.notice.busy id="waits" { p {
                @if let Some(job) = job { "It waits for " strong { (line(&job.label, 200)) } ". The deadline: " }
                @else { "Its next attempt is due " }
                (due(until)) "."
            } }
        }
        @if message.caller_answered { p.notice.held id="caller" { (CALLER_ANSWERED) } }
        @if let Some(reason) = &message.reason {
            div.notice.(if message.status.is_failure() { "bad" } else { "quiet" }) id="reason" {
                @if !message.status.is_failure() { p { "It was set aside because:" } }
                (block(reason, history::MOST_OF_ERROR))
                @if message.status.is_failure() && !actionable {
                    p { "The broker's error or skipped queue keeps this message. To run it again, move it back there." }
                }
            }
        }
        div.split id="details" {
            div {
                (session(store, message).await?)
                (content::body(&record, envelope.as_ref(), !edits.is_empty()))
                (history::attempts(&record, &edits))
                (history::conversation(store, message).await?)
            }
            div { (content::metadata(&record, envelope.as_ref().ok())) }
        }
    };
    Ok(Page::live(Section::Messages, name, content))
}

/// Its bytes, or with `replaced` those that an edit replaced, as a file that no browser renders.
pub(crate) async fn bytes(
    Extension(visit): Visiting,
    Path(number): Path<String>,
) -> Result<impl IntoResponse, Problem> {
    let store = visit.console.store()?;
    let mut record = record(store, &number).await?;
    if let Some(wanted) = parsed::<usize>(&visit.params, "replaced")? {
        let mut edits = store.edits(record.summary.sequence).await?.into_iter();
        let edit = edits.find(|(action, _)| *action == wanted);
        record.bytes = edit
            .ok_or(Problem::NotFound("The message has no such edit."))?
            .1;
    }
    let file = format!(
        "attachment; filename=message-{}.json",
        record.summary.sequence
    );
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, file),
    ];
    Ok((headers, record.bytes))
}

/// What it blocks, or what blocks it.
async fn session(store: &SqlStore, message: &Summary) -> Result<Markup, StoreError> {
    let Some(key) = &message.session else {
        return Ok(html! {});
    };
    if message.blocks_session {
        let waiting = store.waiting(&message.endpoint, key, FIRST_WAITING).await?;
        return Ok(html! {
            section.card id="session" {
                header { h2 { "It blocks session " span.mono { (line(key, 60)) } } }
                (queue(message, &waiting))
                @if waiting.is_empty() { p.more { "Nothing waits behind it yet." } }
            }
        });
    }
    let blockers = blockers_of(store, message).await?;
    Ok(html! {
        @if !blockers.is_empty() {
            section.card id="session" {
                header { h2 { "It waits behind" } }
                @for blocker in &blockers {
                    div.row {
                        span.lead { (badge(blocker.status)) }
                        div.grow { (messages::link(blocker)) (messages::reason(blocker)) }
                    }
                }
            }
        }
    })
}
