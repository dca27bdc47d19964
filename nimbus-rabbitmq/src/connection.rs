//! One AMQP connection.

use std::io;
use std::net::Shutdown;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_compat::CompatExt;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lapin::{AsyncTcpStream, Channel, ConnectionProperties, ErrorKind, Event};
use nimbus_core::transport::TransportError;
use tokio::net::TcpStream;

use crate::broker::Broker;
use crate::failure::{ACCESS_REFUSED, Failure, NOT_ALLOWED, refused, unavailable, within};
use crate::frames::{Kit, Mended};
use crate::lock;
use crate::settings::Settings;

/// How long a polite goodbye may take. A blocked broker never answers one.
pub(crate) const GOODBYE: Duration = Duration::from_secs(5);
const HEAD_START: Duration = Duration::from_secs(1);

pub(crate) struct Connection {
    amqp: lapin::Connection,
    socket: Socket,
    blocked_by: Mutex<String>,
    settings: Settings,
}

/// A second handle on lapin's socket, which ends the connection whatever state lapin is in.
struct Socket(std::net::TcpStream);

impl Socket {
    fn cut(&self) {
        // It fails only if the connection has ended already.
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.cut();
    }
}

impl Connection {
    /// `purpose` is shown in the broker's list of connections.
    pub(crate) async fn open(settings: &Settings, purpose: &str) -> Result<Self, TransportError> {
        let (broker, limit) = (settings.broker()?, settings.timeout);
        let attempts = broker.nodes().into_iter().map(async |(position, node)| {
            let handshake = tokio::time::timeout(limit, Self::handshake(settings, &node, purpose));
            let connection = handshake.await.unwrap_or_else(|_| {
                Err(unavailable(format!(
                    "cannot connect to {node}: no answer within {limit:?}"
                )))
            })?;
            broker.prefer(position);
            Ok(connection)
        });
        first_success(attempts.collect())
            .await
            .map_err(|errors: Vec<TransportError>| {
                let all = Vec::from_iter(errors.iter().map(ToString::to_string)).join(". Also, ");
                match errors
                    .iter()
                    .any(|error| matches!(error, TransportError::Refused(_)))
                {
                    true => refused(all),
                    false => unavailable(all),
                }
            })
    }

    async fn handshake(
        settings: &Settings,
        broker: &Broker,
        purpose: &str,
    ) -> Result<Self, TransportError> {
        let tls = broker.uses_tls().then(|| settings.pems.client_config());
        let tls = tls.transpose().map_err(refused)?;
        let (stream, socket) = dial(broker)
            .await
            .map_err(|error| unavailable(format!("cannot connect to {broker}: {error}")))?;
        let mut stream = AsyncTcpStream::Plain(stream.compat());
        if let Some(config) = tls {
            let secured = stream
                .into_rustls(&config.into(), &broker.uri.authority.host)
                .await;
            stream = secured.map_err(|error| tls_error(broker, &error))?;
        }

        let frame_max = Arc::new(AtomicUsize::new(usize::MAX));
        let stream = AsyncTcpStream::Plain(Mended::new(stream, &frame_max));
        let stream = Mutex::new(Some(stream));
        let kit = Kit::current();
        let amqp = lapin::Connection::connector(
            broker.uri.clone(),
            kit.clone().into(),
            async move |_, _| {
                kit.adopt_this_thread();
                let stream = lock(&stream).take();
                stream.ok_or_else(|| io::Error::from(io::ErrorKind::NotConnected).into())
            },
            ConnectionProperties::default()
                .with_connection_name(format!("{} ({purpose})", program()).into()),
        );
        let amqp = amqp
            .await
            .map_err(|error| login_error(broker, &error.into()))?;
        // Zero means no limit, and AMQP allows none below 4096.
        if let agreed @ 4096.. = amqp.configuration().frame_max() {
            frame_max.store(agreed as usize, Ordering::Relaxed);
        }
        Ok(Self {
            amqp,
            socket,
            blocked_by: Mutex::new("low on memory or disk".to_owned()),
            settings: settings.clone(),
        })
    }

    /// A new channel, or `None` if the connection has none left.
    ///
    /// lapin never forgets why the broker closed a channel: opening one with that number fails
    /// with the old error. So each refusal uses up one of a connection's channels for good.
    pub(crate) async fn try_channel(&self) -> Result<Option<Channel>, Failure> {
        let usable = async {
            for _ in 0..self.amqp.configuration().channel_max() {
                match self.amqp.create_channel().await {
                    Err(error) if matches!(error.kind(), ErrorKind::ChannelsLimitReached) => break,
                    Err(_) if self.is_alive() => {}
                    opened => return opened.map(Some),
                }
            }
            Ok(None)
        };
        within(self.timeout(), usable)
            .await
            .map_err(|failure| Failure::silent(failure.text))
    }

    /// A new channel. A connection that has none left is ended, so that it is replaced.
    pub(crate) async fn channel(&self) -> Result<Channel, Failure> {
        self.try_channel().await?.ok_or_else(|| {
            self.cut();
            Failure::silent("the connection has no channel left")
        })
    }

    /// A second connection like this one.
    pub(crate) async fn another(&self, purpose: &str) -> Result<Self, Failure> {
        Self::open(&self.settings, purpose)
            .await
            .map_err(|error| Failure::silent(error.to_string()))
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.settings.timeout
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.amqp.status().connected()
    }

    /// The broker's reason, while it takes no messages.
    pub(crate) fn blocked(&self) -> Option<String> {
        self.amqp
            .status()
            .blocked()
            .then(|| lock(&self.blocked_by).clone())
    }

    pub(crate) fn frame_max(&self) -> usize {
        self.amqp.configuration().frame_max() as usize
    }

    /// Watches the connection until it ends, and says why it did.
    pub(crate) async fn lost(&self) -> String {
        let mut events = std::pin::pin!(self.amqp.events_listener());
        let mut why = "it was closed".to_owned();
        while self.is_alive() {
            // Not every ending has an event.
            match tokio::time::timeout(Duration::from_secs(1), events.next()).await {
                Ok(Some(Event::Error(error))) if !self.is_alive() => {
                    why = Failure::from(error).text
                }
                Ok(Some(Event::ConnectionBlocked(reason))) => {
                    tracing::warn!(reason, "RabbitMQ has blocked publishing");
                    *lock(&self.blocked_by) = reason;
                }
                Ok(Some(_)) | Err(_) => {}
                Ok(None) => break,
            }
        }
        why
    }

    /// Ends the connection at once, so that the broker takes its deliveries back.
    pub(crate) fn cut(&self) {
        self.socket.cut();
    }

    pub(crate) async fn close(&self) {
        if self.blocked().is_some()
            || within(GOODBYE, self.amqp.close(200, "OK".into()))
                .await
                .is_err()
        {
            self.cut();
        }
    }
}

/// Begins each attempt when the one before has failed or had its head start, so that a silent
/// host costs a moment rather than a timeout.
async fn first_success<T, E>(
    attempts: Vec<impl Future<Output = Result<T, E>>>,
) -> Result<T, Vec<E>> {
    let (mut running, mut errors) = (FuturesUnordered::new(), Vec::new());
    let mut waiting = attempts.into_iter();
    loop {
        running.extend(waiting.next());
        match tokio::time::timeout(HEAD_START, running.next()).await {
            Ok(Some(Ok(success))) => return Ok(success),
            Ok(Some(Err(error))) => errors.push(error),
            Ok(None) => return Err(errors),
            Err(_) => {}
        }
    }
}

async fn dial(broker: &Broker) -> io::Result<(TcpStream, Socket)> {
    let authority = &broker.uri.authority;
    let addresses = tokio::net::lookup_host((authority.host.as_str(), authority.port)).await?;
    let stream = first_success(addresses.map(TcpStream::connect).collect())
        .await
        .map_err(|mut errors| {
            errors
                .pop()
                .unwrap_or(io::ErrorKind::AddrNotAvailable.into())
        })?
        .into_std()?;
    stream.set_nodelay(true)?;
    let socket = Socket(stream.try_clone()?);
    Ok((TcpStream::from_std(stream)?, socket))
}

fn program() -> String {
    let path = std::env::current_exe().unwrap_or_default();
    path.file_stem()
        .map_or("nimbus".into(), |name| name.to_string_lossy().into_owned())
}

fn tls_error(broker: &Broker, error: &io::Error) -> TransportError {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => refused(format!(
            "{broker} has a certificate that is not trusted: {error}. Connect by a name that it \
             lists, and give a private authority with `.ca_certificate(pem)` or `--ca-certificate`"
        )),
        _ => unavailable(format!(
            "cannot start TLS with {broker}: {error}. Check that this is the broker's TLS port"
        )),
    }
}

fn login_error(broker: &Broker, failure: &Failure) -> TransportError {
    let (user, vhost) = (broker.user(), &broker.uri.vhost);
    match failure.code {
        Some(ACCESS_REFUSED) => refused(format!(
            "{broker} refused the login of the user `{user}`. Check the user name and the password"
        )),
        Some(NOT_ALLOWED) => refused(format!(
            "{broker} refused the virtual host `{vhost}` to the user `{user}` ({failure}). \
             Check that it exists, and that the user has permissions in it"
        )),
        Some(_) => unavailable(format!("cannot connect to {broker}: {failure}")),
        None => unavailable(format!(
            "cannot connect to {broker}: the handshake failed ({failure}). Check {}",
            if broker.uses_tls() {
                "whether the broker asks for a client certificate"
            } else {
                "that this is the broker's AMQP port, and use `amqps://` for a TLS port"
            }
        )),
    }
}
