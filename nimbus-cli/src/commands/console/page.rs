//! What a handler is given, and what it answers with.

use std::sync::Arc;

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};
use nimbus_core::store::StoreError;

use super::{
    Console,
    access::Operator,
    params::Params,
    view::{parts::empty, text::line},
};

/// A request that was let in.
#[derive(Clone)]
pub(super) struct Visit {
    pub console: Arc<Console>,
    pub operator: Operator,
    /// The query of a GET, or the form of a POST.
    pub params: Params,
    /// This page's own URL, to come back to.
    pub here: String,
}

pub(super) type Visiting = Extension<Visit>;

/// An entry of the navigation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Overview,
    Failures,
    Sessions,
    Messages,
    Catalog,
}

/// The content of a page. The server puts the frame around it.
#[derive(Clone)]
pub(super) struct Page {
    pub section: Option<Section>,
    pub title: String,
    pub content: Markup,
    pub status: StatusCode,
    /// Whether the browser keeps it up to date.
    pub live: bool,
}

impl Page {
    pub(super) fn live(section: Section, title: impl Into<String>, content: Markup) -> Self {
        Self {
            section: Some(section),
            live: true,
            ..Self::still(title, content)
        }
    }

    pub(super) fn still(title: impl Into<String>, content: Markup) -> Self {
        Self {
            section: None,
            title: title.into(),
            content,
            status: StatusCode::OK,
            live: false,
        }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}

/// Why there is no page.
pub(super) enum Problem {
    BadRequest(String),
    Forged,
    NotFound(&'static str),
    /// The messages are no longer as the operator saw them. It holds the page to look at again.
    Stale(String),
    NoStore,
    StoreDown(String),
    /// The store failed in the middle of an action.
    Interrupted(String),
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::StoreDown(error.to_string())
    }
}

impl From<Problem> for Page {
    fn from(problem: Problem) -> Self {
        let live = matches!(problem, Problem::StoreDown(_));
        let (status, title, advice) = match problem {
            Problem::BadRequest(why) => (
                StatusCode::BAD_REQUEST,
                "This request cannot be read",
                html! { (line(&why, 500)) },
            ),
            Problem::Forged => (
                StatusCode::FORBIDDEN,
                "Nothing was changed",
                html! { "The form did not come from this console, or the console has restarted. Go back, reload the page and try again." },
            ),
            Problem::NotFound(why) => (StatusCode::NOT_FOUND, "Not found", html! { (why) }),
            Problem::Stale(again) => (
                StatusCode::CONFLICT,
                "Nothing was changed",
                html! { "The messages have changed since you looked: this was done already, or someone else was first. " a href=(again) { "Look again" } },
            ),
            Problem::NoStore => (
                StatusCode::NOT_FOUND,
                "This console has no store",
                html! { "It shows only " a href="/catalog" { "the catalog" } ". Start it with " code { "--store URL" } " to see messages." },
            ),
            Problem::StoreDown(why) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "The store does not answer",
                html! { "This page comes back by itself when the store does." code.cause { (line(&why, 500)) } },
            ),
            Problem::Interrupted(why) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "The store failed during the action",
                html! { "Some messages may have been changed. When the store is back, do the same again for those that are left." code.cause { (line(&why, 500)) } },
            ),
        };
        Self {
            status,
            live,
            ..Self::still(title, html! { section.card { (empty(title, advice)) } })
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        Page::from(self).into_response()
    }
}
