//! How an endpoint stands, wherever it is named.

use maud::{Markup, html};
use nimbus_core::store::Status;

use super::{
    parts::post,
    text::{counted, line},
    time::ago,
};
use crate::commands::{
    console::{params::Params, state::Visit},
    resolver::service::{Service, State},
};

pub(crate) fn state(service: &Service) -> Markup {
    let tone = match service.state() {
        _ if service.is_unattended() => "bad",
        State::Running => "good",
        State::Stopped => "held",
        State::Unknown => "quiet",
    };
    html! {
        @if service.pause.is_some() { span.badge.held { "Paused" } " " }
        span.badge.(tone) {
            @if service.live() > 0 { (service.live()) " live" } @else { (service.state().as_str()) }
        }
    }
}

pub(crate) fn unattended(service: &Service) -> Markup {
    html! { (line(service.name(), 120)) " has " (counted(service.count(Status::Pending), "pending message")) " and no live replica." }
}

/// Pause or Resume. Each undoes the other, so neither asks first.
pub(crate) fn switch(visit: &Visit, service: &Service) -> Markup {
    let (action, label) = match service.pause {
        Some(_) => ("resume", "Resume"),
        None => ("pause", "Pause"),
    };
    let request = Params::of("action", action).with("endpoint", service.name());
    post(visit, &visit.here, &request, html! { button { (label) } })
}

/// On every page, since a pause explains why nothing runs and is easy to forget.
pub(super) fn pauses(services: &[Service]) -> Markup {
    let paused = Vec::from_iter(services.iter().filter_map(|service| service.pause.as_ref()));
    html! {
        @if !paused.is_empty() {
            div.notice.held id="paused" {
                @for pause in paused {
                    p { a href="/services" { (line(&pause.endpoint, 120)) " is paused" } ": by " (line(&pause.by, 100)) ", " (ago(pause.at)) "." }
                }
            }
        }
    }
}
