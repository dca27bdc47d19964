//! Finding messages.

use axum::{Extension, http::StatusCode};
use maud::{Markup, html};
use nimbus_core::store::{ActionKind, Status};
use nimbus_resolver::SqlStore;

use crate::commands::console::{
    filter::Filter,
    params::Params,
    problem::Problem,
    state::{Visit, Visiting},
    view::{
        messages,
        page::{Page, Section},
        parts::{choice, contract_url, empty, heading, label, pager},
        text::{line, plain, type_name},
    },
};

const PAGE: usize = 50;

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let store = visit.console.store()?;
    let filter = Filter::read(store, &visit.params).await;
    let urn = (filter.as_ref().ok()).and_then(|filter| filter.query.message_type.clone());
    let (status, results) = match filter {
        Ok(filter) => (StatusCode::OK, results(&visit, filter).await?),
        // The form stays, with what was typed.
        Err(Problem::BadRequest(why)) => (
            StatusCode::BAD_REQUEST,
            html! { p.notice.bad { (line(&why, 500)) } },
        ),
        Err(problem) => return Err(problem),
    };
    let contract = html! { @if let Some(url) = urn.as_deref().and_then(contract_url) { a.button href=(url) { "Its contract" } } };
    let content = html! {
        (heading(html! { "Messages" }, html! { "Each message at each endpoint that received it, the newest first." }, contract))
        (form(store, &visit.params, urn.as_deref()).await?)
        (results)
    };
    Ok(Page {
        status,
        live: status.is_success(),
        ..Page::live(Section::Messages, "Messages", content)
    })
}

async fn results(visit: &Visit, mut filter: Filter) -> Result<Markup, Problem> {
    filter.query.limit = Some(PAGE + 1);
    let store = visit.console.store()?;
    let mut found = store.find_in(&filter.query, Some(&filter.errors)).await?;
    let next = (found.len() > PAGE).then(|| found[PAGE - 1].sequence);
    found.truncate(PAGE);
    let actionable = (found.iter()).any(|message| message.status.allows(ActionKind::Skip));
    let paged = match filter.query.before {
        Some(before) => filter.params.with("before", before),
        None => filter.params.clone(),
    };
    Ok(html! {
        section.card id="results" {
            @if !found.is_empty() {
                header {
                    h2 { "Results" }
                    div.tools { @if actionable { (messages::bulk_buttons(visit, &filter.params)) } }
                }
                (messages::table(&found, actionable))
            } @else if paged.pairs().next().is_none() {
                (empty("No messages yet", html! { "They appear here as services receive them." }))
            } @else {
                (empty("No message matches", html! { "Each filter but the error must match a whole value. Completed messages are dropped after the store's retention." }))
            }
        }
        @if actionable { (messages::selection_bar(visit)) }
        (pager(&paged, "/messages", "before", next))
    })
}

async fn form(store: &SqlStore, params: &Params, urn: Option<&str>) -> Result<Markup, Problem> {
    let (endpoints, urns) = (store.counts().await?, store.message_types().await?);
    let endpoints = (endpoints.iter()).map(|each| (&*each.endpoint, each.endpoint.clone()));
    let statuses = (Status::ALL.iter()).map(|&status| (status.as_str(), label(status).to_owned()));
    let mut types = Vec::from_iter(urns.iter().map(|urn| (type_name(urn), &**urn)));
    types.sort();
    // Namesakes from different namespaces show their URNs.
    let types = types.chunk_by(|a, b| a.0 == b.0).flat_map(|namesakes| {
        let label = move |name: &str, urn| if namesakes.len() == 1 { name } else { urn }.to_owned();
        namesakes
            .iter()
            .map(move |(name, urn)| (*urn, label(name, *urn)))
    });
    let field = |title: &str, name: &str, hint: &str| {
        let value = params.get(name).map(|value| plain(value, usize::MAX));
        html! { label { (title) input name=(name) value=[value] placeholder=(hint) spellcheck="false"; } }
    };
    Ok(html! {
        form.card.filters id="filters" action="/messages" autocomplete="off" data-keep {
            label { "Endpoint" (choice("endpoint", "Any", endpoints, params.get("endpoint"))) }
            label { "Type" (choice("type", "Any", types, urn.or(params.get("type")))) }
            label { "Status" (choice("status", "Any", statuses, params.get("status"))) }
            (field("Error contains", "error", "card * declined"))
            (field("Session key", "session", ""))
            (field("Conversation", "conversation", ""))
            (field("Message id", "id", ""))
            (field("Since", "since", "2h, or 2026-03-01"))
            (field("Until", "until", "2026-03-01T12:00"))
            div.tools {
                @if let Some(group) = params.get("group") {
                    label.inline { input type="checkbox" name="group" value=(plain(group, 100)) checked; "One group only" }
                }
                a.button href="/messages" { "Clear" }
                button.primary { "Search" }
            }
        }
    })
}
