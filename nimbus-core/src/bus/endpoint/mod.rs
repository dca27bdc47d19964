//! One hosted endpoint: from its queue, through the store and its sessions, to its handlers.
//!
//! One task, the [`driver`], owns an endpoint's receiver, timers and store calls. It obeys the
//! [`schedule`], which does no I/O, and has the [`runner`] start each attempt at a message.

mod attempt;
mod driver;
mod fault;
mod hosted;
mod inspect;
mod job;
mod journal;
mod lanes;
mod orphans;
mod runner;
mod schedule;
mod scope;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

pub(crate) use hosted::{Contracts, Hosted, HostedHandler, Settings};
pub(crate) use inspect::Incoming;
pub(crate) use scope::{await_reply, current_name};

use super::{Error, LeftBehind, lock};
use driver::Driver;

/// What the rest of the bus asks of a driver.
enum Signal {
    /// Look for parked work now, and start whatever can run.
    Wake,
    /// Answer once nothing is runnable, with the number of attempts so far.
    WhenQuiet(oneshot::Sender<u64>),
    /// Cut off what still runs, and end.
    Stop(oneshot::Sender<LeftBehind>),
}

/// Why an endpoint cannot make progress at this moment.
type Trouble = Arc<Mutex<Option<String>>>;

/// An endpoint whose queue is open, and that does not run yet.
pub(crate) struct Prepared(Driver, EndpointHandle);

pub(crate) async fn prepare(hosted: Hosted) -> Result<Prepared, Error> {
    let shared = &hosted.shared;
    let orphans = orphans::recover(&hosted).await?;
    let receiver = shared
        .transport
        .receive(&hosted.name, hosted.settings.prefetch)
        .await?;
    let (signals, mailbox) = mpsc::unbounded_channel();
    let trouble = Trouble::default();
    let hosted = Arc::new(hosted);
    let driver = Driver::new(
        Arc::clone(&hosted),
        receiver,
        orphans,
        mailbox,
        Arc::clone(&trouble),
    );
    Ok(Prepared(
        driver,
        EndpointHandle {
            hosted,
            signals,
            trouble,
        },
    ))
}

impl Prepared {
    pub(crate) fn spawn(self) -> EndpointHandle {
        tokio::spawn(self.0.run());
        self.1
    }
}

pub(crate) struct EndpointHandle {
    pub(crate) hosted: Arc<Hosted>,
    signals: mpsc::UnboundedSender<Signal>,
    trouble: Trouble,
}

impl EndpointHandle {
    pub(crate) fn look_for_parked_work(&self) {
        // A stopped endpoint looks when it next starts.
        let _ = self.signals.send(Signal::Wake);
    }

    pub(crate) fn trouble(&self) -> Option<String> {
        lock(&self.trouble).clone()
    }
}

/// Asks all endpoints at once. One that has stopped gives no answer.
fn ask<T>(
    endpoints: &[EndpointHandle],
    signal: fn(oneshot::Sender<T>) -> Signal,
) -> Vec<oneshot::Receiver<T>> {
    let ask_one = |endpoint: &EndpointHandle| {
        let (answer, answered) = oneshot::channel();
        let _ = endpoint.signals.send(signal(answer));
        answered
    };
    endpoints.iter().map(ask_one).collect()
}

/// Each endpoint's number of attempts, once it is quiet.
async fn attempts_when_quiet(endpoints: &[EndpointHandle]) -> Vec<u64> {
    let mut answers = Vec::new();
    for answered in ask(endpoints, Signal::WhenQuiet) {
        answers.extend(answered.await);
    }
    answers
}

/// Waits until all endpoints are quiet at the same time.
pub(crate) async fn quiet(endpoints: &[EndpointHandle]) {
    // One that was quiet may since have been sent work by another, so ask until nothing has run.
    let mut before = attempts_when_quiet(endpoints).await;
    loop {
        let after = attempts_when_quiet(endpoints).await;
        if after == before {
            return;
        }
        before = after;
    }
}

pub(crate) async fn stop(endpoints: &[EndpointHandle]) -> Vec<LeftBehind> {
    let deadline = Instant::now() + driver::LAST_WRITE + Duration::from_secs(1);
    let mut left = Vec::new();
    for (endpoint, answered) in endpoints.iter().zip(ask(endpoints, Signal::Stop)) {
        match tokio::time::timeout_at(deadline, answered).await {
            Ok(answer) => left.extend(answer),
            Err(_) => left.push(LeftBehind {
                endpoint: endpoint.hosted.name.to_string(),
                unresponsive: true,
                ..LeftBehind::default()
            }),
        }
    }
    left
}
