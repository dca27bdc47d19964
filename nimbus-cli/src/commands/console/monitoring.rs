//! `/metrics` and `/health`, which programs read.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use nimbus_core::store::{Status, StoreError};
use nimbus_resolver::SqlStore;
use tokio::time::timeout;

use super::state::Console;

/// Less than the 10 s after which Prometheus gives up a scrape.
const PATIENCE: Duration = Duration::from_secs(8);

/// It tells nothing but whether the store answers, so a load balancer needs no token for it.
pub(super) async fn health(State(console): State<Arc<Console>>) -> (StatusCode, &'static str) {
    match &console.store {
        Some(store) if !matches!(timeout(PATIENCE, store.counts()).await, Ok(Ok(_))) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the store does not answer\n",
        ),
        _ => (StatusCode::OK, "ok\n"),
    }
}

pub(super) async fn metrics(State(console): State<Arc<Console>>, headers: HeaderMap) -> Response {
    if !console.access.lets_scrape(&headers) {
        let why = "Give the console's token as `Authorization: Bearer TOKEN`.\n";
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, why).into_response();
    }
    let Some(store) = &console.store else {
        let why = "This console has no store: start it with --store URL.\n";
        return (StatusCode::NOT_FOUND, why).into_response();
    };
    let read = timeout(PATIENCE, read(store))
        .await
        .ok()
        .and_then(Result::ok);
    let up = [(String::new(), u64::from(read.is_some()))];
    let text = gauge("store_up", "Whether the store answers.", up) + &read.unwrap_or_default();
    let kind = "text/plain; version=0.0.4; charset=utf-8";
    ([(header::CONTENT_TYPE, kind)], text).into_response()
}

/// Every endpoint has every series, so that a rule sees 0 and not a gap.
async fn read(store: &SqlStore) -> Result<String, StoreError> {
    let (endpoints, oldest) = (store.counts().await?, store.oldest().await?);
    let (mut blocked, mut counts, mut ages) = (Vec::new(), Vec::new(), Vec::new());
    for each in &endpoints {
        let endpoint = label("endpoint", &each.endpoint);
        blocked.push((endpoint.clone(), each.blocked_sessions));
        for &status in Status::ALL {
            let labels = format!("{endpoint},{}", label("status", status.as_str()));
            let count = each.statuses.get(&status).copied().unwrap_or_default();
            counts.push((labels.clone(), count));
            if !matches!(status, Status::Completed | Status::Skipped) {
                let first =
                    (oldest.iter()).find(|o| o.endpoint == each.endpoint && o.status == status);
                let age = first.and_then(|first| first.received_at.elapsed().ok());
                ages.push((labels, age.unwrap_or_default().as_secs()));
            }
        }
    }
    Ok([
        gauge(
            "blocked_sessions",
            "Sessions that wait for an operator.",
            blocked,
        ),
        gauge("stored_messages", "Messages in the store.", counts),
        gauge(
            "oldest_message_age_seconds",
            "Time since the oldest unresolved message arrived, or 0.",
            ages,
        ),
    ]
    .concat())
}

fn gauge(name: &str, help: &str, samples: impl IntoIterator<Item = (String, u64)>) -> String {
    let mut text = format!("# HELP nimbus_{name} {help}\n# TYPE nimbus_{name} gauge\n");
    for (labels, value) in samples {
        text += &match &*labels {
            "" => format!("nimbus_{name} {value}\n"),
            _ => format!("nimbus_{name}{{{labels}}} {value}\n"),
        };
    }
    text
}

fn label(name: &str, value: &str) -> String {
    let value = value.replace('\\', r"\\").replace('"', "\\\"");
    format!("{name}=\"{}\"", value.replace('\n', r"\n"))
}
