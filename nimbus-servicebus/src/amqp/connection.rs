//! Connecting, and attaching links with a token that is kept fresh.

use std::sync::Arc;
use std::time::Duration;

use fe2o3_amqp::connection::ConnectionHandle;
use fe2o3_amqp::link::receiver::CreditMode;
use fe2o3_amqp::sasl_profile::SaslProfile;
use fe2o3_amqp::session::SessionHandle;
use fe2o3_amqp::types::definitions::{ReceiverSettleMode, SenderSettleMode};
use fe2o3_amqp::types::messaging::Source;
use fe2o3_amqp::{Receiver, Sender, Session};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_rustls::TlsConnector;

use super::{Requests, Task};
use crate::failure::{Cause, Failure, Result, persist, unless};
use crate::names;
use crate::settings::{self, Settings};

/// Milliseconds without a frame, after which the peer is given up. It is asked for one in half that.
const SILENCE: u32 = 60_000;
/// As many sessions as Service Bus allows.
const LAST_CHANNEL: u16 = 4999;

pub(crate) struct Connection {
    pub(crate) settings: Arc<Settings>,
    handle: Mutex<ConnectionHandle<()>>,
    /// Takes tokens. When it ends, the connection counts as lost.
    cbs: Requests,
    _session: SessionHandle<()>,
}

/// A link, on a session of its own so that none waits for another's window.
pub(crate) struct Link<T> {
    pub(crate) end: T,
    _session: SessionHandle<()>,
    _renewal: Task,
}

impl Connection {
    /// Connects, and has the credential checked.
    pub(crate) async fn open(settings: &Arc<Settings>) -> Result<Arc<Self>> {
        let (namespace, patience) = (&settings.namespace, settings.patience());
        let opening = async {
            let mut handle = dial(settings).await?;
            let mut session = Session::begin(&mut handle).await?;
            Ok(Arc::new(Self {
                settings: Arc::clone(settings),
                cbs: Requests::attach(&mut session, "$cbs").await?,
                handle: handle.into(),
                _session: session,
            }))
        };
        let opened = timeout(patience, opening).await;
        let connection = opened
            .unwrap_or_else(|_| Err(silence(patience)))
            .map_err(|failure| {
                let (host, port) = (&namespace.host, namespace.amqp_port());
                failure.during(format_args!("cannot connect to {host}:{port}"))
            })?;
        let bus = namespace.path(names::BUS);
        let checked = persist(patience, || connection.put_token(&bus)).await;
        unless(Cause::NotFound, checked).map_err(|failure| match failure.cause {
            Cause::Denied => failure.during(format_args!(
                "Service Bus at {namespace} refused the credential. Check the policy's name and \
                 its key, or the token, and this machine's clock"
            )),
            _ => failure,
        })?;
        Ok(connection)
    }

    /// Waits for the broker's answer. Silence is taken for a half-closed connection, and ends it.
    pub(crate) async fn bounded<T>(&self, answer: impl Future<Output = Result<T>>) -> Result<T> {
        let patience = self.settings.patience();
        tokio::select! {
            biased;
            answer = timeout(patience, answer) => {
                answer.unwrap_or_else(|_| Err(self.cbs.end(silence(patience))))
            }
            failure = self.lost() => Err(failure),
        }
    }

    pub(crate) async fn lost(&self) -> Failure {
        self.cbs.ended().await.during("the connection was lost")
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.cbs.has_ended()
    }

    pub(crate) async fn close(&self) {
        let closing = async { self.handle.lock().await.close().await };
        let _ = timeout(
            self.settings.patience().min(Duration::from_secs(5)),
            closing,
        )
        .await;
    }

    pub(crate) async fn sender(self: &Arc<Self>, path: &str) -> Result<Link<Sender>> {
        let (mut session, renewal) = self.prepare(path).await?;
        let builder = Sender::builder()
            .name(names::unique("nimbus-"))
            .target(path)
            .sender_settle_mode(SenderSettleMode::Unsettled);
        let end = self.bounded(async { Ok(builder.attach(&mut session).await?) });
        Ok(Link::new(end.await?, session, renewal))
    }

    /// In peek-lock mode, with no credit yet.
    pub(crate) async fn receiver(
        self: &Arc<Self>,
        path: &str,
        session_id: Option<&str>,
    ) -> Result<Link<Receiver>> {
        let (mut session, renewal) = self.prepare(path).await?;
        let mut source = Source::builder().address(path);
        if let Some(id) = session_id {
            source = source.add_to_filter_using_legacy_format("com.microsoft:session-filter", id);
        }
        let builder = Receiver::builder()
            .name(names::unique("nimbus-"))
            .source(source.build())
            .sender_settle_mode(SenderSettleMode::Unsettled)
            .receiver_settle_mode(ReceiverSettleMode::Second)
            .credit_mode(CreditMode::Manual)
            .auto_accept(false);
        let end = self.bounded(async { Ok(builder.attach(&mut session).await?) });
        Ok(Link::new(end.await?, session, renewal))
    }

    /// The node that renews a queue's locks.
    pub(crate) async fn requests(self: &Arc<Self>, path: &str) -> Result<Link<Requests>> {
        let node = format!("{path}/$management");
        let (mut session, renewal) = self.prepare(&node).await?;
        let end = self.bounded(Requests::attach(&mut session, &node)).await?;
        Ok(Link::new(end, session, renewal))
    }

    async fn prepare(self: &Arc<Self>, path: &str) -> Result<(SessionHandle<()>, Task)> {
        let mut due = self.put_token(path).await?;
        let begin = async { Ok(Session::begin(&mut *self.handle.lock().await).await?) };
        let session = self.bounded(begin).await?;
        let (connection, path) = (Arc::clone(self), path.to_owned());
        let renewal = Task::spawn(async move {
            while !connection.is_lost() {
                sleep_until(due).await;
                due = connection.put_token(&path).await.unwrap_or_else(|failure| {
                    tracing::warn!(path, %failure, "a token could not be renewed yet");
                    Instant::now() + Duration::from_secs(1)
                });
            }
        });
        Ok((session, renewal))
    }

    /// Says when to put the next.
    async fn put_token(&self, path: &str) -> Result<Instant> {
        let (settings, audience) = (&self.settings, self.settings.namespace.uri(path));
        let token = persist(settings.patience(), || settings.credential.token(&audience)).await?;
        let kind = match token.is_entra {
            true => "jwt",
            false => "servicebus.windows.net:sastoken",
        };
        let properties = [
            ("operation", "put-token"),
            ("type", kind),
            ("name", &audience),
        ];
        self.bounded(self.cbs.call(&properties, token.text.into()))
            .await?;
        Ok(token.renew_at)
    }
}

impl<T> Link<T> {
    fn new(end: T, session: SessionHandle<()>, renewal: Task) -> Self {
        Self {
            end,
            _session: session,
            _renewal: renewal,
        }
    }

    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Link<U> {
        Link::new(change(self.end), self._session, self._renewal)
    }
}

fn silence(patience: Duration) -> Failure {
    Cause::Passing.because(format_args!("no answer within {patience:?}"))
}

async fn dial(settings: &Settings) -> Result<ConnectionHandle<()>> {
    fn passing(error: impl std::fmt::Display) -> Failure {
        Cause::Passing.because(error)
    }
    let namespace = &settings.namespace;
    let host = namespace.host.trim_matches(['[', ']']);
    let socket = TcpStream::connect((host, namespace.amqp_port()))
        .await
        .map_err(passing)?;
    socket.set_nodelay(true).map_err(passing)?;
    let builder = fe2o3_amqp::Connection::builder()
        .container_id(names::unique("nimbus-"))
        .hostname(host)
        .channel_max(LAST_CHANNEL)
        .idle_time_out(SILENCE)
        .sasl_profile(SaslProfile::Anonymous);
    if namespace.is_emulator {
        return builder.open_with_stream(socket).await.map_err(passing);
    }

    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(settings.roots.iter().cloned());
    let config = ClientConfig::builder_with_provider(settings::cryptography())
        .with_safe_default_protocol_versions()
        .map_err(|error| Cause::Refused.because(error))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let name =
        ServerName::try_from(host.to_owned()).map_err(|error| Cause::Refused.because(error))?;
    let secured = TlsConnector::from(Arc::new(config))
        .connect(name, socket)
        .await;
    let secured = secured.map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidData => Cause::Refused.because(error),
        _ => passing(format_args!(
            "TLS failed ({error}). An emulator needs `UseDevelopmentEmulator=true`"
        )),
    })?;
    builder.open_with_stream(secured).await.map_err(passing)
}
