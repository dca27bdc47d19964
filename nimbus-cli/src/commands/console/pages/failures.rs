//! Unresolved failures, grouped by error.

use axum::Extension;
use maud::{Markup, html};
use nimbus_resolver::operator::FailureGroup;

use crate::commands::console::{
    page::{Page, Problem, Section, Visit, Visiting},
    params::Params,
    view::{
        messages::{self, bulk_buttons},
        parts::{badge, empty, endpoint_picker, heading},
        text::{line, number, type_name},
        time::ago,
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
            @for group in groups.iter().take(MOST) { (row(&visit, group)) }
            @if groups.is_empty() {
                (empty("No failures", html! { "A message that fails for good stays here until someone resubmits or skips it." }))
            }
            @if groups.len() > MOST {
                p.more { "These are the " (MOST) " largest groups. " a href="/messages?status=Failed" { "Search" } " finds the rest." }
            }
        }
    };
    Ok(Page::live(Section::Failures, "Failures", content))
}

pub(super) fn row(visit: &Visit, group: &FailureGroup) -> Markup {
    let (latest, members) = (&group.latest, Params::of("group", &group.id));
    html! {
        div.row id={ "g" (group.id) } {
            a.lead.total href=(members.url("/messages")) { (number(group.count)) " ×" }
            div.grow {
                a.pattern href=(members.url("/messages")) {
                    @if group.pattern.is_empty() { "(no reason given)" } @else { (line(&group.pattern, 300)) }
                }
                div.dim {
                    (badge(latest.status)) " " (line(&type_name(&latest.message_type), 60))
                    " at " (line(&latest.endpoint, 40)) " · "
                    a href=(messages::url(latest)) { "latest: " (ago(latest.updated_at)) }
                }
            }
            div.tools { (bulk_buttons(visit, &members)) }
        }
    }
}
