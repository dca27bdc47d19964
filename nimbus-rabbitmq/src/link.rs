//! Keeps the process connected, for as long as it takes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use nimbus_core::__tooling::StoreProbe;
use nimbus_core::topology::Topology;
use nimbus_core::transport::{Health, TransportError};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::broker::Broker;
use crate::connection::{Connection, GOODBYE};
use crate::failure::Backoff;
use crate::lock;
use crate::on_demand::OnDemand;
use crate::provision::{self, Occasion, Standing};
use crate::rejections::Rejections;
use crate::settings::Settings;
use crate::upkeep::{self, TOPOLOGY};

pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How long a new link waits for its declarations before it is used.
const DECLARING: Duration = Duration::from_secs(3);

/// Two connections, because a broker that is low on memory stops reading the one that
/// publishes. Acknowledgements, which free that memory, must still get through.
pub(crate) struct Link {
    pub(crate) publishing: Connection,
    pub(crate) consuming: Arc<Connection>,
}

impl Link {
    fn is_alive(&self) -> bool {
        self.publishing.is_alive() && self.consuming.is_alive()
    }

    async fn close(&self) {
        tokio::join!(self.publishing.close(), self.consuming.close());
    }
}

enum State {
    Up(Arc<Link>),
    Down(String),
    Closed,
}

/// What the tasks of one started transport share.
pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) broker: Broker,
    pub(crate) topology: Topology,
    /// Each reply to a vanished address uses up a channel.
    pub(crate) replying: OnDemand,
    /// RabbitMQ 3 ends the whole connection over a malformed direct reply-to name.
    pub(crate) replying_directly: OnDemand,
    pub(crate) rejections: Rejections,
    pub(crate) store: OnceLock<Arc<dyn StoreProbe>>,
    state: watch::Sender<State>,
    standing: Mutex<Standing>,
    /// What does not work although the link is up, mostly by queue.
    troubles: Mutex<BTreeMap<String, String>>,
    /// The broker's lock belongs to a connection, so it does not keep our own tasks apart.
    declaring: tokio::sync::Mutex<()>,
    /// Each reader and lane holds a receiver until it has finished with the broker.
    tasks: watch::Sender<()>,
    /// The supervisor holds a receiver until the connections are closed.
    supervisor: watch::Sender<()>,
}

impl Shared {
    pub(crate) async fn start(
        settings: &Settings,
        topology: &Topology,
    ) -> Result<Arc<Self>, TransportError> {
        let shared = Arc::new(Self {
            settings: settings.clone(),
            broker: settings.broker()?.clone(),
            topology: topology.clone(),
            replying: OnDemand::new("replies"),
            replying_directly: OnDemand::new("direct replies"),
            rejections: Rejections::default(),
            store: OnceLock::new(),
            state: watch::Sender::new(State::Closed),
            standing: Mutex::default(),
            troubles: Mutex::default(),
            declaring: tokio::sync::Mutex::default(),
            tasks: watch::Sender::default(),
            supervisor: watch::Sender::default(),
        });
        let link = shared.connect(Occasion::Start).await?;
        shared.state.send_replace(State::Up(Arc::clone(&link)));
        tokio::spawn(Arc::clone(&shared).supervise(link, shared.supervisor.subscribe()));
        Ok(shared)
    }

    async fn connect(self: &Arc<Self>, occasion: Occasion) -> Result<Arc<Link>, TransportError> {
        let consuming = Arc::new(Connection::open(&self.settings, "consuming").await?);
        let publishing = Connection::open(&self.settings, "publishing").await?;
        let link = Arc::new(Link {
            publishing,
            consuming,
        });
        let declared = match occasion {
            Occasion::Start => self.declare(&link, occasion).await,
            _ => self.recover(&link).await,
        };
        if declared.is_err() {
            link.close().await;
        }
        declared.map(|()| link)
    }

    /// Declares again. If a node is down that cannot finish, and what does not depend on that
    /// node must work meanwhile.
    async fn recover(self: &Arc<Self>, link: &Arc<Link>) -> Result<(), TransportError> {
        let why = "RabbitMQ is slow to declare this service's queues. A node may be down";
        self.set_trouble(TOPOLOGY, Some(why.to_owned()));
        let (shared, declaring) = (Arc::clone(self), Arc::clone(link));
        let declaring = tokio::spawn(async move {
            let outcome = shared.declare(&declaring, Occasion::Recovery).await;
            shared.set_trouble(TOPOLOGY, outcome.as_ref().err().map(ToString::to_string));
            outcome
        });
        match tokio::time::timeout(DECLARING, declaring).await {
            Ok(Ok(Err(TransportError::Unavailable(_)))) if link.is_alive() => Ok(()),
            Ok(Ok(outcome)) => outcome,
            _ => Ok(()),
        }
    }

    pub(crate) async fn declare(
        &self,
        link: &Link,
        occasion: Occasion,
    ) -> Result<(), TransportError> {
        self.declare_on(&link.consuming, occasion).await
    }

    pub(crate) async fn declare_on(
        &self,
        connection: &Arc<Connection>,
        occasion: Occasion,
    ) -> Result<(), TransportError> {
        let _alone = self.declaring.lock().await;
        let (settings, mut standing) = (&self.settings, self.standing());
        let outcome = provision::for_service(
            connection,
            settings,
            &self.topology,
            occasion,
            &mut standing,
        )
        .await;
        *lock(&self.standing) = standing;
        outcome
    }

    pub(crate) fn standing(&self) -> Standing {
        lock(&self.standing).clone()
    }

    async fn supervise(self: Arc<Self>, mut link: Arc<Link>, _running: watch::Receiver<()>) {
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        loop {
            let since = Instant::now();
            let why = tokio::select! {
                why = link.publishing.lost() => why,
                why = link.consuming.lost() => why,
                () = self.closed() => break,
                never = upkeep::keep_up(&self, &link) => match never {},
            };
            link.publishing.cut();
            link.consuming.cut();
            self.report_down(format!("the connection to {} was lost: {why}", self.broker));
            if since.elapsed() > LONGEST_PAUSE {
                backoff = Backoff::up_to(LONGEST_PAUSE);
            }
            link = tokio::select! {
                link = self.reconnect(&mut backoff) => link,
                () = self.closed() => return,
            };
            self.rejections.forget();
            tracing::info!("connected to {} again", self.broker);
            self.enter(State::Up(Arc::clone(&link)));
        }
        // A consumer that cannot finish leaves its deliveries to the broker.
        let _ = tokio::time::timeout(GOODBYE, self.tasks.closed()).await;
        link.close().await;
    }

    async fn reconnect(self: &Arc<Self>, backoff: &mut Backoff) -> Arc<Link> {
        loop {
            backoff.pause().await;
            match self.connect(Occasion::Recovery).await {
                Ok(link) => return link,
                Err(error) => self.report_down(error.to_string()),
            }
        }
    }

    fn report_down(&self, why: String) {
        tracing::warn!("{why}; trying again");
        self.enter(State::Down(why));
    }

    fn enter(&self, next: State) {
        self.state.send_modify(|state| {
            if !matches!(state, State::Closed) {
                *state = next;
            }
        });
    }

    async fn wait_for<T>(&self, mut pick: impl FnMut(&State) -> Option<T>) -> T {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(picked) = pick(&changes.borrow_and_update()) {
                return picked;
            }
            // It cannot fail: `self` holds the sender.
            let _ = changes.changed().await;
        }
    }

    /// The link as soon as there is one, or `None` once the transport is closed.
    pub(crate) async fn link(&self) -> Option<Arc<Link>> {
        self.wait_for(|state| match state {
            State::Up(link) if link.is_alive() => Some(Some(Arc::clone(link))),
            State::Closed => Some(None),
            _ => None,
        })
        .await
    }

    /// Resolves when this link is lost, or the transport is closed.
    pub(crate) async fn ended(&self, link: &Arc<Link>) {
        let is_current = |state: &State| matches!(state, State::Up(up) if Arc::ptr_eq(up, link));
        self.wait_for(|state| (!is_current(state)).then_some(()))
            .await;
    }

    pub(crate) async fn closed(&self) {
        self.wait_for(|state| matches!(state, State::Closed).then_some(()))
            .await;
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(*self.state.borrow(), State::Closed)
    }

    pub(crate) fn is_blocked(&self) -> bool {
        matches!(&*self.state.borrow(), State::Up(link) if link.publishing.blocked().is_some())
    }

    /// The connections stay open, on closing, until this is dropped.
    pub(crate) fn task_guard(&self) -> watch::Receiver<()> {
        self.tasks.subscribe()
    }

    pub(crate) fn set_trouble(&self, queue: &str, why: Option<String>) {
        match why {
            Some(why) => lock(&self.troubles).insert(queue.to_owned(), why),
            None => lock(&self.troubles).remove(queue),
        };
    }

    pub(crate) fn has_trouble(&self, key: &str) -> bool {
        lock(&self.troubles).contains_key(key)
    }

    pub(crate) fn health(&self) -> Health {
        match self.link_health() {
            Health::Healthy => {}
            other => return other,
        }
        let trouble = lock(&self.troubles).values().next().cloned();
        trouble
            .or_else(|| self.rejections.recent())
            .or_else(|| lock(&self.standing).second_consumer.clone())
            .map_or(Health::Healthy, Health::Degraded)
    }

    pub(crate) fn link_health(&self) -> Health {
        let broker = &self.broker;
        let trouble = match &*self.state.borrow() {
            State::Closed => return Health::Stopped,
            State::Down(why) => Some(why.clone()),
            State::Up(link) if !link.is_alive() => {
                Some(format!("the connection to {broker} was lost"))
            }
            State::Up(link) => {
                let replying = [&self.replying, &self.replying_directly].map(OnDemand::current);
                let mut publishing = replying
                    .iter()
                    .flatten()
                    .map(Arc::as_ref)
                    .chain([&link.publishing]);
                publishing
                    .find_map(Connection::blocked)
                    .map(|why| format!("{broker} has blocked publishing: {why}"))
            }
        };
        trouble.map_or(Health::Healthy, Health::Degraded)
    }

    pub(crate) fn begin_closing(&self) {
        self.enter(State::Closed);
    }

    pub(crate) async fn close(&self) {
        self.begin_closing();
        self.supervisor.closed().await;
    }
}
