//! Blocked sessions, each with what waits behind it.

use axum::Extension;
use maud::html;

use crate::commands::console::{
    filter::parsed,
    problem::Problem,
    state::Visiting,
    view::{
        messages::{self, FIRST_WAITING, queue},
        page::{Page, Section},
        parts::{badge, empty, endpoint_picker, heading, pager},
        text::{counted, line},
        time::ago,
    },
};

const PAGE: usize = 25;

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let store = visit.console.store()?;
    let params = (visit.params).keeping(|name| matches!(name, "endpoint" | "after"));
    let endpoints = store.counts().await?;
    let (endpoint, after) = (params.get("endpoint"), parsed(&params, "after")?);
    let sessions = store.blocked_sessions(endpoint, after, PAGE + 1).await?;
    let next = (sessions.len() > PAGE).then(|| sessions[PAGE - 1].blocker.sequence);
    let mut cards = Vec::new();
    for session in sessions.iter().take(PAGE) {
        let blocker = &session.blocker;
        let key = blocker.session.as_deref().unwrap_or_default();
        let waiting = store.waiting(&blocker.endpoint, key, FIRST_WAITING).await?;
        cards.push(html! {
            section.card id={ "s" (blocker.sequence) } {
                header {
                    h2 { (messages::tick_box(blocker)) span.mono { (line(key, 80)) } span.dim { " at " (line(&blocker.endpoint, 40)) } }
                    span.dim { (counted(session.waiting, "message")) " waiting" }
                }
                div.row id={ "b" (blocker.sequence) } {
                    span.lead { (badge(blocker.status)) }
                    div.grow {
                        (messages::link(blocker))
                        span.dim { " · " (counted(blocker.attempts.into(), "attempt")) " · " (ago(blocker.updated_at)) }
                        (messages::reason(blocker))
                    }
                    div.tools { (messages::buttons(&visit, blocker)) }
                }
                (queue(blocker, &waiting))
            }
        });
    }
    let content = html! {
        (heading(
            html! { "Blocked sessions" },
            html! { "Later messages of a key wait behind its failure. Resubmit or skip it, and they run in order." },
            endpoint_picker(&visit, endpoints.iter().map(|each| &*each.endpoint)),
        ))
        @for card in &cards { (card) }
        @if cards.is_empty() {
            section.card { (empty("No blocked sessions", html! { "When a message with a session key fails for good, its session shows here." })) }
        } @else { (messages::selection_bar(&visit)) }
        (pager(&params, "/sessions", "after", next))
    };
    Ok(Page::live(Section::Sessions, "Blocked sessions", content))
}
