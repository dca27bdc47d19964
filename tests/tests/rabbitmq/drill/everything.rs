//! Every fault in turn, under a stream of keyed commands with follow-ups.

use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::future::join_all;
use nimbus_core::catalog::MessageEntry;
use nimbus_tests::drill::{Audit, Event, is_full_size, report};
use nimbus_tests::rabbitmq::Node;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::broker_faults::own_node;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Freeze,
    HalfClose,
    Deploy,
    CutConsumers,
    CutSender,
    RestartBroker,
    KillBroker,
    CrashStore,
}

use Fault::*;

const FAULTS: [Fault; 10] = [
    Kill,
    Kill,
    Freeze,
    HalfClose,
    Deploy,
    CutConsumers,
    CutSender,
    RestartBroker,
    KillBroker,
    CrashStore,
];

struct Replica {
    worker: Worker,
    line: Proxy,
}

struct Drill {
    node: &'static Node,
    database: Cluster,
    journal: Journal,
    audit: Audit,
    replicas: Vec<Replica>,
    senders_line: Proxy,
}

impl Drill {
    /// The replica that ran the latest entry, once one that still lives has.
    async fn busy(&self) -> usize {
        let mut busy = None;
        let found = async || {
            let entries = self.journal.entries();
            let latest = entries.iter().rfind(
                |entry| matches!(&entry.event, Event::Started(run) if run.stream == Stream::Entries),
            );
            let process = latest.map(|entry| entry.process);
            busy = self
                .replicas
                .iter()
                .position(|each| Some(each.worker.id()) == process);
            busy.is_some()
        };
        self.journal.until("a replica is at work", found).await;
        busy.unwrap()
    }

    /// `sent` is how many entries there will be by the end of this round.
    async fn inflict(&mut self, fault: Fault, sent: u32) {
        let (busy, node) = (self.busy().await, self.node);
        let Replica { worker, line } = &mut self.replicas[busy];
        match fault {
            Kill => {
                worker.kill();
                worker.restart();
            }
            // The other replica must do all that is left, so this one wakes up far behind.
            Freeze => {
                worker.freeze();
                self.audit
                    .until_handled(&self.journal, Stream::FollowUps, sent)
                    .await;
                worker.thaw();
            }
            HalfClose => line.half_close(),
            Deploy => {
                for index in [busy, 1 - busy] {
                    let worker = &mut self.replicas[index].worker;
                    worker.terminate().await;
                    worker.restart();
                    worker.until_healthy(&self.journal).await;
                }
            }
            CutConsumers => self.replicas.iter().for_each(|each| each.line.cut()),
            CutSender => self.senders_line.cut(),
            RestartBroker | KillBroker => {
                let end = if matches!(fault, KillBroker) {
                    Node::kill
                } else {
                    Node::stop
                };
                let restarted = tokio::task::spawn_blocking(move || {
                    end(node);
                    node.resume();
                });
                restarted.await.unwrap();
            }
            CrashStore => {
                self.journal.note(Event::StoreLost);
                self.database.crash();
                tokio::time::sleep(LEASE).await;
                self.database.restart();
                self.until_healthy().await;
                self.journal.note(Event::StoreBack);
            }
        }
    }

    async fn until_healthy(&self) {
        for replica in &self.replicas {
            replica.worker.until_healthy(&self.journal).await;
        }
    }
}

/// `NIMBUS_SEED` chooses another order and timing, `NIMBUS_QUEUES=quorum` quorum queues, and
/// `NIMBUS_DRILL=full` 100,000 commands.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs RabbitMQ and PostgreSQL"]
async fn every_confirmed_keyed_command_is_handled_in_order_whatever_fails() {
    let seed: u64 = std::env::var("NIMBUS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let kind = std::env::var("NIMBUS_QUEUES").unwrap_or("classic".to_owned());
    let (accounts, per_round, repeats) = if is_full_size() {
        (200, 25, 2)
    } else {
        (50, 10, 1)
    };
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let mut faults = FAULTS.repeat(repeats);
    faults.sort_by_cached_key(|_| random.next_u32());

    let node = own_node().await;
    let (vhost, database, journal) = (
        node.vhost(),
        Cluster::new("fsync = off"),
        Journal::default(),
    );
    let settings = Settings {
        quorum: kind == "quorum",
        store: Some(database.create_database()),
        hosts: vec![Stream::Entries, Stream::FollowUps],
        failover_after: Some(LEASE),
        ..journal.settings()
    };
    let replica = |_| {
        let line = Proxy::to(node.port);
        // The broker takes two heartbeats to give up on a frozen replica.
        let broker = format!("{}?heartbeat=3", vhost.url_through(line.port()));
        let worker = Worker::spawn(
            WORKER,
            &Settings {
                broker,
                ..settings.clone()
            },
        );
        Replica { worker, line }
    };
    let mut drill = Drill {
        node: *node,
        database,
        journal,
        audit: Audit::default(),
        replicas: (0..2).map(replica).collect(),
        senders_line: Proxy::to(node.port),
    };
    drill.until_healthy().await;
    let bus = teller(&vhost.url_through(drill.senders_line.port())).await;
    let rival = catalog(&[("rival", MessageEntry::command("Drill", "PostEntry"))]);

    let (confirmed, round_size) = (AtomicU32::new(0), accounts * per_round);
    for (round, &fault) in (0..).zip(&faults) {
        let sending = join_all((0..accounts).map(async |account| {
            for number in round * per_round..(round + 1) * per_round {
                // Some are slow, so that a fault finds handlers that are running.
                let script = Script {
                    sleeps_millis: account % 4 * 20,
                    ..Script::default()
                };
                bus.send(PostEntry {
                    account,
                    number,
                    script,
                })
                .await
                .unwrap();
                confirmed.fetch_add(1, Ordering::Relaxed);
            }
        }));
        let moment = round * round_size + 1 + random.next_u32() % (round_size / 2);
        let failing = async {
            drill
                .audit
                .until_handled(&drill.journal, Stream::Entries, moment)
                .await;
            drill.inflict(fault, (round + 1) * round_size).await;
            assert_mentions(
                &Service::refusal(rabbit(&vhost), &rival).await,
                &["belongs to the endpoint `ledger`"],
            );
        };
        tokio::join!(sending, failing);
    }

    let confirmed = confirmed.into_inner();
    drill
        .audit
        .until_handled(&drill.journal, Stream::FollowUps, confirmed)
        .await;
    drill.until_healthy().await;
    // What a replica would still run late, or leave behind, shows only at its end.
    let store = nimbus_resolver::open(settings.store.unwrap())
        .await
        .unwrap();
    let finished = async || find(&store, Status::Pending).await.is_empty();
    drill.journal.until("no record is pending", finished).await;
    for replica in &mut drill.replicas {
        replica.worker.terminate().await;
    }
    drill
        .audit
        .until_handled(&drill.journal, Stream::Entries, confirmed)
        .await;
    let Audit { repeats, late, .. } = drill.audit;
    report(format!(
        "seed {seed}, {kind}: {confirmed} commands and as many follow-ups, {repeats} repeated runs \
         ({late} of them late), through {faults:?}"
    ));
    let topology = vhost.topology();
    let subscribers = topology
        .iter()
        .filter(|line| line.starts_with("binding Drill:PostEntry"));
    assert_eq!(
        Vec::from_iter(subscribers),
        ["binding Drill:PostEntry -> exchange ledger"]
    );
}
