//! A real service in processes of its own, while it, the broker, the store and the network fail.

mod books;
pub mod broker;
#[path = "../../../src/bin/rabbit-worker/contracts.rs"]
#[allow(unreachable_pub)]
mod contracts;
mod crashes;
mod everything;
mod failover;
pub mod faults;
mod large;
mod nameless;
mod parked;
mod requests;
mod sharing;
mod traffic;
mod upgrade;

use std::time::{Duration, SystemTime};

use contracts::{OpenFile, PostEntry, Script};
use futures_util::future::try_join_all;
use lapin::BasicProperties;
use nimbus_core::store::{Action, ActionKind, Query, Status, Store, Summary};
use nimbus_core::{Bus, endpoint};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::drill::{Journal, Settings, Stream, Worker};
use nimbus_tests::postgres::Cluster;
use nimbus_tests::proxy::Proxy;
use nimbus_tests::rabbitmq::Vhost;
use serde_json::{Value, json};

use crate::support::*;

const WORKER: &str = env!("CARGO_BIN_EXE_rabbit-worker");

/// Short, so that the tests are quick, but long enough for a busy machine to renew it.
const LEASE: Duration = Duration::from_secs(3);

#[endpoint]
struct Teller;

async fn teller(url: &str) -> Bus {
    let broker = RabbitMq::new(url).timeout(5 * PATIENCE);
    let builder = Bus::builder().transport(broker).send_only::<Teller>();
    builder.start().await.unwrap()
}

/// One test's virtual host, database and journal.
struct Site {
    vhost: Vhost,
    journal: Journal,
    teller: Bus,
    /// What its workers start with.
    settings: Settings,
}

impl Site {
    async fn without_store(hosts: Stream) -> Self {
        let (vhost, journal) = (vhost(), Journal::default());
        let settings = Settings {
            broker: vhost.url(),
            hosts: vec![hosts],
            failover_after: Some(LEASE),
            ..journal.settings()
        };
        let teller = teller(&vhost.url()).await;
        Self {
            vhost,
            journal,
            teller,
            settings,
        }
    }

    async fn new(hosts: Stream) -> Self {
        let mut site = Self::without_store(hosts).await;
        site.settings.store = Some(Cluster::shared().create_database());
        site
    }

    async fn worker(&self) -> Worker {
        Worker::start(WORKER, &self.settings, &self.journal).await
    }

    /// A worker whose way to the store is the proxy.
    async fn worker_behind_proxy(&self) -> (Worker, Proxy) {
        let port = Cluster::shared().port();
        let (proxy, mut settings) = (Proxy::to(port), self.settings.clone());
        let [direct, through] = [port, proxy.port()].map(|port| format!(":{port}/"));
        settings.store = settings.store.map(|url| url.replace(&direct, &through));
        (Worker::start(WORKER, &settings, &self.journal).await, proxy)
    }

    async fn post(&self, account: u32, number: u32, script: Script) {
        let entry = PostEntry {
            account,
            number,
            script,
        };
        self.teller.send(entry).await.unwrap();
    }

    /// Sends messages that do not wait for one another: files, or the first entries of accounts.
    async fn send_each(&self, numbers: impl IntoIterator<Item = u32>, script: &Script) {
        let send = |number| {
            let script = script.clone();
            match self.settings.hosts[0] {
                Stream::Files => self.teller.send(OpenFile { number, script }),
                _ => self.teller.send(PostEntry {
                    account: number,
                    number: 0,
                    script,
                }),
            }
        };
        try_join_all(numbers.into_iter().map(send)).await.unwrap();
    }

    /// Publishes as a peer would, straight to the exchange of a contract.
    async fn publish(&self, contract: &str, body: &Value, properties: BasicProperties) {
        let (exchange, body) = (format!("Drill:{contract}"), body.to_string());
        let foreign = Foreign::connect(&self.vhost).await;
        foreign
            .publish(&exchange, "", body.as_bytes(), properties)
            .await;
    }

    async fn until_started(&self, count: usize) {
        let started = async || self.journal.started().len() >= count;
        self.journal
            .until(&format!("{count} runs have started"), started)
            .await;
    }

    async fn until_running(&self, worker: &Worker, count: usize) {
        let running = async || {
            let started = self.journal.started();
            started
                .iter()
                .filter(|(process, _)| *process == worker.id())
                .count()
                >= count
        };
        self.journal
            .until(&format!("{count} handlers run side by side"), running)
            .await;
    }

    /// Waits for as long as there is progress.
    async fn until_succeeded(&self, count: usize) {
        let what = format!("{count} runs have succeeded");
        let succeeded = || self.journal.succeeded().len();
        while let Some(before) = Some(succeeded()).filter(|so_far| *so_far < count) {
            (self.journal.until(&what, async || succeeded() > before)).await;
        }
    }

    async fn store(&self) -> impl Store {
        nimbus_resolver::open(self.settings.store.as_ref().unwrap())
            .await
            .unwrap()
    }

    /// Waits until that many records have the status.
    async fn records(&self, status: Status, count: usize) -> Vec<Summary> {
        let (store, mut found) = (self.store().await, Vec::new());
        let what = format!("{count} records are {status:?}");
        let enough = async || {
            found = find(&store, status).await;
            found.len() == count
        };
        self.journal.until(&what, enough).await;
        found
    }

    async fn resubmit(&self, records: &[Summary]) {
        let store = self.store().await;
        let action = Action::new(ActionKind::Resubmit, "a test", SystemTime::now());
        for Summary {
            endpoint,
            message_id,
            ..
        } in records
        {
            assert!(store.act(endpoint, message_id, &action).await.unwrap());
        }
    }
}

async fn find(store: &impl Store, status: Status) -> Vec<Summary> {
    let mut query = Query::default();
    (query.status, query.limit) = (Some(status), Some(1000));
    store.find(&query).await.unwrap()
}

/// The least that a peer's envelope has.
fn envelope(contract: &str, message: Value) -> Value {
    json!({ "messageType": [format!("urn:message:Drill:{contract}")], "message": message })
}

/// The one gate that most tests need.
const GATE: &str = "gate";

fn waiting() -> Script {
    Script {
        waits_for: Some(GATE.to_owned()),
        ..Script::default()
    }
}

fn failing() -> Script {
    Script {
        fails_until: Some(GATE.to_owned()),
        ..Script::default()
    }
}
