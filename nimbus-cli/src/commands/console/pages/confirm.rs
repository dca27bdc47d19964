//! The question before a skip or a bulk action: how many, with which errors, and what follows.

use axum::Extension;
use maud::{Markup, html};
use nimbus_core::store::{ActionKind, Status};
use nimbus_resolver::operator::{ErrorKind, Selection};

use crate::commands::console::{
    params::Params,
    problem::Problem,
    state::Visiting,
    target::{FAILURES, ONLY, Target, Verb},
    view::{
        messages,
        page::Page,
        parts::{badge, empty, heading, post},
        text::{counted, line, number},
    },
};
use crate::commands::resolver::view::{CALLER_ANSWERED, requests_left_out};

/// How many of the messages are shown.
const SAMPLE: usize = 10;
const MOST_ERRORS: usize = 200;

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let (store, back) = (visit.console.store()?, visit.params.back());
    let verb = Verb::of(&visit.params)?;
    let target = Target::find(store, &visit.params, verb.kind).await?;
    let selection = &target.selection;
    let requests = html! { @if let Some(why) = requests_left_out(selection) { p.notice.held id="requests" { (why) } } };
    if selection.count() == 0 {
        let title = format!("Nothing to {}", verb.kind);
        let advice = html! {
            "No message is selected that allows it now. A failure can be resubmitted or skipped; a deferred message can only be skipped. "
            a href=(back) { "Go back" }
        };
        let content = html! { (requests) section.card { (empty(&title, advice)) } };
        return Ok(Page::still(&title, content));
    }
    let mut newest = selection.sequences();
    newest.truncate(SAMPLE);
    let mut shown = store.numbered(&newest).await?;
    shown.reverse();

    let action = format!("{} {}", verb.label, counted(selection.count(), "message"));
    let request = target.params.with("action", verb.kind);
    let narrowed = |only: &str| request.and(ONLY, only).with("back", back).url("/confirm");
    let form = request.with("seen", selection.fingerprint());
    let buttons = html! {
        a.button href=(back) { "Cancel" }
        (post(&visit, back, &form, html! { button.primary.danger[verb.kind == ActionKind::Skip] { (action) } }))
    };
    let (waiting, failures) = (
        selection.deferred(),
        selection.count() - selection.deferred(),
    );
    let content = html! {
        (heading(html! { (action) "?" }, html! { (effect(verb, selection)) }, buttons))
        @if waiting > 0 && failures > 0 {
            div.notice.held id="waiting" { p {
                "This also gives up " (counted(waiting, "deferred message")) ", waiting behind a failure. To let what waits run, "
                a href=(narrowed(FAILURES)) { "skip only the " (counted(failures, "failure")) } "."
            } }
        }
        (requests)
        @if verb.kind == ActionKind::Resubmit && matches!(&shown[..], [only] if only.caller_answered) {
            p.notice.held id="caller" { (CALLER_ANSWERED) }
        }
        (errors(verb, &selection.errors(), narrowed))
        section.card id="sample" {
            (messages::table(&shown, false))
            (note(&target))
        }
    };
    Ok(Page::still(action, content))
}

fn effect(verb: Verb, selection: &Selection) -> &'static str {
    match (verb.kind, selection.deferred()) {
        (ActionKind::Skip, 0) => {
            "A skipped message never runs, and this cannot be undone. What waits behind it runs in order."
        }
        (ActionKind::Skip, all) if all == selection.count() => {
            "A skipped message never runs, and this cannot be undone. Its session stays blocked."
        }
        (ActionKind::Skip, _) => "A skipped message never runs, and this cannot be undone.",
        _ => {
            "Each runs again, with the handlers that have not succeeded. What waits behind it follows in order."
        }
    }
}

fn errors(verb: Verb, kinds: &[ErrorKind], narrowed: impl Fn(&str) -> String) -> Markup {
    let (listed, rest) = kinds.split_at(kinds.len().min(MOST_ERRORS));
    html! {
        @if !rest.is_empty() {
            p.notice.bad {
                "Not listed below: " (counted(rest.iter().map(|kind| kind.count).sum(), "message"))
                " with other errors. Narrow the search to see them."
            }
        }
        section.card id="errors" {
            header { h2 {
                @if kinds.len() == 1 { "One error and status" }
                @else { (number(kinds.len() as u64)) " different errors or statuses" }
            } }
            @for kind in listed {
                div.row {
                    span.lead.total { (number(kind.count)) " ×" }
                    div.grow {
                        (badge(kind.status)) " "
                        @if !kind.error.is_empty() { span.name { (line(&kind.error, 1000)) } }
                        @else if kind.status == Status::Deferred { "waits behind a failure, and has not run" }
                        @else { "(no reason given)" }
                    }
                    @if kinds.len() > 1 {
                        div.tools { a.button href=(narrowed(&kind.id)) { (verb.label) " only these…" } }
                    }
                }
            }
        }
    }
}

fn note(target: &Target) -> Markup {
    let is_search = |params: &Params| params.get("all").is_some();
    html! {
        p.more {
            @if target.selection.count() > SAMPLE as u64 { "These are the newest " (SAMPLE) ". " }
            "In all: "
            @for (index, (endpoint, count)) in target.selection.by_endpoint().enumerate() {
                @if index > 0 { ", " } (number(count)) " at " (line(endpoint, 60))
            }
            ". "
            @if is_search(&target.params) { "Messages that arrive from now on are left alone." }
            @if target.left_out > 0 {
                "Left out: " (counted(target.left_out, "selected message")) " whose status has changed or does not allow it."
            }
        }
    }
}
