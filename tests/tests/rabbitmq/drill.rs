//! A real service in processes of its own, while it, the broker and the network fail.

#[path = "../../src/bin/rabbit-worker/contracts.rs"]
#[allow(unreachable_pub)]
mod contracts;

use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use contracts::{OpenFile, PostEntry};
use futures_util::future::join_all;
use nimbus_core::catalog::MessageEntry;
use nimbus_core::{Bus, endpoint};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::proxy::Proxy;
use nimbus_tests::rabbitmq::{Node, Vhost};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tempfile::TempDir;

use crate::broker_faults::own_node;
use crate::support::*;

#[endpoint]
struct Teller;

async fn teller(url: &str) -> Bus {
    let broker = RabbitMq::new(url).timeout(5 * PATIENCE);
    Bus::builder()
        .transport(broker)
        .send_only::<Teller>()
        .start()
        .await
        .unwrap()
}

/// The replicas of the worker, and the journal that they share.
struct Workers {
    folder: TempDir,
    arguments: Vec<String>,
    running: Vec<Child>,
}

impl Workers {
    async fn start(vhost: &Vhost, url: &str, kind: &str, replicas: usize, keyed: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name).display().to_string();
        std::fs::write(path("journal"), "").unwrap();
        let mut arguments = vec![url.to_owned(), kind.to_owned(), path("journal")];
        arguments.extend(keyed.then(|| format!("sqlite://{}", path("store.db"))));
        let mut workers = Self {
            folder,
            arguments,
            running: Vec::new(),
        };
        workers.running = (0..replicas).map(|_| workers.spawn()).collect();
        eventually("a worker has subscribed", async || {
            vhost
                .topology()
                .iter()
                .any(|line| line.starts_with("binding Drill:"))
        })
        .await;
        workers
    }

    fn spawn(&self) -> Child {
        Command::new(env!("CARGO_BIN_EXE_rabbit-worker"))
            .args(&self.arguments)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap()
    }

    fn replace(&mut self, index: usize) {
        self.running[index].kill().unwrap();
        self.running[index].wait().unwrap();
        self.running[index] = self.spawn();
    }

    /// The process, key and number of each run of a handler.
    fn journal(&self) -> Vec<[u32; 3]> {
        let text = std::fs::read_to_string(self.folder.path().join("journal")).unwrap();
        let whole = text
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        let numbers = |line: &str| {
            line.split_whitespace()
                .map(|word| word.parse().unwrap())
                .collect::<Vec<u32>>()
        };
        whole
            .map(|line| numbers(line).try_into().unwrap())
            .collect()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for worker in &mut self.running {
            let _ = worker.kill().and_then(|()| worker.wait());
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillConsumer,
    CutConsumers,
    CutSender,
    RestartBroker,
    KillBroker,
}

const ACCOUNTS: u32 = 200;
const ENTRIES_PER_ROUND: u32 = 10;

/// Checks that no entry ran before an earlier one of its account, and counts the first runs.
fn first_runs(journal: &[[u32; 3]]) -> u32 {
    let mut next = [0; ACCOUNTS as usize];
    for &[_, account, number] in journal {
        let next = &mut next[account as usize];
        assert!(
            number <= *next,
            "account {account}: entry {number} ran before entry {next}"
        );
        *next = (*next).max(number + 1);
    }
    next.iter().sum()
}

async fn until_handled(workers: &Workers, count: u32) {
    let (mut handled, mut progressed) = (0, Instant::now());
    while handled < count {
        tokio::time::sleep(Duration::from_millis(200)).await;
        let now = first_runs(&workers.journal());
        if now > handled {
            (handled, progressed) = (now, Instant::now());
        }
        assert!(
            progressed.elapsed() < PATIENCE,
            "stuck at {handled} of {count} confirmed commands"
        );
    }
}

async fn restart(node: &'static Node, end: fn(&Node)) {
    let restarted = tokio::task::spawn_blocking(move || {
        end(node);
        node.resume();
    });
    restarted.await.unwrap();
}

/// `NIMBUS_SEED` chooses another order and timing, and `NIMBUS_QUEUES=quorum` quorum queues.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs RabbitMQ"]
async fn every_confirmed_keyed_command_is_handled_in_order_whatever_fails() {
    use Fault::*;
    let seed: u64 = std::env::var("NIMBUS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let kind = std::env::var("NIMBUS_QUEUES").unwrap_or("classic".to_owned());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let mut faults = [
        [KillConsumer; 3],
        [CutConsumers; 3],
        [CutSender, RestartBroker, KillBroker],
    ]
    .concat();
    faults.push(CutSender);
    faults.sort_by_cached_key(|_| random.next_u32());

    let node = own_node().await;
    let vhost = node.vhost();
    let (consumers_line, senders_line) = (Proxy::to(node.port), Proxy::to(node.port));
    let mut workers = Workers::start(
        &vhost,
        &vhost.url_through(consumers_line.port()),
        &kind,
        2,
        true,
    )
    .await;
    let bus = teller(&vhost.url_through(senders_line.port())).await;
    let rival = catalog(&[("rival", MessageEntry::command("Drill", "PostEntry"))]);

    let confirmed = AtomicU32::new(0);
    for (round, fault) in (0..).zip(&faults) {
        let earlier = confirmed.load(Ordering::Relaxed);
        let sending = join_all((0..ACCOUNTS).map(async |account| {
            for number in round * ENTRIES_PER_ROUND..(round + 1) * ENTRIES_PER_ROUND {
                bus.send(PostEntry { account, number }).await.unwrap();
                confirmed.fetch_add(1, Ordering::Relaxed);
            }
        }));
        let moment = earlier + 200 + random.next_u32() % 1200;
        let failing = async {
            while confirmed.load(Ordering::Relaxed) < moment {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            match fault {
                KillConsumer => {
                    until_handled(&workers, earlier + 1).await;
                    let [active, ..] = *workers.journal().last().unwrap();
                    workers.replace(
                        workers
                            .running
                            .iter()
                            .position(|worker| worker.id() == active)
                            .unwrap(),
                    );
                }
                CutConsumers => consumers_line.cut(),
                CutSender => senders_line.cut(),
                RestartBroker => restart(*node, Node::stop).await,
                KillBroker => restart(*node, Node::kill).await,
            }
            assert_mentions(
                &Service::refusal(rabbit(&vhost), &rival).await,
                &["belongs to the endpoint `ledger`"],
            );
        };
        tokio::join!(sending, failing);
        // The next fault then meets consumers that are at work.
        until_handled(&workers, moment).await;
    }

    let confirmed = confirmed.into_inner();
    until_handled(&workers, confirmed).await;
    let journal = workers.journal();
    assert_eq!((confirmed, first_runs(&journal)), (20_000, 20_000));
    let subscribers: Vec<_> = vhost
        .topology()
        .into_iter()
        .filter(|line| line.starts_with("binding Drill:"))
        .collect();
    assert_eq!(subscribers, ["binding Drill:PostEntry -> exchange ledger"]);
    // Past the test harness, which would keep it from a run that passes.
    let report = format!(
        "seed {seed}, {kind}: {confirmed} commands, {} duplicates, through {faults:?}\n",
        journal.len() - 20_000
    );
    std::io::Write::write_all(&mut std::io::stderr(), report.as_bytes()).unwrap();
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_message_that_kills_the_process_is_set_aside_alone() {
    for kind in ["classic", "quorum"] {
        let vhost = vhost();
        let mut workers = Workers::start(&vhost, &vhost.url(), kind, 1, false).await;
        let (bus, foreign) = (teller(&vhost.url()).await, Foreign::connect(&vhost).await);
        for number in 0..20 {
            bus.send(OpenFile {
                number,
                fatal: number == 5,
            })
            .await
            .unwrap();
        }
        eventually("all are handled or set aside", async || {
            if workers.running[0].try_wait().unwrap().is_some() {
                workers.replace(0);
            }
            let journal = workers.journal();
            (0..20).all(|number| journal.iter().any(|run| run[2] == number))
                && foreign.length("viewer_error").await > 0
        })
        .await;

        let kept =
            nimbus_core::Envelope::from_slice(&foreign.get("viewer_error").await.data).unwrap();
        assert_eq!(kept.message::<OpenFile>().unwrap().number, 5);
        assert_eq!(foreign.length("viewer_error").await, 0);
        assert_eq!(
            workers.journal().iter().filter(|run| run[1] == 1).count(),
            5,
            "crashes on a {kind} queue"
        );
    }
}
