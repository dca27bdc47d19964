//! The metrics of a bus. Labels come from the code, never from a message.
//!
//! Each is registered as the bus starts, so that a counter is seen at zero before its first rise.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use metrics::{Counter, Gauge, Histogram, Unit};
use tokio::time::Instant;

use crate::store::{Admission, Change, DueTimers, Status, Store};
use crate::sync::lock;

/// How often the store is asked for the blocked sessions.
const COUNT_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct EndpointMeters {
    completed: Counter,
    failed: Counter,
    dead_lettered: Counter,
    unsupported: Counter,
    duplicate: Counter,
    retries: Counter,
    delay: Histogram,
    running: Gauge,
    waiting: Gauge,
}

impl EndpointMeters {
    pub(crate) fn new(endpoint: &str) -> Self {
        let labels = [("endpoint", endpoint.to_owned())];
        let outcome = |outcome: &str| {
            let labels = [labels[0].clone(), ("outcome", outcome.to_owned())];
            let help = "Messages that an endpoint has finished with.";
            counter("nimbus_messages_total", help, &labels)
        };
        Self {
            completed: outcome("completed"),
            failed: outcome("failed"),
            dead_lettered: outcome("dead_lettered"),
            unsupported: outcome("unsupported"),
            duplicate: outcome("duplicate"),
            retries: counter(
                "nimbus_retries_total",
                "Attempts that failed and are to be made again.",
                &labels,
            ),
            delay: histogram(
                "nimbus_delivery_delay_seconds",
                "Time from a message's sending to its first attempt.",
                &labels,
            ),
            running: gauge(
                "nimbus_running_messages",
                "Messages whose handlers are running.",
                &labels,
            ),
            waiting: gauge(
                "nimbus_waiting_messages",
                "Messages that this process holds and is not running.",
                &labels,
            ),
        }
    }

    /// Counts a batch that the store has committed, so that the figures agree with the audit trail.
    pub(crate) fn applied(&self, changes: &[Change], admissions: &[Admission]) {
        let counters = changes.iter().filter_map(|change| match change {
            Change::Retry { .. } => Some(&self.retries),
            Change::Finish(outcome) => match outcome.status {
                Status::Completed => Some(&self.completed),
                Status::Failed => Some(&self.failed),
                Status::DeadLettered => Some(&self.dead_lettered),
                Status::Unsupported => Some(&self.unsupported),
                _ => None,
            },
            _ => None,
        });
        let copies = (admissions.iter()).filter(|each| matches!(each, Admission::Duplicate));
        (counters.chain(copies.map(|_| &self.duplicate))).for_each(|each| each.increment(1));
    }

    pub(crate) fn first_attempt(&self, sent: SystemTime, now: SystemTime) {
        // The sender's clock may be ahead.
        (self.delay).record(now.duration_since(sent).unwrap_or_default());
    }

    pub(crate) fn holds(&self, running: usize, waiting: usize) {
        self.running.set(running as f64);
        self.waiting.set(waiting as f64);
    }
}

pub(crate) struct HandlerMeter(Histogram);

/// Records a run when it is dropped, so that one that is cut off counts too.
pub(crate) struct Stopwatch<'a>(&'a Histogram, Instant);

impl HandlerMeter {
    pub(crate) fn new(endpoint: &str, handler: &str) -> Self {
        Self(histogram(
            "nimbus_handler_duration_seconds",
            "Time of one run of a handler, with its middleware.",
            &[
                ("endpoint", endpoint.to_owned()),
                ("handler", handler.to_owned()),
            ],
        ))
    }

    pub(crate) fn start(&self) -> Stopwatch<'_> {
        Stopwatch(&self.0, Instant::now())
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        self.0.record(self.1.elapsed());
    }
}

pub(crate) struct TimerMeter {
    lag: Gauge,
    /// The due time of the oldest timer that was taken and may not have left.
    oldest: Mutex<Option<SystemTime>>,
}

impl TimerMeter {
    pub(crate) fn new() -> Self {
        let help = "How long the oldest scheduled message is overdue.";
        Self {
            lag: gauge("nimbus_timer_lag_seconds", help, &[]),
            oldest: Mutex::new(None),
        }
    }

    pub(crate) fn took(&self, due: &DueTimers, now: SystemTime) {
        let mut oldest = lock(&self.oldest);
        // One that was put back is not taken again for a while, and is still late.
        let stuck = oldest.filter(|_| due.error.is_some());
        *oldest = due.timers.iter().map(|timer| timer.due).chain(stuck).min();
        let lag = oldest.and_then(|due| now.duration_since(due).ok());
        self.lag.set(lag.unwrap_or_default());
    }
}

pub(crate) fn outbox_lag() -> Gauge {
    let help = "How long the oldest message in the outbox has waited.";
    gauge("nimbus_outbox_lag_seconds", help, &[])
}

/// Operators and other replicas release sessions too, so only the store knows how many are blocked.
pub(crate) fn count_blocked_sessions(
    store: Arc<dyn Store>,
    endpoints: Vec<String>,
) -> impl Future<Output = ()> {
    let gauges = Vec::from_iter(endpoints.into_iter().map(|endpoint| {
        let labels = [("endpoint", endpoint.clone())];
        let help = "Sessions that wait for an operator.";
        (endpoint, gauge("nimbus_blocked_sessions", help, &labels))
    }));
    async move {
        loop {
            for (endpoint, gauge) in &gauges {
                // Health tells of an outage, through which the last count stands.
                let counting = store.count_blocked_sessions(endpoint);
                if let Ok(Ok(count)) = tokio::time::timeout(6 * COUNT_EVERY, counting).await {
                    gauge.set(count as f64);
                }
            }
            tokio::time::sleep(COUNT_EVERY).await;
        }
    }
}

type Labels<'a> = &'a [(&'static str, String)];

fn counter(name: &'static str, help: &'static str, labels: Labels<'_>) -> Counter {
    metrics::describe_counter!(name, help);
    metrics::counter!(name, labels)
}

fn gauge(name: &'static str, help: &'static str, labels: Labels<'_>) -> Gauge {
    metrics::describe_gauge!(name, help);
    metrics::gauge!(name, labels)
}

fn histogram(name: &'static str, help: &'static str, labels: Labels<'_>) -> Histogram {
    metrics::describe_histogram!(name, Unit::Seconds, help);
    metrics::histogram!(name, labels)
}
