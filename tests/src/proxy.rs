//! A TCP proxy on loopback whose connections a test can cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// Forwards to one local port until it is dropped.
#[derive(Debug)]
pub struct Proxy {
    port: u16,
    state: Arc<State>,
}

#[derive(Debug, Default)]
struct State {
    connections: Mutex<Vec<Arc<Connection>>>,
    /// How many more bytes the server may send on one connection. Zero is no limit.
    stall_after: AtomicUsize,
    stalled: AtomicBool,
    refusing: AtomicBool,
    silent: AtomicBool,
    dropped: AtomicBool,
}

#[derive(Debug)]
struct Connection {
    client: TcpStream,
    server: TcpStream,
    /// The client is not told that the server's side has ended.
    half_closed: AtomicBool,
}

impl Proxy {
    /// Starts a proxy in front of `target`.
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        let state = Arc::clone(&proxy.state);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut connections = state.connections.lock().unwrap();
                if state.dropped.load(Ordering::SeqCst) {
                    break;
                }
                if !state.refusing.load(Ordering::SeqCst)
                    && let Ok(server) = TcpStream::connect(("127.0.0.1", target))
                {
                    let connection = Arc::new(Connection {
                        client,
                        server,
                        half_closed: AtomicBool::new(false),
                    });
                    for from_server in [false, true] {
                        let (connection, state) = (Arc::clone(&connection), Arc::clone(&state));
                        thread::spawn(move || connection.forward(from_server, &state));
                    }
                    connections.push(connection);
                }
            }
        });
        proxy
    }

    /// Where it listens.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Ends every open connection.
    pub fn cut(&self) {
        for connection in self.state.connections.lock().unwrap().drain(..) {
            let _ = connection.client.shutdown(Shutdown::Both);
            let _ = connection.server.shutdown(Shutdown::Both);
        }
    }

    /// Ends only the server's side of every open connection. Their clients hear nothing more.
    pub fn half_close(&self) {
        for connection in self.state.connections.lock().unwrap().iter() {
            connection.half_closed.store(true, Ordering::SeqCst);
            let _ = connection.server.shutdown(Shutdown::Both);
        }
    }

    /// Stops reading from the server on a connection that has brought this many more bytes, as a
    /// client does that freezes in the middle of an answer, until [`restore`](Self::restore).
    pub fn stall_after(&self, bytes: usize) {
        self.state.stall_after.store(bytes, Ordering::SeqCst);
    }

    /// Whether a connection has come to that limit.
    pub fn has_stalled(&self) -> bool {
        self.state.stalled.load(Ordering::SeqCst)
    }

    /// Ends every connection, and each new one, until [`restore`](Self::restore).
    pub fn refuse(&self) {
        self.state.refusing.store(true, Ordering::SeqCst);
        self.cut();
    }

    /// Keeps connections open but loses all that they carry, until [`restore`](Self::restore).
    pub fn silence(&self) {
        self.state.silent.store(true, Ordering::SeqCst);
    }

    /// Lets new connections through again. Those that lost data are ended.
    pub fn restore(&self) {
        self.cut();
        self.stall_after(0);
        self.state.stalled.store(false, Ordering::SeqCst);
        self.state.silent.store(false, Ordering::SeqCst);
        self.state.refusing.store(false, Ordering::SeqCst);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.dropped.store(true, Ordering::SeqCst);
        self.restore();
        // Wakes the listener.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Connection {
    fn forward(&self, from_server: bool, state: &State) {
        let (mut from, mut to) = (&self.client, &self.server);
        if from_server {
            (from, to) = (to, from);
        }
        let _ = to.set_nodelay(true);
        let is_half_closed = || self.half_closed.load(Ordering::SeqCst);
        let limit =
            || Some(state.stall_after.load(Ordering::SeqCst)).filter(|&n| from_server && n > 0);
        let (mut buffer, mut counted) = (vec![0; 64 * 1024], 0);
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            counted = limit().map_or(0, |_| counted + length);
            while limit().is_some_and(|limit| counted > limit) {
                state.stalled.store(true, Ordering::SeqCst);
                thread::sleep(Duration::from_millis(20));
            }
            let is_lost = state.silent.load(Ordering::SeqCst) || is_half_closed();
            if !is_lost && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        if !is_half_closed() {
            let _ = to.shutdown(Shutdown::Both);
        }
    }
}
