//! The transport as users and the bus see it.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use nimbus_core::__tooling::StoreProbe;
use nimbus_core::__tooling::environment;
use nimbus_core::BoxFuture;
use nimbus_core::catalog::Catalog;
use nimbus_core::topology::Topology;
use nimbus_core::transport::{
    Abilities, Health, Intake, Outgoing, Receiver, Transport, TransportError,
};

use crate::consume::{Consumers, Source};
use crate::failure::refused;
use crate::link::Shared;
use crate::publish::Publisher;
use crate::settings::Settings;
use crate::{Provision, address, names};

const REPLIES_PREFETCH: u16 = 1024;

/// The RabbitMQ transport: give it to `Bus::builder().transport(..)`.
///
/// It connects when the bus starts, and from then on reconnects by itself. Dropping it
/// disconnects.
///
/// ```
/// # use std::time::Duration;
/// let broker = nimbus_rabbitmq::RabbitMq::new("amqps://billing:secret@broker.internal/shop")
///     .quorum_queues()
///     .timeout(Duration::from_secs(10));
/// assert!(!format!("{broker:?}").contains("secret"));
/// ```
#[must_use]
pub struct RabbitMq {
    settings: Settings,
    /// Holds `None` if it was closed before it started.
    running: OnceLock<Option<Running>>,
}

struct Running {
    shared: Arc<Shared>,
    publisher: Arc<Publisher>,
    consumers: Consumers,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.shared.begin_closing();
    }
}

impl RabbitMq {
    /// A transport for `amqp://USER:PASSWORD@HOST:PORT/VHOST`, or `amqps://` for TLS. Every part
    /// but the host is optional, and a cluster's hosts are listed as `HOST:PORT,HOST:PORT`. A URL
    /// that is not valid is reported at start-up.
    pub fn new(url: impl AsRef<str>) -> Self {
        Self {
            settings: Settings::new(url.as_ref()),
            running: OnceLock::new(),
        }
    }

    /// A transport for the URL in `NIMBUS_BROKER`, with the [management API](Self::management) in
    /// `NIMBUS_MANAGEMENT` if that is set: the variables that `nb` reads.
    pub fn from_env() -> Result<Self, TransportError> {
        let form = "amqp://USER:PASSWORD@HOST:PORT/VHOST";
        let url = environment::required(environment::BROKER, form).map_err(refused)?;
        let mut broker = Self::new(url);
        broker.settings.management =
            environment::optional(environment::MANAGEMENT).map_err(refused)?;
        Ok(broker)
    }

    /// Declares replicated quorum queues in place of classic ones. An existing queue cannot
    /// change its type.
    pub fn quorum_queues(mut self) -> Self {
        self.settings.quorum = true;
        self
    }

    /// Changes no topology, and refuses to start unless `nb topology apply` has provided it.
    pub fn verify_only(mut self) -> Self {
        self.settings.verify_only = true;
        self
    }

    /// How long to wait for the broker: for a connection, a declaration, or the confirmation of a
    /// message, reconnections included. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// How often a running service looks for its exchanges. Every twelfth time it also restores
    /// its bindings, and looks for second consumers. The default is 5 seconds.
    pub fn check_every(mut self, interval: Duration) -> Self {
        self.settings.check_every = interval;
        self
    }

    /// Trusts the authorities in the contents of this PEM file, in place of the system's.
    /// Repeatable.
    pub fn ca_certificate(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.settings.pems.authorities.push(pem.into());
        self
    }

    /// Presents a certificate to the broker: the contents of the PEM files of its chain and key.
    pub fn client_certificate(
        mut self,
        chain: impl Into<Vec<u8>>,
        key: impl Into<Vec<u8>>,
    ) -> Self {
        self.settings.pems.identity = Some((chain.into(), key.into()));
        self
    }

    /// Also checks the real bindings, through the management API at a URL such as
    /// `https://broker.internal:15671`. It logs in as the broker's user, unless this URL names one.
    pub fn management(mut self, url: impl Into<String>) -> Self {
        self.settings.management = Some(url.into());
        self
    }

    /// Compares the broker with a whole catalog or changes it, as `nb topology` does.
    ///
    /// ```no_run
    /// # async fn run(catalog: nimbus_core::catalog::Catalog) -> nimbus_core::Result<()> {
    /// let broker = nimbus_rabbitmq::RabbitMq::new("amqp://localhost").management("http://localhost:15672");
    /// println!("{}", broker.provision(&catalog).prune(true).apply().await?);
    /// # Ok(())
    /// # }
    /// ```
    pub fn provision<'a>(&'a self, catalog: &'a Catalog) -> Provision<'a> {
        Provision::new(&self.settings, catalog)
    }

    fn running(&self) -> Result<&Running, TransportError> {
        match self.running.get() {
            Some(Some(running)) if !running.shared.is_closed() => Ok(running),
            Some(_) => Err(TransportError::Closed),
            None => Err(refused("the RabbitMQ transport has not been started")),
        }
    }
}

impl Transport for RabbitMq {
    fn is_durable(&self) -> bool {
        true
    }

    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.receives_again = true;
        abilities
    }

    fn start<'a>(&'a self, topology: &'a Topology) -> BoxFuture<'a, Result<(), TransportError>> {
        Box::pin(async move {
            let used = || refused("a `RabbitMq` serves one bus, once. Create another for this bus");
            if self.running.get().is_some() {
                return Err(used());
            }
            let shared = Shared::start(&self.settings, topology).await?;
            let publisher = Arc::new(Publisher::new(&shared));
            let consumers = Consumers::new(&shared, &publisher);
            self.running
                .set(Some(Running {
                    shared,
                    publisher,
                    consumers,
                }))
                .map_err(|_| used())
        })
    }

    fn lend_store(&self, probe: Arc<dyn StoreProbe>) {
        if let Ok(running) = self.running() {
            running.shared.store.get_or_init(|| probe);
        }
    }

    fn address(&self, name: &str) -> String {
        match &self.settings.broker {
            Ok(broker) => address::of(broker, name),
            Err(_) => format!("exchange:{}", address::escape(name)),
        }
    }

    fn send(&self, message: Outgoing) -> BoxFuture<'_, Result<(), TransportError>> {
        Box::pin(async move { self.running()?.publisher.send(message).await })
    }

    fn receive<'a>(
        &'a self,
        queue: &'a str,
        prefetch: u16,
    ) -> BoxFuture<'a, Result<Box<dyn Receiver>, TransportError>> {
        self.receive_with(queue, Intake::new(prefetch))
    }

    fn receive_with<'a>(
        &'a self,
        queue: &'a str,
        intake: Intake,
    ) -> BoxFuture<'a, Result<Box<dyn Receiver>, TransportError>> {
        let source = Source {
            queue: queue.to_owned(),
            intake,
            replies: false,
        };
        Box::pin(async move { self.running()?.consumers.receive(source).await })
    }

    fn receive_replies(
        &self,
    ) -> BoxFuture<'_, Result<(String, Box<dyn Receiver>), TransportError>> {
        Box::pin(async move {
            let queue = names::new_reply_queue();
            // Without the query, MassTransit declares a durable exchange, is refused, and loops.
            let address = format!("{}?temporary=true", self.address(&queue));
            let source = Source {
                queue,
                intake: Intake::new(REPLIES_PREFETCH),
                replies: true,
            };
            Ok((address, self.running()?.consumers.receive(source).await?))
        })
    }

    fn health(&self) -> Health {
        match self.running() {
            Ok(running) => running.shared.health(),
            Err(TransportError::Closed) => Health::Stopped,
            Err(error) => Health::Degraded(error.to_string()),
        }
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if let Some(running) = self.running.get_or_init(|| None) {
                running.shared.close().await;
            }
        })
    }
}

impl fmt::Debug for RabbitMq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RabbitMq")
            .field("address", &self.address(""))
            .field("health", &self.health())
            .finish_non_exhaustive()
    }
}
