//! The transport as users and the bus see it.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use nimbus_core::__tooling::environment;
use nimbus_core::catalog::Catalog;
use nimbus_core::topology::Topology;
use nimbus_core::transport::{
    Abilities, Health, Intake, Outgoing, Receiver, ReplyQueue, Transport, TransportError,
};
use nimbus_core::{BoxError, BoxFuture};

use crate::amqp::Connection;
use crate::credential::Credential;
use crate::failure::{Cause, Result};
use crate::management::Management;
use crate::send::Publisher;
use crate::settings::Options;
use crate::shared::Shared;
use crate::{Provision, names, provision, receive};

const REPLIES_PREFETCH: u16 = 256;
/// What the Standard tier's 256 KB leave for an envelope, beside a message's usual properties.
const LARGEST_ENVELOPE: usize = 255 * 1024;

/// The Azure Service Bus transport: give it to `Bus::builder().transport(..)`.
///
/// It connects when the bus starts, and from then on reconnects by itself. Dropping it
/// disconnects.
///
/// ```
/// # use std::time::Duration;
/// let broker = nimbus_servicebus::ServiceBus::new(
///     "Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=billing;SharedAccessKey=secret",
/// )
/// .timeout(Duration::from_secs(20));
/// assert!(!format!("{broker:?}").contains("secret"));
/// ```
#[must_use]
pub struct ServiceBus {
    options: Options,
    /// Holds `None` if it was closed before it started.
    running: OnceLock<Option<Running>>,
}

struct Running {
    shared: Arc<Shared>,
    publisher: Publisher,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.shared.begin_closing();
    }
}

impl ServiceBus {
    /// A transport for a namespace's connection string, or with [`entra_id`](Self::entra_id) just
    /// `sb://NAME.servicebus.windows.net`. One that is not valid is reported at start-up.
    ///
    /// A path in the `Endpoint` starts the name of every entity, so that several systems can share
    /// a namespace. `UseDevelopmentEmulator=true` means plain AMQP and HTTP, on the stated port.
    pub fn new(connection_string: impl AsRef<str>) -> Self {
        Self {
            options: Options::new(connection_string.as_ref()),
            running: OnceLock::new(),
        }
    }

    /// A transport for the connection string in `NIMBUS_BROKER`, with an emulator's
    /// [management API](Self::management) in `NIMBUS_MANAGEMENT` if that is set: the variables that
    /// `nb` reads. Its `NIMBUS_ENTRA_TOKEN` would expire, so use [`entra_id`](Self::entra_id).
    pub fn from_env() -> std::result::Result<Self, TransportError> {
        let refused = |why: String| TransportError::Refused(why.into());
        let form = "the namespace's connection string";
        let broker = Self::new(environment::required(environment::BROKER, form).map_err(refused)?);
        let management = environment::optional(environment::MANAGEMENT).map_err(refused)?;
        Ok(match management {
            Some(url) => broker.management(url),
            None => broker,
        })
    }

    /// Signs in with Entra ID, in place of a key. `token` gives an access token for the scope
    /// `https://servicebus.azure.net/.default` and its expiry, and is called again half way there.
    pub fn entra_id<F>(mut self, token: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(String, SystemTime), BoxError>> + Send + 'static,
    {
        let fetch = Arc::new(move || Box::pin(token()) as BoxFuture<'static, _>);
        self.options.credential = Some(Credential::Entra(fetch, Arc::default()));
        self
    }

    /// Changes no topology, and refuses to start unless `nb topology apply` has provided it.
    /// Without the Manage right it cannot look, and starts if it can read its queues.
    pub fn verify_only(mut self) -> Self {
        self.options.verify_only = true;
        self
    }

    /// How long to keep trying a send or a declaration, through throttling and reconnections.
    /// The default is 60 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = timeout;
        self
    }

    /// The lock duration of new queues, from 5 seconds to 5 minutes; the default is 30 seconds.
    /// Locks are renewed, so this limits no handler: it is how long a dead replica's messages wait.
    pub fn lock_duration(mut self, duration: Duration) -> Self {
        self.options.lock_duration = duration;
        self
    }

    /// Where the management API is, if not at the `Endpoint`: `http://localhost:5300`, say, for an
    /// emulator.
    pub fn management(mut self, url: impl Into<String>) -> Self {
        self.options.management = Some(url.into());
        self
    }

    /// Trusts the authorities in the contents of this PEM file, in place of the system's.
    /// Repeatable.
    pub fn ca_certificate(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.options.authorities.push(pem.into());
        self
    }

    /// Compares the namespace with a whole catalog or changes it, as `nb topology` does.
    pub fn provision<'a>(&'a self, catalog: &'a Catalog) -> Provision<'a> {
        Provision::new(&self.options, catalog)
    }

    fn running(&self) -> Result<&Running> {
        match self.running.get() {
            Some(Some(running)) if !running.shared.is_closing() => Ok(running),
            Some(_) => Err(Cause::Closed.because("the transport is closed")),
            None => Err(Cause::Refused.because("the Service Bus transport has not been started")),
        }
    }

    async fn connect(&self, topology: &Topology) -> Result<Running> {
        let settings = self.options.settle()?;
        provision::check_names(&settings.namespace, topology)?;
        let (connection, management) = (
            Connection::open(&settings).await?,
            Management::new(&settings),
        );
        let may_look = provision::for_service(&connection, &management, topology).await?;
        let shared = Shared::start(connection, management, topology);
        Ok(Running {
            publisher: Publisher::new(&shared, may_look),
            shared,
        })
    }
}

impl Transport for ServiceBus {
    fn is_durable(&self) -> bool {
        true
    }

    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.largest_envelope = Some(LARGEST_ENVELOPE);
        abilities.returns_unkeyed_in_order = false;
        abilities.receives_again = true;
        abilities.reports_unrouted = self
            .running()
            .is_ok_and(|it| it.publisher.owners.may_look());
        abilities
    }

    fn start<'a>(&'a self, topology: &'a Topology) -> BoxFuture<'a, Result<(), TransportError>> {
        Box::pin(async move {
            if self.running.get().is_none()
                && self
                    .running
                    .set(Some(self.connect(topology).await?))
                    .is_ok()
            {
                return Ok(());
            }
            let why = "a `ServiceBus` serves one bus, once. Create another for this bus";
            Err(Cause::Refused.because(why).into())
        })
    }

    fn address(&self, name: &str) -> String {
        // Only a contract's name has a colon. MassTransit spells `Shop:Charge` as `Shop/Charge`.
        let (name, query) = match name.contains(':') {
            true => (name.replace(':', "/"), "?type=topic"),
            false => (name.to_owned(), ""),
        };
        match &self.options.namespace {
            Ok(namespace) => namespace.uri(&namespace.path(&name)) + query,
            Err(_) => format!("sb:{name}"),
        }
    }

    fn send(&self, message: Outgoing) -> BoxFuture<'_, Result<(), TransportError>> {
        Box::pin(async move { self.running()?.publisher.send(&message).await })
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
        Box::pin(async move { Ok(receive::receive(&self.running()?.shared, queue, intake).await?) })
    }

    fn receive_replies(&self) -> BoxFuture<'_, Result<ReplyQueue, TransportError>> {
        Box::pin(async move {
            let queue = names::unique(names::REPLIES_PREFIX);
            let receiver = self.receive(&queue, REPLIES_PREFETCH).await?;
            Ok((self.address(&queue) + "?autodelete=300", receiver))
        })
    }

    fn health(&self) -> Health {
        match self.running() {
            Ok(running) => running.shared.health(),
            Err(failure) if failure.cause == Cause::Closed => Health::Stopped,
            Err(failure) => Health::Degraded(failure.to_string()),
        }
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if let Some(Running { shared, .. }) = self.running.get_or_init(|| None) {
                shared.close().await;
            }
        })
    }
}

impl fmt::Debug for ServiceBus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (address, health) = (self.address(""), self.health());
        write!(f, "ServiceBus({address}, {health:?})")
    }
}
