//! Small pieces that several pages share.

use maud::{Markup, html};
use nimbus_core::store::Status;

use super::text::{hides, line, plain};
use crate::commands::console::{params::Params, state::Visit};

/// Servers and proxies refuse long URLs, so a longer value is shown without a link.
const LONGEST_IN_URL: usize = 1024;

pub(crate) fn heading(title: Markup, about: Markup, tools: Markup) -> Markup {
    html! {
        header.heading id="heading" {
            div { h1 { (title) } p { (about) } }
            div.tools { (tools) }
        }
    }
}

pub(crate) fn empty(title: &str, advice: Markup) -> Markup {
    html! { div.empty { h2 { (title) } p { (advice) } } }
}

pub(crate) fn label(status: Status) -> &'static str {
    match status {
        Status::DeadLettered => "Dead-lettered",
        _ => status.as_str(),
    }
}

/// The class that gives a status its colour.
pub(crate) fn tone(status: Status) -> &'static str {
    match status {
        Status::Completed => "good",
        Status::Pending => "busy",
        Status::Deferred => "held",
        _ if status.is_failure() => "bad",
        _ => "quiet",
    }
}

pub(crate) fn badge(status: Status) -> Markup {
    html! { span.badge.(tone(status)) { (label(status)) } }
}

/// A link to the messages that match, where a URL can say so.
pub(crate) fn search_link(search: &Params, content: Markup) -> Markup {
    let fits = |(_, value): (_, &str)| (1..=LONGEST_IN_URL).contains(&value.len());
    html! {
        @if search.pairs().all(fits) { a href=(search.url("/messages")) { (content) } }
        @else { (content) }
    }
}

/// A value, linked to the messages that share it.
pub(crate) fn shared(name: &str, value: &str, most: usize) -> Markup {
    search_link(&Params::of(name, value), line(value, most))
}

pub(crate) fn contract_url(urn: &str) -> Option<String> {
    let fits = (1..=LONGEST_IN_URL).contains(&urn.len());
    fits.then(|| Params::of("urn", urn).url("/catalog/contract"))
}

/// A drop-down of values with their labels. The chosen one is listed even if it is not offered.
pub(crate) fn choice<'a>(
    name: &str,
    any: &str,
    offered: impl IntoIterator<Item = (&'a str, String)>,
    chosen: Option<&'a str>,
) -> Markup {
    // A form does not carry control characters faithfully.
    let usable = |(value, _): &(&str, _)| !value.is_empty() && !value.contains(hides);
    let mut options = Vec::from_iter(offered.into_iter().filter(usable));
    if let Some(chosen) = chosen.filter(|chosen| options.iter().all(|(value, _)| value != chosen)) {
        options.push((chosen, chosen.to_owned()));
    }
    html! {
        select name=(name) aria-label=(name) {
            option value="" { (any) }
            @for (value, label) in options {
                option value=(plain(value, usize::MAX)) selected[chosen == Some(value)] { (plain(&label, 80)) }
            }
        }
    }
}

/// Narrows this page to one endpoint.
pub(crate) fn endpoint_picker<'a>(
    visit: &'a Visit,
    names: impl IntoIterator<Item = &'a str>,
) -> Markup {
    let offered = names.into_iter().map(|name| (name, name.to_owned()));
    html! {
        form.picker autocomplete="off" data-keep {
            (choice("endpoint", "All endpoints", offered, visit.params.get("endpoint")))
            button { "Show" }
        }
    }
}

/// The fields that every POST carries.
pub(crate) fn credentials(visit: &Visit, back: &str) -> Markup {
    html! {
        input type="hidden" name="key" value=(visit.operator.form_key.reveal());
        input type="hidden" name="back" value=(back);
    }
}

pub(crate) fn hidden(fields: &Params) -> Markup {
    html! { @for (name, value) in fields.pairs() { input type="hidden" name=(name) value=(plain(value, usize::MAX)); } }
}

/// The form of an action, around its controls.
pub(crate) fn post(visit: &Visit, back: &str, request: &Params, controls: Markup) -> Markup {
    html! {
        form method="post" action="/act" autocomplete="off" {
            (credentials(visit, back))
            // Encoded, since a form does not carry every character of a stored name faithfully.
            input type="hidden" name="request" value=(request.and("serial", visit.serial).encoded());
            (controls)
        }
    }
}

/// A button that leads to the question before an operation.
pub(crate) fn ask(visit: &Visit, action: &str, subject: &Params, label: &str) -> Markup {
    let params = subject.with("action", action).with("back", &visit.here);
    html! { a.button href=(params.url("/ask")) { (label) } }
}

/// Links to the first and the next page, where `cursor` is the parameter that says where one starts.
pub(crate) fn pager(params: &Params, path: &str, cursor: &str, next: Option<u64>) -> Markup {
    html! {
        nav.pager id="pager" aria-label="Pages" {
            @if params.get(cursor).is_some() {
                a.button href=(params.without(cursor).url(path)) { "First page" }
            }
            @if let Some(next) = next {
                a.button rel="next" href=(params.with(cursor, next).url(path)) { "Next page" }
            }
        }
    }
}
