//! A whole bus on a real broker, beside peers, full queues and an operator.

mod full_queues;
mod moving;
mod peers;
#[allow(unreachable_pub)]
mod service;

use std::time::Duration;

use nimbus_core::store::{Query, Status, Store};
use nimbus_core::transport::Health;
use nimbus_core::{Bus, BusBuilder, Retry};
use nimbus_tests::rabbitmq::Vhost;
use serde_json::{Value, json};
use service::*;
use tempfile::TempDir;

use crate::support::*;

struct Site {
    vhost: Vhost,
    peer: Foreign,
    seen: Seen,
    folder: TempDir,
}

impl Site {
    async fn new() -> Self {
        let vhost = vhost();
        Self {
            peer: Foreign::connect(&vhost).await,
            vhost,
            seen: Seen::default(),
            folder: TempDir::new().unwrap(),
        }
    }

    async fn store(&self) -> impl Store + use<> {
        let url = format!("sqlite://{}/store.db", self.folder.path().display());
        nimbus_resolver::connect(&url).await.unwrap()
    }

    async fn builder(&self, is_durable: bool) -> BusBuilder {
        let builder = Bus::builder()
            .transport(rabbit(&self.vhost))
            .retry(Retry::none())
            .request_timeout(PATIENCE)
            .state(self.seen.clone());
        match is_durable {
            true => builder.store(self.store().await),
            false => builder,
        }
    }

    async fn depot(&self, is_durable: bool) -> Bus {
        let builder = self.builder(is_durable).await.host::<Depot>();
        builder.prefetch(4).concurrency(4).start().await.unwrap()
    }

    fn runs(&self) -> Vec<String> {
        self.seen.runs.lock().unwrap().clone()
    }

    async fn until_run(&self, run: &str) {
        eventually(run, async || self.runs().iter().any(|each| each == run)).await;
    }

    /// Waits until there are records with this status, and gives their sessions.
    async fn sessions(&self, status: Status, count: usize) -> Vec<String> {
        let (store, mut query, mut found) = (self.store().await, Query::default(), Vec::new());
        query.status = Some(status);
        eventually(&format!("{count} records are {status}"), async || {
            found = store.find(&query).await.unwrap();
            found.len() == count
        })
        .await;
        let sessions = found.into_iter().rev();
        sessions.filter_map(|record| record.session).collect()
    }
}

async fn until_degraded(bus: &Bus, part: &str) {
    let mentions = async || matches!(bus.health(), Health::Degraded(why) if why.contains(part));
    eventually(&format!("health mentions {part:?}"), mentions).await;
}

async fn until_healthy(bus: &Bus) {
    eventually("health is good", async || bus.health() == Health::Healthy).await;
}
