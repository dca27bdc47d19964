//! Sends what users' transactions have left in the outbox.
//!
//! It keeps no position, since entries appear in the order of their commits and not of their ids.
//! It leases whole lanes instead, and holds no connection while it sends.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::Result;
use crate::bus::database::Database;
use crate::bus::parcel::Parcel;
use crate::bus::shared::Shared;
use crate::bus::troubles::Part;
use crate::bus::{Error, Retry, courier};
use crate::outbox::{Backlog, Leased, Settlement};
use crate::transport::{Health, TransportError};

const LEASE: Duration = Duration::from_secs(5);
/// It starts no send later than this after taking, so that a relay that thaws starts none.
const SLICE: Duration = Duration::from_secs(2);
const BATCH: usize = 128;
const MOST_IN_FLIGHT: usize = 4 * BATCH;
/// After an entry was added here, it looks this soon, and then less and less often.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
const FIRST_WAIT: Duration = Duration::from_secs(1);
const AFTER_FAILURES: Retry = Retry::exponential(u32::MAX, FIRST_WAIT, Duration::from_secs(30));

/// An entry that has waited this long makes the bus unwell, though nothing has failed.
const TOLERATED_LAG: Duration = Duration::from_secs(60);

/// Each is answered with the number of entries that have been sent.
pub(super) enum Request {
    /// Answer once nothing is due.
    CatchUp(oneshot::Sender<u64>),
    Stop(oneshot::Sender<u64>),
}

pub(super) struct Relay {
    shared: Arc<Shared>,
    database: Arc<Database>,
    lanes: JoinSet<Carried>,
    /// The name and the length of the lane that each task carries.
    in_flight: HashMap<tokio::task::Id, (String, usize)>,
    unsettled: Vec<(i64, Settlement)>,
    /// While the broker is away, trying more entries would only write more failures.
    resume_at: Instant,
    /// Whether to take without looking first.
    expects_more: bool,
    looked_at: Instant,
    sent: u64,
    #[cfg(feature = "metrics")]
    lag: metrics::Gauge,
}

#[derive(Default)]
struct Carried {
    settlements: Vec<(i64, Settlement)>,
    met_outage: bool,
}

impl Relay {
    pub(super) fn new(shared: Arc<Shared>, database: Arc<Database>) -> Self {
        Self {
            shared,
            database,
            lanes: JoinSet::new(),
            in_flight: HashMap::new(),
            unsettled: Vec::new(),
            resume_at: Instant::now(),
            expects_more: false,
            looked_at: Instant::now(),
            sent: 0,
            #[cfg(feature = "metrics")]
            lag: crate::bus::meters::outbox_lag(),
        }
    }

    pub(super) async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let (shared, database) = (Arc::clone(&self.shared), Arc::clone(&self.database));
        let (mut asking, mut pause, mut failures) = (Vec::new(), LONGEST_PAUSE, 0u32);
        loop {
            let step = self.step(!asking.is_empty()).await;
            let trouble = step.as_ref().err();
            let trouble = trouble.map(|error| format!("the outbox cannot be relayed: {error}"));
            shared.troubles.set(Part::Relay, "", trouble);
            // What is left is safe in the database, so a shutdown does not wait out an outage.
            let is_done = match step {
                Ok(Step::Took | Step::TookAll) => false,
                Ok(Step::Empty) if self.lanes.is_empty() => true,
                Ok(_) => shared.is_stopping() && Instant::now() < self.resume_at,
                Err(_) => shared.is_stopping(),
            };
            if is_done {
                for answer in asking.drain(..) {
                    let _ = oneshot::Sender::send(answer, self.sent);
                }
            }
            failures = (step.as_ref()).map_or(failures.saturating_add(1), |_| 0);
            pause = match step {
                Ok(Step::Took | Step::TookAll) => SHORTEST_PAUSE,
                Ok(_) => (pause * 2).min(LONGEST_PAUSE),
                Err(_) => Retry::after_outage(failures),
            };
            tokio::select! {
                biased;
                Some(request) = requests.recv() => match request {
                    Request::CatchUp(answer) => asking.push(answer),
                    Request::Stop(answer) => {
                        let _ = answer.send(self.finish().await);
                        return;
                    }
                },
                () = std::future::ready(()), if matches!(step, Ok(Step::Took)) => {}
                () = database.added.notified(), if failures == 0 => {
                    pause = SHORTEST_PAUSE;
                    sleep(pause).await;
                    self.expects_more = true;
                }
                Some(ended) = self.lanes.join_next_with_id(), if failures == 0 => self.note(ended),
                () = sleep(pause) => {}
            }
        }
    }

    /// Settles what has been carried, and takes more if there is any, and room.
    async fn step(&mut self, is_asked: bool) -> Result<Step> {
        self.settle().await?;
        let database = Arc::clone(&self.database);
        // Taking writes, so it looks first, unless there is likely to be something.
        let expects_more = std::mem::take(&mut self.expects_more);
        let mut is_due = true;
        if !expects_more || is_asked || self.looked_at.elapsed() >= LONGEST_PAUSE {
            let backlog = database.call(|tables| tables.backlog()).await?;
            (self.shared.troubles).set(Part::Outbox, "", trouble(&backlog));
            #[cfg(feature = "metrics")]
            self.lag.set(backlog.lag);
            (self.looked_at, is_due) = (Instant::now(), backlog.is_due);
        }
        // Queues in memory end with the process, and the outbox does not.
        let would_lose = self.shared.is_stopping() && !self.shared.transport.is_durable();
        if !is_due || would_lose {
            return Ok(Step::Empty);
        }
        let in_flight: usize = self.in_flight.values().map(|(_, length)| length).sum();
        if in_flight >= MOST_IN_FLIGHT || Instant::now() < self.resume_at {
            return Ok(Step::Waiting);
        }
        let mut deadline = Instant::now();
        let taking = database.call(|tables| {
            deadline = Instant::now() + SLICE;
            tables.take(BATCH, LEASE)
        });
        let taken = taking.await?;
        let is_full = taken.len() >= BATCH;
        self.expects_more = !taken.is_empty();

        // A send that outlasts its lease brings its lane back, and is still under way.
        let busy: HashSet<&String> = self.in_flight.values().map(|(lane, _)| lane).collect();
        let mut lanes: HashMap<String, Vec<Leased>> = HashMap::new();
        for entry in taken.into_iter().filter(|each| !busy.contains(&each.lane)) {
            lanes.entry(entry.lane.clone()).or_default().push(entry);
        }
        let step = match (lanes.is_empty(), is_full) {
            (true, _) => Step::Waiting,
            (false, true) => Step::Took,
            (false, false) => Step::TookAll,
        };
        for (lane, entries) in lanes {
            let (length, shared) = (entries.len(), Arc::clone(&self.shared));
            let task = self.lanes.spawn(carry(shared, entries, deadline));
            self.in_flight.insert(task.id(), (lane, length));
        }
        Ok(step)
    }

    async fn settle(&mut self) -> Result<()> {
        while let Some(ended) = self.lanes.try_join_next_with_id() {
            self.note(ended);
        }
        if !self.unsettled.is_empty() {
            (self.database.call(|tables| tables.settle(&self.unsettled))).await?;
            self.unsettled.clear();
        }
        Ok(())
    }

    fn note(&mut self, ended: Result<(tokio::task::Id, Carried), tokio::task::JoinError>) {
        // After a transport's panic, the lane is taken again when its lease ends.
        let (task, carried) = ended.unwrap_or_else(|error| (error.id(), Carried::default()));
        self.in_flight.remove(&task);
        if carried.met_outage {
            self.resume_at = Instant::now() + FIRST_WAIT;
        }
        for (id, settlement) in carried.settlements {
            self.sent += u64::from(settlement == Settlement::Sent);
            self.unsettled.push((id, settlement));
        }
    }

    /// What it cannot settle now is sent again, once its lease has ended.
    async fn finish(mut self) -> u64 {
        let all = async {
            while let Some(ended) = self.lanes.join_next_with_id().await {
                self.note(ended);
            }
        };
        let _ = timeout(SLICE, all).await;
        let _ = self.settle().await;
        self.sent
    }
}

enum Step {
    /// A whole batch, so there may be more.
    Took,
    TookAll,
    /// Something may be due, and cannot be taken now.
    Waiting,
    Empty,
}

/// Sends one lane's entries in order, up to the first that cannot leave.
async fn carry(shared: Arc<Shared>, entries: Vec<Leased>, deadline: Instant) -> Carried {
    let mut carried = Carried::default();
    let mut is_held = false;
    for entry in entries {
        let settlement = if is_held || Instant::now() > deadline {
            Settlement::Released
        } else if let Err(error) = send(&shared, &entry).await {
            is_held = true;
            // A broker that is there can also turn away one topic, and so only some entries.
            carried.met_outage = matches!(error, Error::Transport(TransportError::Unavailable(_)))
                && shared.transport.health() != Health::Healthy;
            hold(&entry, &error, carried.met_outage)
        } else {
            Settlement::Sent
        };
        carried.settlements.push((entry.id, settlement));
    }
    carried
}

async fn send(shared: &Shared, entry: &Leased) -> Result<(), Error> {
    courier::deliver(shared, Parcel::from_text(&entry.content)?).await
}

fn hold(entry: &Leased, error: &Error, is_outage: bool) -> Settlement {
    let failures = if is_outage { 0 } else { entry.failures };
    let wait = AFTER_FAILURES.delay(failures.saturating_add(1));
    Settlement::Held {
        wait: wait.unwrap_or(FIRST_WAIT),
        reason: error.to_string(),
    }
}

fn trouble(backlog: &Backlog) -> Option<String> {
    let (count, lag) = (backlog.held, backlog.lag.as_secs());
    let plural = if count == 1 { "" } else { "s" };
    match &backlog.reason {
        Some(reason) => Some(format!(
            "{count} message{plural} in the outbox cannot be sent, and its oldest has waited \
             {lag} s (see `nb outbox list`): {reason}"
        )),
        None => (backlog.lag > TOLERATED_LAG).then(|| {
            format!("the outbox lags: its oldest message has waited {lag} s (see `nb outbox list`)")
        }),
    }
}
