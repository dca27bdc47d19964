//! Unresolved failures, grouped by error.

use axum::Extension;
use maud::html;

use crate::commands::console::{
    problem::Problem,
    state::Visiting,
    view::{
        messages,
        page::{Page, Section},
        parts::{empty, endpoint_picker, heading, hidden},
    },
};

const MOST: usize = 100;

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let store = visit.console.store()?;
    let endpoints = store.counts().await?;
    let groups = (store.failure_groups(visit.params.get("endpoint"), MOST + 1)).await?;
    let content = html! {
        (heading(
            html! { "Failures" },
            html! { "Unresolved messages, grouped by error. A " code { "*" } " stands for an id, a number or a quoted value." },
            endpoint_picker(&visit, endpoints.iter().map(|each| &*each.endpoint)),
        ))
        section.card id="groups" {
            @if !groups.is_empty() {
                header {
                    h2 { "By error, the most common first" }
                    form.picker action="/messages" autocomplete="off" data-keep {
                        (hidden(&visit.params.keeping(|name| name == "endpoint")))
                        input type="search" name="error" required aria-label="Words of the error" placeholder="Words of the error";
                        button { "Filter" }
                    }
                }
            }
            @for group in groups.iter().take(MOST) { (messages::group(&visit, group)) }
            @if groups.is_empty() {
                (empty("No failures", html! { "A message that fails for good stays here until someone resubmits or skips it." }))
            }
            @if groups.len() > MOST {
                p.more { "These are the " (MOST) " largest groups. Filter by the words that errors share to act on many groups at once." }
            }
        }
    };
    Ok(Page::live(Section::Failures, "Failures", content))
}
