//! Sends the scheduled messages of this bus's endpoints when they are due.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;

use super::courier::{self, POLL};
use super::parcel::Parcel;
use super::shared::Shared;
use super::troubles::Part;
use super::{Error, Retry};
use crate::store::Timer;

/// How many are sent at once.
const BATCH: usize = 256;
/// The wait before one that could not be sent is tried again.
const BACK_OFF: Retry =
    Retry::exponential(u32::MAX, Duration::from_secs(1), Duration::from_secs(30));

pub(crate) struct Scheduler {
    shared: Arc<Shared>,
    /// Held while timers are sent. It says whether the store is known to have more.
    has_timers: Mutex<bool>,
    #[cfg(feature = "metrics")]
    meter: super::meters::TimerMeter,
}

impl Scheduler {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        Self {
            shared: Arc::clone(shared),
            has_timers: Mutex::new(false),
            #[cfg(feature = "metrics")]
            meter: super::meters::TimerMeter::new(),
        }
    }

    pub(crate) async fn run(self: Arc<Self>) {
        let shared = &self.shared;
        while shared.policy.schedules && !shared.is_stopping() {
            let until = |due: SystemTime| due.duration_since(shared.now()).unwrap_or_default();
            let pause = self.send_due().await.map_or(POLL, until).min(POLL);
            let _ = tokio::time::timeout(pause, shared.timer_is_near.notified()).await;
        }
    }

    /// Sends all that is due. Gives the time at which the next is.
    pub(crate) async fn send_due(&self) -> Option<SystemTime> {
        let (shared, mut has_timers) = (&self.shared, self.has_timers.lock().await);
        while shared.policy.schedules && !shared.is_stopping() {
            let (trouble, next_due) = match self.send_batch(&mut has_timers).await {
                Ok(None) => continue,
                Ok(Some(found)) => found,
                // A bus that only sends is not unwell for a store that it has no use for.
                Err(error) => (has_timers.then(|| error.to_string()), None),
            };
            let trouble = trouble.map(|why| format!("a scheduled message cannot be sent: {why}"));
            shared.troubles.set(Part::Timers, "", trouble);
            return next_due;
        }
        None
    }

    /// Waits until what has been taken is sent and noted, so that a clean stop repeats nothing.
    pub(crate) async fn finish(&self) {
        drop(self.has_timers.lock().await);
    }

    /// Once nothing is due, it gives the error of a timer that is stuck, and the next due time.
    async fn send_batch(
        &self,
        has_timers: &mut bool,
    ) -> Result<Option<(Option<String>, Option<SystemTime>)>, Error> {
        let (shared, store, now) = (&self.shared, self.shared.timers()?, self.shared.now());
        let due = store.take_due(&shared.senders, now, now + shared.policy.lease, BATCH);
        let due = due.await?;
        #[cfg(feature = "metrics")]
        self.meter.took(&due, now);
        *has_timers = due.next_due.is_some() || due.error.is_some() || !due.timers.is_empty();
        if due.timers.is_empty() {
            return Ok(Some((due.error, due.next_due)));
        }
        let (mut readable, mut parcels) = (Vec::new(), Vec::new());
        for timer in due.timers {
            match Parcel::from_text(&timer.parcel) {
                Ok(parcel) => {
                    parcels.push(parcel);
                    readable.push(timer);
                }
                Err(error) => self.put_back(&[&timer], &error.to_string()).await?,
            }
        }
        let results = courier::deliver_in_lanes(shared, parcels, shared.policy.lease / 2).await;
        let (mut sent, mut failed) = (Vec::new(), Vec::<(String, Vec<&Timer>)>::new());
        for (timer, result) in readable.iter().zip(results) {
            let error = match result {
                Some(Ok(())) => {
                    sent.push(timer.message_id.clone());
                    continue;
                }
                Some(Err(error)) => error.to_string(),
                None => "an earlier one with its session key could not be sent".to_owned(),
            };
            match failed.iter_mut().find(|(known, _)| *known == error) {
                Some((_, timers)) => timers.push(timer),
                None => failed.push((error, vec![timer])),
            }
        }
        store.sent(&sent).await?;
        for (error, timers) in failed {
            self.put_back(&timers, &error).await?;
        }
        Ok(None)
    }

    async fn put_back(&self, timers: &[&Timer], error: &str) -> Result<(), Error> {
        let failures = timers.iter().map(|timer| timer.failures).min().unwrap_or(0);
        let again = self.shared.now()
            + BACK_OFF
                .delay(failures.saturating_add(1))
                .unwrap_or_default();
        let ids = Vec::from_iter(timers.iter().map(|timer| timer.message_id.clone()));
        Ok(self.shared.timers()?.put_back(&ids, error, again).await?)
    }
}
