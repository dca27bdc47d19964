//! Reading a queue, through lost links and connections.

mod locks;
mod reading;

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use nimbus_core::__tooling::Backoff;
use nimbus_core::transport::{Delivery, Intake, Receiver};
pub(crate) use reading::{Outlet, Reading};
use tokio::sync::{mpsc, watch};

use crate::failure::{Cause, Result, persist, unless};
use crate::management::Description;
use crate::shared::{LONGEST_PAUSE, Shared};
use crate::{names, provision};

/// How often a standby replica asks for the session.
const STANDBY_POLL: Duration = Duration::from_secs(1);

struct Reader {
    shared: Arc<Shared>,
    queue: String,
    intake: Intake,
    outlet: Outlet,
    closing: watch::Receiver<bool>,
}

struct Deliveries(mpsc::UnboundedReceiver<Delivery>);

/// Returns once the queue is being read, or another replica has been found to read it.
pub(crate) async fn receive(
    shared: &Arc<Shared>,
    queue: &str,
    mut intake: Intake,
) -> Result<Box<dyn Receiver>> {
    intake.prefetch = intake.prefetch.max(1);
    let (outlet, deliveries) = mpsc::unbounded_channel();
    let reader = Reader {
        shared: Arc::clone(shared),
        queue: queue.to_owned(),
        intake,
        outlet,
        closing: shared.closing(),
    };
    let first = persist(shared.settings.timeout, || reader.attach()).await?;
    tokio::spawn(reader.run(first));
    Ok(Box::new(Deliveries(deliveries)))
}

impl Receiver for Deliveries {
    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Delivery>> {
        loop {
            match self.0.poll_recv(context) {
                Poll::Ready(Some(delivery)) if delivery.receipt.is_stale() => {}
                next => return next,
            }
        }
    }
}

impl Reader {
    fn is_for_replies(&self) -> bool {
        self.queue.starts_with(names::REPLIES_PREFIX)
    }

    fn path(&self) -> String {
        self.shared.settings.namespace.path(&self.queue)
    }

    /// `None` while another replica has the session.
    async fn attach(&self) -> Result<Option<Reading>> {
        let outcome = match self.open().await {
            Err(failure) if failure.cause == Cause::NotFound => match self.declare().await {
                Ok(()) => self.open().await,
                Err(failure) => Err(failure),
            },
            outcome => outcome,
        };
        unless(Cause::Held, outcome).map_err(|failure| {
            failure.during(format_args!("cannot read the queue `{}`", self.path()))
        })
    }

    async fn open(&self) -> Result<Reading> {
        let (connection, path) = (self.shared.connection().await?, self.path());
        let mut queues = self.shared.topology.queues.iter();
        let keyed = queues.any(|queue| queue.name == self.queue && queue.keyed);
        match Reading::open(&connection, &path, keyed, self.intake).await {
            // A queue keeps its sessions when its endpoint no longer has a key.
            Err(failure) if failure.cause == Cause::Refused && !keyed => {
                Reading::open(&connection, &path, true, self.intake).await
            }
            outcome => outcome,
        }
    }

    async fn declare(&self) -> Result<()> {
        let Shared {
            settings,
            management,
            topology,
            ..
        } = &*self.shared;
        if self.is_for_replies() {
            let description = Description::reply_queue(settings.lock_duration);
            return management.create(&self.queue, &description).await.map(drop);
        }
        let connection = self.shared.connection().await?;
        provision::for_service(&connection, management, topology)
            .await
            .map(drop)
    }

    async fn stopped(&self) {
        tokio::select! {
            () = self.outlet.closed() => {}
            () = crate::shared::closed(self.closing.clone()) => {}
        }
    }

    async fn run(self, mut current: Option<Reading>) {
        let path = self.path();
        loop {
            let pause = match current {
                None => STANDBY_POLL,
                Some(reading) => match reading.until(&self.outlet, self.stopped()).await {
                    Ok(()) => break,
                    Err(failure) => {
                        tracing::info!(queue = path, %failure, "attaching to the queue again");
                        Duration::from_millis(50)
                    }
                },
            };
            current = tokio::select! {
                next = self.attach_after(pause) => next,
                () = self.stopped() => break,
            };
        }
        self.shared.report(&path, None);
        if self.is_for_replies() {
            // Otherwise Service Bus deletes it when it has been idle.
            let deleted = self.shared.management.delete(&self.queue);
            let _ = tokio::time::timeout(Duration::from_secs(2), deleted).await;
        }
    }

    async fn attach_after(&self, pause: Duration) -> Option<Reading> {
        tokio::time::sleep(pause).await;
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        loop {
            // One throttled try is no reason to call the service unhealthy.
            let outcome = persist(self.shared.settings.patience(), || self.attach()).await;
            self.shared
                .report(&self.path(), outcome.as_ref().err().cloned());
            match outcome {
                Ok(reading) => return reading,
                Err(failure) => tracing::warn!(%failure, "trying again"),
            }
            backoff.pause().await;
        }
    }
}
