//! The routes, and the checks that every request passes on its way to them.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use tokio::time::timeout;

use super::{
    access::is_cross_origin,
    actions, monitoring,
    pages::{self, sign_in},
    params::Params,
    problem::Problem,
    receipts::DONE,
    state::{Console, Visit, Visiting},
    view::{frame, page::Page},
};
use crate::commands::resolver::service::Service;

/// A store that hangs is as down as one that refuses.
const PATIENCE: Duration = Duration::from_secs(20);
/// How long a page that is ready waits for the numbers in its navigation.
const FRAME_PATIENCE: Duration = Duration::from_secs(5);

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer` a browser would send our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) fn routes(console: Arc<Console>) -> Router {
    let asset = |kind: &'static str, text: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind)], text))
    };
    let style = concat!(
        include_str!("assets/frame.css"),
        include_str!("assets/parts.css"),
        include_str!("assets/pages.css"),
    );
    let (script, icon) = (
        include_str!("assets/console.js"),
        include_str!("assets/icon.svg"),
    );
    Router::new()
        .route("/", get(pages::overview::show))
        .route("/failures", get(pages::failures::show))
        .route("/sessions", get(pages::sessions::show))
        .route("/find", get(pages::find::show))
        .route("/messages", get(pages::search::show))
        .route("/messages/{number}", get(pages::message::show))
        .route("/messages/{number}/bytes", get(pages::message::bytes))
        .route("/messages/{number}/edit", get(pages::edit::show))
        .route("/waiting", get(pages::waiting::show))
        .route("/services", get(pages::services::show))
        .route("/ask", get(pages::ask::show))
        .route("/catalog", get(pages::catalog::show))
        .route("/catalog/contract", get(pages::contract::show))
        .route("/confirm", get(pages::confirm::show))
        .route("/act", post(act))
        .route("/sign-out", post(sign_in::leave))
        .fallback(async || Problem::NotFound("The console has no such page."))
        .layer(from_fn_with_state(console.clone(), admit))
        // Only these are open to someone who has not signed in.
        .route("/sign-in", get(Redirect::to("/")).post(sign_in::enter))
        .route("/health", get(monitoring::health))
        .route("/metrics", get(monitoring::metrics))
        .route("/console.css", asset("text/css; charset=utf-8", style))
        .route(
            "/console.js",
            asset("text/javascript; charset=utf-8", script),
        )
        .route("/icon.svg", asset("image/svg+xml", icon))
        .layer(from_fn_with_state(console.clone(), screen))
        .with_state(console)
}

/// An edit that cannot be resubmitted goes back to its form, so that the typing is not lost.
async fn act(visit: Visiting) -> Response {
    if visit.params.get("action") == Some("edit")
        && let Some(form) = pages::edit::objections(&visit).await
    {
        return form.into_response();
    }
    actions::act(visit).await.into_response()
}

/// Refuses what another site makes a browser ask, and tells the browser what a page may do.
async fn screen(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let mut response = if !console.access.hosts.allow(request.headers()) {
        let why = "The console does not answer to this host name. To allow it, start nb console with --allow-host NAME.\n";
        (StatusCode::MISDIRECTED_REQUEST, why).into_response()
    } else if !reads(request.method()) && is_cross_origin(request.headers()) {
        let why = "Nothing was changed: the request came from another site.\n";
        (StatusCode::FORBIDDEN, why).into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Lets operators through, and frames the page that they get.
async fn admit(State(console): State<Arc<Console>>, mut request: Request, next: Next) -> Response {
    let reading = reads(request.method());
    let (params, here) = if reading {
        let query = Params::parse(request.uri().query().unwrap_or_default().as_bytes());
        let here = query.without(DONE).url(request.uri().path());
        (Ok(query), here)
    } else {
        let form = Params::read(std::mem::take(request.body_mut())).await;
        let back = form.as_ref().map_or("/", Params::back).to_owned();
        (form, back)
    };
    let Some(operator) = console.access.operator(request.headers()) else {
        let acts = !reading && request.uri().path() != "/sign-out";
        let dropped = "You were signed out, so nothing was changed. Sign in, and do it again.";
        return sign_in::form(&here, "", acts.then_some(dropped));
    };
    let visit = Visit {
        serial: console.receipts.next_serial(),
        params: params.clone().unwrap_or_default(),
        console,
        operator,
        here,
    };
    let answer = match params {
        Ok(_) if reading => read(visit.clone(), request, next).await,
        Ok(_) => write(visit.clone(), request, next).await,
        Err(problem) => Err(problem),
    };
    let mut response = answer.into_response();
    let problem = response.extensions_mut().remove::<Problem>();
    match (problem.map(Page::from)).or_else(|| response.extensions_mut().remove()) {
        Some(mut page) => {
            page.live &= reading;
            let framed = frame::around(&visit, &page, services(&visit, &page).await.as_deref());
            (page.status, Html(framed.into_string())).into_response()
        }
        None => response,
    }
}

/// None while the store is down, which a page of the catalog would not notice by itself.
async fn services(visit: &Visit, page: &Page) -> Option<Vec<Service>> {
    let Some(store) = &visit.console.store else {
        return Some(Vec::new());
    };
    if page.status.is_server_error() {
        return None;
    }
    timeout(FRAME_PATIENCE, Service::all(store))
        .await
        .ok()?
        .ok()
}

async fn read(visit: Visit, mut request: Request, next: Next) -> Result<Response, Problem> {
    request.extensions_mut().insert(visit);
    // Counting for a bulk action takes as long as there are messages.
    if request.uri().path() == "/confirm" {
        return Ok(next.run(request).await);
    }
    timeout(PATIENCE, next.run(request))
        .await
        .map_err(|_| Problem::StoreDown(format!("no answer in {} s", PATIENCE.as_secs())))
}

async fn write(visit: Visit, mut request: Request, next: Next) -> Result<Response, Problem> {
    let key = visit.params.get("key").unwrap_or_default();
    if !visit.operator.form_key.matches(key) {
        return Err(Problem::Forged);
    }
    request.extensions_mut().insert(visit);
    Ok(next.run(request).await)
}

fn reads(method: &Method) -> bool {
    matches!(*method, Method::GET | Method::HEAD)
}
