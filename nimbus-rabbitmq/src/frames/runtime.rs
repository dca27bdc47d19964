//! What lapin runs on: Tokio, with our stream in place of a bare socket.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use async_rs::Tokio;
use async_rs::traits::{Executor, Reactor, RuntimeKit};
use async_rs::util::Task;
use futures_io::{AsyncRead, AsyncWrite};
use futures_util::Stream;
use lapin::AsyncTcpStream;
use tracing::dispatcher::{self, DefaultGuard, Dispatch};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::Mended;

/// lapin takes the type of its stream from this.
#[derive(Clone, Debug)]
pub(crate) struct Kit {
    tokio: Tokio,
    /// lapin logs every "no" of the broker as an error, and some clean endings. To us a "no" is
    /// often just an answer, and we report the real failures. With `lapin=debug` it may speak.
    quiet: bool,
}

impl Kit {
    pub(crate) fn current() -> Self {
        // Setting any subscriber would end a program's fallback from `tracing` to `log`.
        let is_subscribed = dispatcher::get_default(|current| !current.is::<NoSubscriber>());
        Self {
            tokio: Tokio::current(),
            quiet: is_subscribed && !tracing::enabled!(target: "lapin", tracing::Level::DEBUG),
        }
    }

    /// To be called on the thread that lapin starts for a connection.
    pub(crate) fn adopt_this_thread(&self) {
        thread_local!(static QUIET: Cell<Option<DefaultGuard>> = const { Cell::new(None) });
        QUIET.set(
            self.quiet
                .then(|| dispatcher::set_default(&Dispatch::none())),
        );
    }
}

impl RuntimeKit for Kit {}

impl Executor for Kit {
    type Task<T: Send + 'static> = <Tokio as Executor>::Task<T>;

    fn block_on<T, F: Future<Output = T>>(&self, future: F) -> T {
        self.tokio.block_on(future)
    }

    fn spawn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        future: F,
    ) -> Task<Self::Task<T>> {
        match self.quiet {
            true => self.tokio.spawn(future.with_subscriber(Dispatch::none())),
            false => self.tokio.spawn(future),
        }
    }

    fn spawn_blocking<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        work: F,
    ) -> Task<Self::Task<T>> {
        self.tokio.spawn_blocking(work)
    }
}

impl Reactor for Kit {
    type TcpStream = Mended<AsyncTcpStream<<Tokio as Reactor>::TcpStream>>;
    type Sleep = <Tokio as Reactor>::Sleep;

    fn register<H>(&self, _: H) -> io::Result<impl AsyncRead + AsyncWrite + Send + Unpin + 'static>
    where
        H: Read + Write + Send + 'static,
    {
        Err::<Self::TcpStream, _>(io::ErrorKind::Unsupported.into())
    }

    fn sleep(&self, duration: Duration) -> Self::Sleep {
        self.tokio.sleep(duration)
    }

    fn interval(&self, period: Duration) -> impl Stream<Item = Instant> + Send + 'static {
        self.tokio.interval(period)
    }

    /// We dial, and give lapin the stream.
    fn tcp_connect_addr(
        &self,
        _: SocketAddr,
    ) -> impl Future<Output = io::Result<Self::TcpStream>> + Send + 'static {
        std::future::ready(Err(io::ErrorKind::Unsupported.into()))
    }
}
