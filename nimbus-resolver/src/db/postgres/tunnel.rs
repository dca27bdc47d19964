//! TLS that trusts only the roots of `sslrootcert`.
//!
//! sqlx adds those to the system's roots, and takes neither a verifier nor a socket from its
//! caller. So it connects to a port on loopback, and each connection is carried on from there. Other
//! programs can reach that port too, and must not borrow the client's certificate: the driver proves
//! itself by asking for a secret in place of the database.

use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use nimbus_core::Result;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;

use super::connect::CONNECT_TIMEOUT;

/// The protocol's `SSLRequest`: its length, and its code.
const ASK_FOR_TLS: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];
/// PostgreSQL's own limit.
const LONGEST_STARTUP: u32 = 10_000;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// The server, and how to be sure of it.
pub(super) struct Upstream {
    pub(super) host: String,
    /// Where to connect, if not to `host`.
    pub(super) address: Option<String>,
    pub(super) port: u16,
    pub(super) database: String,
    pub(super) needs_tls: bool,
    pub(super) tls: ClientConfig,
}

/// Takes connections until it is dropped. Those that are open by then go on.
pub(super) struct Tunnel {
    port: u16,
    secret: String,
    accepting: AbortHandle,
    /// Should the task's runtime end first, no other program may get the port, and the password.
    _listener: Arc<TcpListener>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

impl Tunnel {
    pub(super) async fn open(upstream: Upstream) -> Result<Self> {
        let mut random = [0; 16];
        let source = upstream.tls.crypto_provider().secure_random;
        (source.fill(&mut random)).map_err(|_| "the system gives no random numbers")?;
        let secret = format!("{:032x}", u128::from_ne_bytes(random));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = Arc::new(listener.map_err(|error| {
            format!("checking sslrootcert needs a port on loopback, and got none: {error}")
        })?);
        let port = listener.local_addr()?.port();
        let accepting = tokio::spawn(accept(listener.clone(), upstream, secret.clone()));
        Ok(Self {
            port,
            secret,
            accepting: accepting.abort_handle(),
            _listener: listener,
        })
    }

    pub(super) fn entered_by(&self, options: PgConnectOptions) -> PgConnectOptions {
        options
            .hostaddr(Ipv4Addr::LOCALHOST)
            .port(self.port)
            .database(&self.secret)
            .ssl_mode(PgSslMode::Disable)
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn accept(listener: Arc<TcpListener>, upstream: Upstream, secret: String) {
    let shared = Arc::new((upstream, secret));
    loop {
        let Ok((driver, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };
        let shared = shared.clone();
        // The driver learns of a failure as its connection closes.
        tokio::spawn(async move { carry(driver, &shared.0, &shared.1).await });
    }
}

async fn carry(mut driver: TcpStream, upstream: &Upstream, secret: &str) -> io::Result<()> {
    driver.set_nodelay(true)?;
    let startup = startup(&mut driver, secret, &upstream.database);
    let startup = timeout(CONNECT_TIMEOUT, startup).await??;
    let mut server = match timeout(CONNECT_TIMEOUT, upstream.connect()).await? {
        Ok(server) => server,
        Err(error) => return driver.write_all(&refusal(&error)).await,
    };
    server.write_all(&startup).await?;
    server.flush().await?;
    // Either side's end is the end: a server that has vanished would never close its half.
    let (mut from_driver, mut to_driver) = driver.split();
    let (mut from_server, mut to_server) = tokio::io::split(server);
    tokio::select! {
        sent = tokio::io::copy(&mut from_driver, &mut to_server) => sent.map(drop),
        received = tokio::io::copy(&mut from_server, &mut to_driver) => received.map(drop),
    }
}

/// Reads the driver's first message, and gives it with the database in place of the secret.
async fn startup(driver: &mut TcpStream, secret: &str, database: &str) -> io::Result<Vec<u8>> {
    let length = driver.read_u32().await?.clamp(4, LONGEST_STARTUP);
    let mut body = vec![0; length as usize - 4];
    driver.read_exact(&mut body).await?;
    let mut words: Vec<_> = body.split(|byte| *byte == 0).collect();
    let word = words.iter_mut().find(|word| **word == secret.as_bytes());
    *word.ok_or(ErrorKind::PermissionDenied)? = database.as_bytes();
    Ok(with_length(&words.join(&0)))
}

impl Upstream {
    async fn connect(&self) -> io::Result<Box<dyn Stream>> {
        let address = self.address.as_ref().unwrap_or(&self.host);
        let mut server = TcpStream::connect((address.as_str(), self.port)).await?;
        server.set_nodelay(true)?;
        server.write_all(&ASK_FOR_TLS).await?;
        match server.read_u8().await? {
            b'S' => {}
            b'N' if !self.needs_tls => return Ok(Box::new(server)),
            _ => return Err(io::Error::other("the server does not offer TLS")),
        }
        let name = ServerName::try_from(self.host.clone()).map_err(io::Error::other)?;
        let connector = TlsConnector::from(Arc::new(self.tls.clone()));
        match connector.connect(name, server).await {
            Ok(server) => Ok(Box::new(server)),
            Err(error) => Err(io::Error::other(format!(
                "TLS with the roots of sslrootcert failed: {error}"
            ))),
        }
    }
}

/// An `ErrorResponse`, by which the cause reaches the driver's caller.
fn refusal(error: &io::Error) -> Vec<u8> {
    // The pool tries again after "cannot connect now", as it does when it is refused itself.
    let code = match error.kind() {
        ErrorKind::ConnectionRefused => "57P03",
        _ => "08001",
    };
    let cause = error.to_string().replace('\0', "");
    let fields = format!("SFATAL\0VFATAL\0C{code}\0M{cause}\0\0");
    [b"E".as_slice(), &with_length(fields.as_bytes())].concat()
}

fn with_length(body: &[u8]) -> Vec<u8> {
    let length = u32::try_from(body.len() + 4).unwrap_or(u32::MAX);
    [&length.to_be_bytes(), body].concat()
}
