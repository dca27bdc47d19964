//! `/metrics` and `/health`, which programs read.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use nimbus_core::store::{Status, StoreError};
use nimbus_resolver::SqlStore;
use tokio::time::timeout;

use super::state::Console;
use crate::commands::resolver::service::Service;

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

/// A count that is 0 is given too, so that a rule sees that and not a gap.
async fn read(store: &SqlStore) -> Result<String, StoreError> {
    let services = Service::all(store).await?;
    let age = |time: Option<&SystemTime>| {
        time.and_then(|time| time.elapsed().ok())
            .unwrap_or_default()
            .as_secs()
    };
    let by_endpoint = |name, help, value: fn(&Service) -> Option<u64>| {
        let samples = services
            .iter()
            .filter_map(|each| Some((label("endpoint", each.name()), value(each)?)));
        gauge(name, help, samples)
    };
    let (mut counts, mut ages) = (Vec::new(), Vec::new());
    for service in &services {
        for &status in Status::ALL {
            let labels = [
                label("endpoint", service.name()),
                label("status", status.as_str()),
            ]
            .join(",");
            counts.push((labels.clone(), service.count(status)));
            if !matches!(status, Status::Completed | Status::Skipped) {
                ages.push((labels, age(service.oldest.get(&status))));
            }
        }
    }
    let overdue = age(store.scheduled(1).await?.first().map(|timer| &timer.due));
    Ok([
        by_endpoint(
            "blocked_sessions",
            "Sessions that wait for an operator.",
            |each| Some(each.counts.blocked_sessions),
        ),
        by_endpoint(
            "live_replicas",
            "Live replicas of an endpoint that has had any.",
            |each| (!each.replicas.is_empty()).then(|| each.live() as u64),
        ),
        by_endpoint(
            "paused",
            "Whether an operator has paused the endpoint.",
            |each| Some(each.pause.is_some().into()),
        ),
        gauge("stored_messages", "Messages in the store.", counts),
        gauge(
            "oldest_message_age_seconds",
            "Time since the oldest unresolved message arrived, or 0.",
            ages,
        ),
        gauge(
            "scheduled_overdue_seconds",
            "How long the first scheduled message has been due, or 0.",
            [(String::new(), overdue)],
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
