//! Lists of messages, and the buttons that act on them.

use maud::{Markup, html};
use nimbus_core::store::{ActionKind, Summary};

use super::{
    parts::{badge, credentials, shared},
    text::{line, plain, type_name},
    time::moment,
};
use crate::commands::console::{
    actions::{RESUBMIT, SKIP, Verb, pick},
    page::Visit,
    params::Params,
};

pub(crate) fn url(message: &Summary) -> String {
    format!("/messages/{}", message.sequence)
}

/// Its type's name, as a link to it.
pub(crate) fn link(message: &Summary) -> Markup {
    html! {
        a.name href=(url(message)) title=(plain(&message.message_type, 200)) {
            (line(&type_name(&message.message_type), 60))
        }
    }
}

pub(crate) fn reason(message: &Summary) -> Markup {
    html! { @if let Some(reason) = &message.reason { div.reason { (line(reason, 240)) } } }
}

/// With `selectable`, rows have boxes that belong to the page's [`selection_bar`].
pub(crate) fn table(messages: &[Summary], selectable: bool) -> Markup {
    html! {
        div.scroll { table.messages {
            thead { tr {
                @if selectable { th.tick { input type="checkbox" data-all aria-label="Select all"; } }
                th { "Message" } th { "Status" } th { "Endpoint" } th { "Session" }
                th.number { "Attempts" } th { "Received (UTC)" }
            } }
            tbody {
                @for message in messages {
                    tr id={ "m" (message.sequence) } {
                        @if selectable { td.tick { (tick_box(message)) } }
                        td.wide { (link(message)) (reason(message)) }
                        td { (badge(message.status)) }
                        td { (shared("endpoint", &message.endpoint, 40)) }
                        td.mono {
                            @if let Some(key) = &message.session { (shared("session", key, 36)) }
                            @if message.blocks_session { " " span.tag.bad { "blocks" } }
                        }
                        td.number { (message.attempts) }
                        td.dim { (moment(message.received_at)) }
                    }
                }
            }
        } }
    }
}

pub(crate) fn tick_box(message: &Summary) -> Markup {
    html! {
        @if message.status.allows(ActionKind::Skip) {
            input type="checkbox" form="selection" name="pick" value=(pick(message)) aria-label="Select";
        }
    }
}

pub(crate) fn selection_bar(visit: &Visit) -> Markup {
    html! {
        form id="selection" action="/confirm" {
            input type="hidden" name="back" value=(visit.here);
            output data-keep {}
            @for verb in [RESUBMIT, SKIP] {
                button name="action" value=(verb.kind) { (verb.label) " selected…" }
            }
        }
    }
}

/// Resubmit acts at once. Skip cannot be undone, so it asks first.
pub(crate) fn buttons(visit: &Visit, message: &Summary) -> Markup {
    html! {
        @if message.status.allows(SKIP.kind) {
            a.button href=(confirm_url(visit, SKIP, &Params::of("pick", pick(message)))) { "Skip…" }
        }
        @if message.status.allows(RESUBMIT.kind) {
            form method="post" action="/act" {
                (credentials(visit, &visit.here))
                input type="hidden" name="pick" value=(pick(message));
                button.primary name="action" value=(RESUBMIT.kind) { "Resubmit" }
            }
        }
    }
}

/// Buttons for everything that a search finds, on any page.
pub(crate) fn bulk_buttons(visit: &Visit, search: &Params) -> Markup {
    let search = search.with("all", "yes");
    html! {
        a.button href=(confirm_url(visit, SKIP, &search)) { "Skip all…" }
        a.button.accent href=(confirm_url(visit, RESUBMIT, &search)) { "Resubmit all…" }
    }
}

fn confirm_url(visit: &Visit, verb: Verb, target: &Params) -> String {
    let params = target.with("action", verb.kind).with("back", &visit.here);
    params.url("/confirm")
}
