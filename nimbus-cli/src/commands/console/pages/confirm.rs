//! The question before a skip or a bulk action: how many, and which.

use axum::Extension;
use maud::{Markup, html};
use nimbus_core::store::{ActionKind, Status, Summary};
use nimbus_resolver::SqlStore;

use crate::commands::console::{
    actions::{Verb, pick, picked},
    filter::Filter,
    page::{Page, Problem, Visiting},
    params::Params,
    view::{
        messages,
        parts::{credentials, empty, heading},
        text::{counted, line, number},
    },
};

/// How many of a search's messages are shown.
const SAMPLE: usize = 10;

/// What an action would touch.
struct Plan {
    count: u64,
    shown: Vec<Summary>,
    note: Markup,
    /// The hidden fields that name these messages as they are now.
    fields: Vec<(&'static str, String)>,
}

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let (store, params) = (visit.console.store()?, &visit.params);
    let verb = Verb::of(params)?;
    // Without `all`, ticking no box would mean every message.
    let plan = match params.get("all") {
        Some(_) => by_search(store, params, verb.kind).await?,
        None => by_hand(store, params, verb.kind).await?,
    };
    if plan.count == 0 {
        let title = format!("Nothing to {}", verb.kind);
        let advice = html! {
            "No message is selected that allows it now. A failure can be resubmitted or skipped; a deferred message can only be skipped. "
            a href=(params.back()) { "Go back" }
        };
        return Ok(Page::still(
            &title,
            html! { section.card { (empty(&title, advice)) } },
        ));
    }
    let action = format!("{} {}", verb.label, counted(plan.count, "message"));
    let skips = verb.kind == ActionKind::Skip;
    let effect = if skips {
        "A skipped message never runs, and this cannot be undone. What waits behind it runs in order."
    } else {
        "Each runs again, with the handlers that have not succeeded. What waits behind it follows in order."
    };
    let buttons = html! {
        a.button href=(params.back()) { "Cancel" }
        form method="post" action="/act" {
            (credentials(&visit, params.back()))
            @for (name, value) in &plan.fields { input type="hidden" name=(name) value=(value); }
            button.primary.danger[skips] name="action" value=(verb.kind) { (action) }
        }
    };
    let content = html! {
        (heading(html! { (action) "?" }, html! { (effect) }, buttons))
        section.card { (messages::table(&plan.shown, false)) (plan.note) }
    };
    Ok(Page::still(action, content))
}

async fn by_hand(store: &SqlStore, params: &Params, kind: ActionKind) -> Result<Plan, Problem> {
    let picked = picked(store, params, kind).await?;
    let shown = Vec::from_iter(picked.into_iter().map(|(message, _)| message));
    let left = (params.all("pick").count() - shown.len()) as u64;
    Ok(Plan {
        count: shown.len() as u64,
        fields: shown.iter().map(|each| ("pick", pick(each))).collect(),
        note: html! {
            @if left > 0 { p.more { "Left out: " (counted(left, "selected message")) " whose status has changed or does not allow it." } }
        },
        shown,
    })
}

async fn by_search(store: &SqlStore, params: &Params, kind: ActionKind) -> Result<Plan, Problem> {
    let filter = Filter::parse(params)?;
    let selection = store.select(&filter.query, filter.group(), kind).await?;
    let mut shown = Vec::new();
    let wanted = |status: &&Status| filter.query.status.is_none_or(|only| only == **status);
    for &status in Status::ALL
        .iter()
        .filter(wanted)
        .filter(|each| each.allows(kind))
    {
        let mut query = filter.query.clone();
        (query.status, query.before) = (Some(status), Some(selection.before()));
        query.limit = Some(SAMPLE);
        shown.extend(store.find_in(&query, filter.group()).await?);
    }
    shown.sort_by_key(|message| std::cmp::Reverse(message.sequence));
    shown.truncate(SAMPLE);
    let search = filter.pinned().with("before", selection.before());
    Ok(Plan {
        count: selection.count(),
        note: html! {
            p.more {
                @if selection.count() > SAMPLE as u64 { "These are the newest " (SAMPLE) ". " }
                "In all: "
                @for (index, (endpoint, count)) in selection.by_endpoint().enumerate() {
                    @if index > 0 { ", " } (number(count)) " at " (line(endpoint, 60))
                }
                ". Messages that arrive from now on are left alone."
            }
        },
        fields: vec![
            ("search", search.url("")),
            ("seen", selection.fingerprint()),
        ],
        shown,
    })
}
