//! Each endpoint as an operator thinks of it: who runs it, and whether its work moves.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use nimbus_core::store::{Status, StoreError};
use nimbus_resolver::SqlStore;
use nimbus_resolver::operator::{EndpointCounts, Pause, SeenReplica};

/// Work that is this late, with nobody known to do it, is not merely between two steps.
pub(crate) const LATE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Service {
    pub counts: EndpointCounts,
    /// The live ones first, then the newest first.
    pub replicas: Vec<SeenReplica>,
    pub pause: Option<Pause>,
    /// When the first message of each unresolved status arrived.
    pub oldest: BTreeMap<Status, SystemTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    Stopped,
    /// No replica has reported: it only sends, or its Nimbus is too old to.
    Unknown,
}

impl State {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Running => "Running",
            Self::Stopped => "Stopped",
            Self::Unknown => "Unknown",
        }
    }
}

impl Service {
    /// Every endpoint that the store knows, by name.
    pub(crate) async fn all(store: &SqlStore) -> Result<Vec<Self>, StoreError> {
        let mut all = BTreeMap::<String, Self>::new();
        for counts in store.counts().await? {
            let service = all.entry(counts.endpoint.clone()).or_default();
            service.counts = counts;
        }
        for replica in store.replicas().await? {
            all.entry(replica.endpoint.clone())
                .or_default()
                .replicas
                .push(replica);
        }
        for pause in store.pauses().await? {
            let service = all.entry(pause.endpoint.clone()).or_default();
            service.pause = Some(pause);
        }
        for oldest in store.oldest().await? {
            let service = all.entry(oldest.endpoint).or_default();
            service.oldest.insert(oldest.status, oldest.received_at);
        }
        let named = all.into_iter().map(|(name, mut service)| {
            service.counts.endpoint = name;
            service.replicas.sort_by_key(|replica| !replica.is_alive);
            service
        });
        Ok(named.collect())
    }

    pub(crate) fn name(&self) -> &str {
        &self.counts.endpoint
    }

    pub(crate) fn count(&self, status: Status) -> u64 {
        self.counts
            .statuses
            .get(&status)
            .copied()
            .unwrap_or_default()
    }

    pub(crate) fn live(&self) -> usize {
        self.replicas
            .iter()
            .filter(|replica| replica.is_alive)
            .count()
    }

    pub(crate) fn state(&self) -> State {
        match self.replicas.first() {
            Some(replica) if replica.is_alive => State::Running,
            Some(_) => State::Stopped,
            None => State::Unknown,
        }
    }

    /// Its live replicas, or else the one that was seen last.
    pub(crate) fn current(&self) -> Vec<&SeenReplica> {
        match self.live() {
            0 => Vec::from_iter(self.replicas.iter().max_by_key(|replica| replica.seen_at)),
            live => Vec::from_iter(&self.replicas[..live]),
        }
    }

    /// Whether it has pending messages and no live replica to run them.
    pub(crate) fn is_unattended(&self) -> bool {
        let age = |since: &SystemTime| since.elapsed().unwrap_or_default();
        match (self.state(), self.oldest.get(&Status::Pending)) {
            (State::Running, _) | (_, None) => false,
            (State::Stopped, Some(_)) => true,
            (State::Unknown, Some(since)) => age(since) > LATE,
        }
    }

    /// Whether there is anything for `forget` to drop.
    pub(crate) fn is_remembered(&self) -> bool {
        self.counts.is_registered || !self.replicas.is_empty() || self.pause.is_some()
    }

    /// False for a forgotten endpoint of which only history is left.
    pub(crate) fn is_listed(&self) -> bool {
        self.is_remembered() || !self.oldest.is_empty()
    }
}

/// How a replica stands, in a word or two.
pub(crate) fn condition(replica: &SeenReplica) -> &'static str {
    match (replica.is_alive, replica.is_stopping) {
        (true, false) => "Live",
        (true, true) => "Stopping",
        (false, true) => "Stopped",
        (false, false) => "Lost",
    }
}
