//! Lists of messages, and the buttons that act on them.

use maud::{Markup, html};
use nimbus_core::store::{ActionKind, Status, Summary};
use nimbus_resolver::operator::FailureGroup;

use super::{
    parts::{ask, badge, post, search_link, shared},
    text::{line, number, plain, type_name},
    time::{ago, moment},
};
use crate::commands::console::{
    params::Params,
    state::Visit,
    target::{RESUBMIT, SKIP, Verb, pick},
};
use crate::commands::resolver::view::CALLER_ANSWERED;

/// How many of the messages behind one blocker are listed.
pub(crate) const FIRST_WAITING: usize = 10;

pub(crate) fn url(message: &Summary) -> String {
    format!("/messages/{}", message.sequence)
}

/// `ChargePayment (A-1)`.
pub(crate) fn title(message: &Summary) -> String {
    let key = message.session.as_ref().unwrap_or(&message.message_id);
    format!(
        "{} ({})",
        plain(&type_name(&message.message_type), 60),
        plain(key, 36)
    )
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
    html! {
        @if message.caller_answered { " " span.tag.held title=(CALLER_ANSWERED) { "caller answered" } }
        @if let Some(reason) = &message.reason { div.reason { (line(reason, 240)) } }
    }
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

/// Resubmit acts at once, unless it may do a request's work twice. Skip cannot be undone, so it
/// asks first.
pub(crate) fn buttons(visit: &Visit, message: &Summary) -> Markup {
    html! {
        @if message.status.allows(SKIP.kind) {
            a.button href=(confirm_url(visit, SKIP, &Params::of("pick", pick(message)))) { "Skip…" }
        }
        @if message.status.allows(RESUBMIT.kind) && message.caller_answered {
            a.button.accent href=(confirm_url(visit, RESUBMIT, &Params::of("pick", pick(message)))) { "Resubmit…" }
        } @else if message.status.allows(RESUBMIT.kind) {
            @let request = Params::of("action", RESUBMIT.kind).with("pick", pick(message));
            (post(visit, &visit.here, &request, html! { button.primary { "Resubmit" } }))
        }
    }
}

pub(crate) fn handoff_buttons(visit: &Visit, message: &Summary) -> Markup {
    let picked = Params::of("pick", pick(message));
    html! { (ask(visit, "fail", &picked, "Fail…")) (ask(visit, "complete", &picked, "Complete…")) }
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

/// What waits behind a blocker, in the order in which it will run.
pub(crate) fn queue(blocker: &Summary, waiting: &[Summary]) -> Markup {
    html! {
        @for message in waiting {
            div.row.waiting id={ "w" (message.sequence) } {
                span.lead { (badge(message.status)) }
                div.grow { (link(message)) }
                span.dim { (moment(message.received_at)) }
            }
        }
        @if waiting.len() == FIRST_WAITING {
            @let all = Params::of("endpoint", &blocker.endpoint)
                .with("session", blocker.session.as_deref().unwrap_or_default())
                .with("status", Status::Deferred);
            p.more { "These run first. " (search_link(&all, html! { "All that wait" })) }
        }
    }
}

/// Failures with one error.
pub(crate) fn group(visit: &Visit, group: &FailureGroup) -> Markup {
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
                    a href=(url(latest)) { "latest: " (ago(latest.updated_at)) }
                }
            }
            div.tools { (bulk_buttons(visit, &members)) }
        }
    }
}
