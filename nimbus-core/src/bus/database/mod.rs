//! The service's own database, as a running bus uses it.

mod erased;
mod gate;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;

pub(crate) use erased::{AnyOutbox, Ending, Opened};
pub(crate) use gate::{Asked, Awaiting, Pass};

use crate::outbox::{Begun, Mark, Tables};
use crate::sync::lock;
use crate::{BoxError, BoxFuture, Result};
use gate::{Deadlock, Gate};

/// A call that takes longer is made again, on what may be a new connection.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Database {
    pub(crate) outbox: Arc<dyn AnyOutbox>,
    gate: Gate,
    /// Why the last transaction could not begin.
    outage: Mutex<Option<String>>,
    /// Held by the one handler that tries to begin during an outage.
    probe: tokio::sync::Mutex<()>,
    /// Told of each entry that this process adds to the outbox, which is before its commit.
    pub(crate) added: Notify,
    /// The marks whose messages have left, and whose rows do not say so yet.
    sent: Mutex<Vec<Mark>>,
    pub(crate) has_sent: Notify,
}

/// Why no transaction began.
pub(crate) enum Hindrance {
    Outage(String),
    /// The only writer waits for this message's reply.
    Deadlock,
}

impl Database {
    pub(crate) fn new(outbox: Arc<dyn AnyOutbox>) -> Self {
        Self {
            gate: Gate::new(outbox.capacity()),
            outbox,
            outage: Mutex::default(),
            probe: Default::default(),
            added: Notify::new(),
            sent: Mutex::default(),
            has_sent: Notify::new(),
        }
    }

    /// Waits for a turn, and begins a handler's transaction.
    pub(crate) async fn begin(
        &self,
        mark: &Mark,
        request: Option<Asked<'_>>,
    ) -> Result<(Pass, Begun<Opened>), Hindrance> {
        let pass = (self.gate.enter(request).await).map_err(|Deadlock| Hindrance::Deadlock)?;
        // Each try at an absent database is slow, and keeps a slot from handlers that need none.
        let outage = lock(&self.outage).clone();
        let _probe = outage
            .map(|reason| (self.probe.try_lock()).map_err(|_| Hindrance::Outage(reason)))
            .transpose()?;
        let begun = in_time(Arc::clone(&self.outbox).begin(mark, pass.is_beyond_pool())).await;
        let begun = begun.map_err(|error| error.to_string());
        *lock(&self.outage) = begun.as_ref().err().cloned();
        Ok((pass, begun.map_err(Hindrance::Outage)?))
    }

    /// Makes one of the bus's own calls, outside any transaction.
    pub(crate) async fn call<'a, T>(
        &'a self,
        call: impl FnOnce(&'a dyn Tables) -> BoxFuture<'a, Result<T>>,
    ) -> Result<T> {
        let _turn = self.gate.turn_of_the_bus().await;
        in_time(call(&*self.outbox)).await
    }

    /// Notes that what was committed with a mark has left. Its row is told later, with many others.
    pub(crate) fn note_sent(&self, mark: Mark) {
        lock(&self.sent).push(mark);
        self.has_sent.notify_one();
    }

    pub(crate) fn take_sent(&self) -> Vec<Mark> {
        std::mem::take(&mut lock(&self.sent))
    }
}

pub(crate) async fn in_time<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| BoxError::from(format!("the database gave no answer within {PATIENCE:?}"));
    tokio::time::timeout(PATIENCE, call).await.map_err(late)?
}
