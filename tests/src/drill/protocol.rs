//! What a test and its workers tell each other. Workers include this file by its path.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A worker's one argument, as JSON. What is unset keeps the bus's default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// Holds the journal, and the gates that handlers wait for.
    pub folder: PathBuf,
    pub broker: String,
    pub quorum: bool,
    pub store: Option<String>,
    /// With one, it also hosts the endpoints whose handlers take transactions.
    pub database: Option<String>,
    /// The endpoints to host, by the stream that each handles.
    pub hosts: Vec<Stream>,
    pub concurrency: Option<usize>,
    pub prefetch: Option<u16>,
    pub prefetch_bytes: Option<usize>,
    pub failover_after: Option<Duration>,
    pub shutdown_deadline: Option<Duration>,
    /// How many retries, and how far apart.
    pub retry: Option<(u32, Duration)>,
}

/// The messages of one endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stream {
    /// Keyed commands, at `ledger`.
    Entries,
    /// The keyed events that their handler publishes, at `auditor`.
    FollowUps,
    /// Commands without a key, at `viewer`.
    Files,
}

/// One run of a handler. The messages of a key are numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub stream: Stream,
    pub key: u32,
    pub number: u32,
    pub message_id: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// The bus has started, or its health has changed.
    Healthy,
    Degraded(String),
    Started(Run),
    /// The handler has seen its context cancelled, and goes on.
    Cancelled(Run),
    Succeeded(Run),
    Failed(Run),
    /// Noted once the process has died without a shutdown, or just before the test kills it.
    Killed,
    /// Noted once the process has stopped.
    Frozen,
    /// Noted before the process goes on.
    Thawed,
    /// Noted by the test, under its own id, before the store goes and after it is back.
    StoreLost,
    StoreBack,
}

/// A line of the journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub process: u32,
    pub event: Event,
}

/// Appends to the journal in one write, so that the lines of several processes do not mix.
pub fn note(folder: &Path, process: u32, event: Event) {
    let line = serde_json::to_string(&Entry { process, event }).unwrap() + "\n";
    let mut journal = File::options()
        .append(true)
        .open(folder.join("journal"))
        .unwrap();
    journal.write_all(line.as_bytes()).unwrap();
}
