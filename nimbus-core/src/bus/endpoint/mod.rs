//! One hosted endpoint: from its queue, through the store and its sessions, to its handlers.
//!
//! The [`machine`] decides, and does no I/O. One task, the [`driver`], owns the receiver, the timers
//! and the store calls, and spawns a task for each [`attempt`], which ends in [`commit`].

mod attempt;
mod commit;
mod driver;
mod fault;
mod inspect;
mod journal;
mod machine;
mod orphans;
mod queue;
mod transaction;
mod vitals;
mod work;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

pub(crate) use inspect::message_id_of;

use super::dispatch::Callee;
use super::health::{EndpointReport, Role, Wait};
use super::hosted::Hosted;
use super::{Error, LeftBehind, lock};
use crate::store::Outlook;
use crate::transport::Delivery;
use driver::Driver;
use queue::Queue;
use vitals::Vitals;

/// How long the store has for the last outcomes, once handlers are cut off.
const LAST_WRITE: Duration = Duration::from_secs(5);
/// A driver that has not had a turn for this long is stuck.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// An endpoint with its handlers.
struct Endpoint {
    hosted: Arc<Hosted>,
    /// By the positions that [`Hosted::handlers_of`] gives.
    callees: Vec<Arc<Callee>>,
    /// By the real clock, which a test cannot move.
    last_tick: Mutex<std::time::Instant>,
    vitals: Mutex<Vitals>,
    #[cfg(feature = "metrics")]
    meters: super::meters::EndpointMeters,
}

/// What the rest of the bus tells a driver, or asks of it.
enum Signal {
    /// Look for parked work now, and start whatever can run.
    Wake,
    /// The lease was renewed, and so many other replicas can take work.
    Peers(usize),
    Outlook(Outlook),
    /// Take these as if the queue had delivered them.
    Adopt(VecDeque<Delivery>),
    /// Answer once nothing is runnable, with the number of attempts so far.
    WhenQuiet(oneshot::Sender<u64>),
    /// Cut off what still runs, and end.
    Stop(oneshot::Sender<LeftBehind>),
}

/// A stopped endpoint hears nothing, and finds out when it next starts.
#[derive(Clone)]
pub(crate) struct Mailbox(mpsc::UnboundedSender<Signal>);

impl Mailbox {
    pub(crate) fn look_for_parked_work(&self) {
        self.send(Signal::Wake);
    }

    pub(crate) fn tell_peers(&self, peers: usize) {
        self.send(Signal::Peers(peers));
    }

    pub(crate) fn tell_outlook(&self, outlook: Outlook) {
        self.send(Signal::Outlook(outlook));
    }

    fn send(&self, signal: Signal) {
        let _ = self.0.send(signal);
    }
}

/// An endpoint whose queue is open, and that does not run yet.
pub(crate) struct Prepared(Driver, pub(crate) EndpointHandle);

pub(crate) async fn prepare(hosted: Hosted, callees: Vec<Arc<Callee>>) -> Result<Prepared, Error> {
    // They came before all that is in the queue now.
    let orphans = match hosted.shared.policy.queue_is_volatile {
        true => orphans::recover(&hosted).await?,
        false => VecDeque::new(),
    };
    let queue = Queue::open(&hosted).await?;
    let (signals, mailbox) = mpsc::unbounded_channel();
    let endpoint = Arc::new(Endpoint {
        vitals: Mutex::new(Vitals::new(Role::Active, hosted.shared.now())),
        #[cfg(feature = "metrics")]
        meters: super::meters::EndpointMeters::new(&hosted.name),
        hosted: Arc::new(hosted),
        callees,
        last_tick: Mutex::new(std::time::Instant::now()),
    });
    let driver = Driver::new(Arc::clone(&endpoint), queue, orphans, mailbox);
    let mailbox = Mailbox(signals);
    Ok(Prepared(driver, EndpointHandle { endpoint, mailbox }))
}

impl Prepared {
    pub(crate) fn spawn(self) -> EndpointHandle {
        let Self(driver, handle) = self;
        *lock(&handle.endpoint.last_tick) = std::time::Instant::now();
        tokio::spawn(driver.run());
        let (hosted, mailbox) = (Arc::clone(handle.hosted()), handle.mailbox.clone());
        if hosted.shared.policy.fenced && !hosted.shared.policy.queue_is_volatile {
            // They will not run, so their place does not matter, and nothing need wait for them.
            tokio::spawn(async move {
                tokio::select! {
                    Ok(orphans) = orphans::recover(&hosted) => mailbox.send(Signal::Adopt(orphans)),
                    () = hosted.shared.stopping.wait() => {}
                }
            });
        }
        handle
    }
}

pub(crate) struct EndpointHandle {
    endpoint: Arc<Endpoint>,
    pub(crate) mailbox: Mailbox,
}

impl EndpointHandle {
    pub(crate) fn hosted(&self) -> &Arc<Hosted> {
        &self.endpoint.hosted
    }

    /// `waits` are its troubles.
    pub(crate) fn report(&self, mut waits: Vec<Wait>) -> EndpointReport {
        let hosted = self.hosted();
        let (now, mut vitals) = (hosted.shared.now(), lock(&self.endpoint.vitals));
        if hosted.shared.is_stopping() {
            vitals.take_role(Role::Stopping, now);
        } else if let Some(reason) = self.stuck() {
            let since = now - lock(&self.endpoint.last_tick).elapsed();
            waits.push(Wait { reason, since });
        }
        vitals.report(&hosted.name, waits)
    }

    /// Says so if its driver has stopped taking turns.
    pub(crate) fn stuck(&self) -> Option<String> {
        (lock(&self.endpoint.last_tick).elapsed() > LONGEST_SILENCE).then(|| {
            let name = &self.hosted().name;
            format!("the endpoint `{name}` does not answer. Does a handler block its thread?")
        })
    }
}

/// Asks all endpoints at once. One that has stopped gives no answer.
fn ask<T>(
    endpoints: &[EndpointHandle],
    signal: fn(oneshot::Sender<T>) -> Signal,
) -> Vec<oneshot::Receiver<T>> {
    let ask_one = |endpoint: &EndpointHandle| {
        let (answer, answered) = oneshot::channel();
        endpoint.mailbox.send(signal(answer));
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

/// Waits until all endpoints are quiet at the same time, and gives how many attempts there have been.
pub(crate) async fn quiet(endpoints: &[EndpointHandle]) -> u64 {
    // One that was quiet may since have been sent work by another, so ask until nothing has run.
    let mut before = attempts_when_quiet(endpoints).await;
    loop {
        let after = attempts_when_quiet(endpoints).await;
        if after == before {
            return after.iter().sum();
        }
        before = after;
    }
}

pub(crate) async fn stop(endpoints: &[EndpointHandle]) -> Vec<LeftBehind> {
    let deadline = Instant::now() + LAST_WRITE + Duration::from_secs(1);
    let mut left = Vec::new();
    for (endpoint, answered) in endpoints.iter().zip(ask(endpoints, Signal::Stop)) {
        match tokio::time::timeout_at(deadline, answered).await {
            Ok(answer) => left.extend(answer),
            Err(_) => left.push(LeftBehind {
                endpoint: endpoint.hosted().name.to_string(),
                unresponsive: true,
                ..LeftBehind::default()
            }),
        }
    }
    left
}
