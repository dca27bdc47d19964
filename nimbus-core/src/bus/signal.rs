//! Running until the process is told to stop.

use std::io;

use super::{Bus, Error, ShutdownReport};

impl Bus {
    /// Waits for SIGTERM or Ctrl-C, and then [shuts down](Self::shutdown). It also returns once
    /// another task has shut the bus down. A Ctrl-C during the shutdown ends the wait with an error.
    ///
    /// It needs the feature `signal`. From its first poll on, those signals no longer end the
    /// process by themselves.
    ///
    /// # Panics
    ///
    /// On a runtime without tokio's I/O driver, which `#[tokio::main]` enables.
    pub async fn run_until_signal(&self) -> Result<ShutdownReport, Error> {
        let deaf = |error| Error::Usage(format!("cannot listen for signals: {error}"));
        let (mut interrupt, mut terminate) = listen().map_err(deaf)?;
        tokio::select! {
            _ = interrupt.recv() => tracing::info!("interrupted; shutting down"),
            _ = terminate.recv() => tracing::info!("told to terminate; shutting down"),
            () = self.running().shared.stopping.wait() => {}
        }
        // Supervisors and wrappers repeat SIGTERM, and mean nothing more by it.
        tokio::select! {
            report = self.shutdown() => report,
            _ = interrupt.recv() => Err(Error::Usage(
                "the shutdown was interrupted before the running handlers had finished".to_owned(),
            )),
        }
    }
}

#[cfg(unix)]
fn listen() -> io::Result<(tokio::signal::unix::Signal, tokio::signal::unix::Signal)> {
    use tokio::signal::unix::{SignalKind, signal};
    Ok((
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    ))
}

/// A Windows container is stopped as if the system shut down.
#[cfg(windows)]
fn listen() -> io::Result<(
    tokio::signal::windows::CtrlC,
    tokio::signal::windows::CtrlShutdown,
)> {
    use tokio::signal::windows::{ctrl_c, ctrl_shutdown};
    Ok((ctrl_c()?, ctrl_shutdown()?))
}
