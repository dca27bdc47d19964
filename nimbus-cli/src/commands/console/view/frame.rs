//! What is around every page.

use maud::{DOCTYPE, Markup, html};

use super::{
    page::{Page, Section},
    parts::credentials,
    report,
    services::pauses,
    text::{compact, line, number, plain},
};
use crate::commands::console::{state::Visit, totals::Totals};
use crate::commands::resolver::service::Service;

/// Each with its path, its name and the outline of its icon.
const SECTIONS: [(Section, &str, &str, &str); 7] = [
    (
        Section::Overview,
        "/",
        "Overview",
        "M2 2h5v6H2zM10 2h4v3h-4zM10 8h4v6h-4zM2 11h5v3H2z",
    ),
    (
        Section::Failures,
        "/failures",
        "Failures",
        "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.4v.1",
    ),
    (
        Section::Sessions,
        "/sessions",
        "Blocked sessions",
        "M3.5 7h9v7h-9zM5.5 7V4.5a2.5 2.5 0 015 0V7",
    ),
    (
        Section::Messages,
        "/messages",
        "Messages",
        "M1.5 3.5h13v9h-13zM1.5 4L8 9l6.5-5",
    ),
    (
        Section::Waiting,
        "/waiting",
        "Waiting",
        "M8 2a6 6 0 100 12A6 6 0 008 2zM8 4.8V8l2.2 1.4",
    ),
    (
        Section::Services,
        "/services",
        "Services",
        "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75h.1M4.5 11.25h.1",
    ),
    (
        Section::Catalog,
        "/catalog",
        "Catalog",
        "M1.5 6h4v4h-4zM10.5 2h4v4h-4zM10.5 10h4v4h-4zM5.5 8H8M10.5 4H8v8h2.5",
    ),
];

pub(crate) fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (plain(title, 80)) " · Nimbus" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/console.css";
                script src="/console.js" defer {}
            }
            body { (body) }
        }
    }
}

pub(crate) fn brand() -> Markup {
    html! { a.brand href="/" { img src="/icon.svg" alt="" width="26" height="26"; "Nimbus" } }
}

/// Without `services`, the store is down.
pub(crate) fn around(visit: &Visit, page: &Page, services: Option<&[Service]>) -> Markup {
    let store = visit.console.store.as_ref();
    let progress = visit.console.receipts.named(&visit.operator, &visit.params);
    let body = html! {
        aside {
            (brand())
            (navigation(page.section, Totals(services.unwrap_or_default()), store.is_some()))
            footer {
                @if let Some(store) = store { p.store { span { "Store" } (line(store.location(), 120)) } }
                @if visit.console.access.is_locked() {
                    form method="post" action="/sign-out" {
                        (credentials(visit, "/"))
                        @if let Some(name) = &visit.operator.name { (line(name, 60)) }
                        button { "Sign out" }
                    }
                }
            }
        }
        div.column {
            div.bar {
                p.notice.bad id="trouble" role="alert" hidden[services.is_some()] {
                    @if services.is_none() { "The store does not answer." }
                }
                form action="/find" role="search" {
                    input type="search" name="q" required aria-label="Find" placeholder="Find an id, session key, contract or error";
                }
                @if page.live { button id="pulse" hidden title="Pause or resume refreshing" {} }
            }
            main id="page" data-live[page.live] data-failed[page.status.is_server_error()] {
                @if let Some(progress) = &progress { (report::notice(progress)) }
                (pauses(services.unwrap_or_default()))
                (page.content)
            }
        }
    };
    document(&page.title, body)
}

fn navigation(current: Option<Section>, totals: Totals<'_>, has_store: bool) -> Markup {
    let sections = (SECTIONS.into_iter()).filter(|each| has_store || each.0 == Section::Catalog);
    html! {
        nav id="sections" aria-label="Sections" {
            @for (section, path, name, icon) in sections {
                @let count = match section {
                    Section::Failures => totals.failures(),
                    Section::Sessions => totals.blocked_sessions(),
                    Section::Services => totals.unattended(),
                    _ => 0,
                };
                a href=(path) aria-current=[(current == Some(section)).then_some("page")] {
                    svg viewBox="0 0 16 16" aria-hidden="true" { path d=(icon) {} }
                    span { (name) }
                    @if count > 0 { span.count title=(number(count)) { (compact(count)) } }
                }
            }
        }
    }
}
