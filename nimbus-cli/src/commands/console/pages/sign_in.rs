//! Signing in and out. The token travels only in the body of a POST.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Redirect, Response},
};
use maud::html;

use crate::commands::console::{
    params::Params,
    state::{Console, Visiting},
    view::{
        frame::{brand, document},
        text::plain,
    },
};

pub(crate) fn form(back: &str, name: &str, complaint: Option<&str>) -> Response {
    let body = html! {
        form.card.sign-in method="post" action="/sign-in" {
            (brand())
            h1 { "Sign in to the console" }
            @if let Some(complaint) = complaint { p.notice.bad role="alert" { (complaint) } }
            input type="hidden" name="back" value=(back);
            label { "Your name, for the history of what you do" input name="name" value=(plain(name, 60)) maxlength="60" autocomplete="username" autofocus[name.is_empty()]; }
            label { "Token" input type="password" name="token" required autocomplete="current-password" autofocus[!name.is_empty()]; }
            button.primary { "Sign in" }
        }
    };
    let page = Html(document("Sign in", body).into_string());
    (StatusCode::UNAUTHORIZED, page).into_response()
}

pub(crate) async fn enter(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    if !console.access.is_locked() {
        return Redirect::to("/").into_response();
    }
    let fields = Params::read(body).await.unwrap_or_default();
    let field = |name| fields.get(name).unwrap_or_default();
    match console
        .access
        .sign_in(&headers, field("token"), field("name"))
    {
        Ok(Some(cookie)) => {
            ([(header::SET_COOKIE, cookie)], Redirect::to(fields.back())).into_response()
        }
        Ok(None) => form(fields.back(), field("name"), Some("That is not the token.")),
        Err(error) => form(fields.back(), field("name"), Some(&error.to_string())),
    }
}

pub(crate) async fn leave(Extension(visit): Visiting, headers: HeaderMap) -> Redirect {
    visit.console.access.sign_out(&headers);
    Redirect::to("/")
}
