//! What senders and readers share: the connection, which is made again whenever it is lost.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nimbus_core::__tooling::{Backoff, lock};
use nimbus_core::topology::Topology;
use nimbus_core::transport::Health;
use tokio::sync::watch;

use crate::amqp::Connection;
use crate::failure::{Cause, Failure, Result};
use crate::management::Management;
use crate::settings::Settings;

pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(crate) struct Shared {
    pub(crate) settings: Arc<Settings>,
    pub(crate) management: Management,
    pub(crate) topology: Topology,
    state: watch::Sender<Result<Arc<Connection>>>,
    /// The connection stays until every subscriber has wound up and let go.
    closing: watch::Sender<bool>,
    /// What does not work although there is a connection, by the entity's path.
    troubles: Mutex<BTreeMap<String, Failure>>,
}

impl Shared {
    pub(crate) fn start(
        connection: Arc<Connection>,
        management: Management,
        topology: &Topology,
    ) -> Arc<Self> {
        let shared = Arc::new(Self {
            settings: Arc::clone(&connection.settings),
            management,
            topology: topology.clone(),
            state: watch::Sender::new(Ok(connection)),
            closing: watch::Sender::new(false),
            troubles: Mutex::default(),
        });
        tokio::spawn(Arc::clone(&shared).supervise());
        shared
    }

    async fn supervise(self: Arc<Self>) {
        tokio::select! {
            () = self.stay_connected() => {}
            () = closed(self.closing()) => {}
        }
        let _ = tokio::time::timeout(self.settings.patience(), self.closing.closed()).await;
        let last = self.state.borrow().clone();
        if let Ok(connection) = last {
            connection.close().await;
        }
        self.publish(Err(Cause::Closed.because("the transport is closed")));
    }

    async fn stay_connected(&self) {
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        loop {
            let current = self.state.borrow().clone();
            if let Ok(connection) = current {
                let failure = connection.lost().await;
                tracing::warn!(%failure, "reconnecting to Service Bus");
                self.publish(Err(failure));
                backoff = Backoff::up_to(LONGEST_PAUSE);
            }
            backoff.pause().await;
            // A key that is refused now may be one that is being rotated.
            let opened = Connection::open(&self.settings).await;
            self.publish(opened.map_err(|failure| Cause::Passing.because(failure)));
        }
    }

    fn publish(&self, state: Result<Arc<Connection>>) {
        drop(self.state.send_replace(state));
    }

    /// The connection, or after a short wait for one the reason that there is none.
    pub(crate) async fn connection(&self) -> Result<Arc<Connection>> {
        let mut state = self.state.subscribe();
        let is_news = |state: &Result<Arc<Connection>>| match state {
            Ok(connection) => !connection.is_lost(),
            Err(failure) => failure.cause == Cause::Closed,
        };
        drop(tokio::time::timeout(self.settings.patience(), state.wait_for(is_news)).await);
        self.state.borrow().clone()
    }

    pub(crate) fn closing(&self) -> watch::Receiver<bool> {
        self.closing.subscribe()
    }

    pub(crate) fn is_closing(&self) -> bool {
        *self.closing.borrow()
    }

    pub(crate) fn begin_closing(&self) {
        self.closing.send_replace(true);
    }

    pub(crate) async fn close(&self) {
        self.begin_closing();
        let is_closed = |state: &Result<_>| matches!(state, Err(it) if it.cause == Cause::Closed);
        drop(self.state.subscribe().wait_for(is_closed).await);
    }

    pub(crate) fn report(&self, path: &str, trouble: Option<Failure>) {
        let mut troubles = lock(&self.troubles);
        match trouble {
            Some(failure) => troubles.insert(path.to_owned(), failure),
            None => troubles.remove(path),
        };
    }

    pub(crate) fn health(&self) -> Health {
        let lost = self.state.borrow().as_ref().err().cloned();
        match lost.or_else(|| lock(&self.troubles).values().next().cloned()) {
            Some(failure) => Health::Degraded(format!("Service Bus: {failure}")),
            None => Health::Healthy,
        }
    }
}

pub(crate) async fn closed(mut closing: watch::Receiver<bool>) {
    drop(closing.wait_for(|closing| *closing).await);
}
