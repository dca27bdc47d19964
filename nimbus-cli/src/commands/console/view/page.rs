//! What a handler answers with.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};

use super::{parts::empty, text::line};
use crate::commands::console::problem::Problem;

/// An entry of the navigation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    Overview,
    Failures,
    Sessions,
    Messages,
    Waiting,
    Services,
    Catalog,
}

/// The content of a page. The server puts the frame around it.
#[derive(Clone)]
pub(crate) struct Page {
    pub section: Option<Section>,
    pub title: String,
    pub content: Markup,
    pub status: StatusCode,
    /// Whether the browser keeps it up to date.
    pub live: bool,
}

impl Page {
    pub(crate) fn live(section: Section, title: impl Into<String>, content: Markup) -> Self {
        Self {
            section: Some(section),
            live: true,
            ..Self::still(title, content)
        }
    }

    pub(crate) fn still(title: impl Into<String>, content: Markup) -> Self {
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
            Problem::Refused(why, again) => (
                StatusCode::CONFLICT,
                "Nothing was changed",
                html! { (line(&why, 1000)) " " a href=(again) { "Look again" } },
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
        };
        Self {
            status,
            live,
            ..Self::still(title, html! { section.card { (empty(title, advice)) } })
        }
    }
}
