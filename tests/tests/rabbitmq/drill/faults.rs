//! Two replicas under a stream of keyed commands with follow-ups, and a fault in each round.

use std::sync::Arc;

use futures_util::future::join_all;
use nimbus_tests::drill::{Audit, Event, is_full_size, report};
use nimbus_tests::rabbitmq::Node;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::books::{Books, Hold};
use super::broker::{Broker, Line, on_its_own_thread};
use super::requests::Requests;
use super::*;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Kill,
    Freeze,
    HalfClose,
    Deploy,
    CutConsumers,
    CutSender,
    RestartBroker,
    KillBroker,
    /// One node of a cluster, which stays down until the round is done and a request is answered.
    KillNode(usize),
    CrashStore,
    // The rest are for transactions.
    /// The database commits, and the replica does not live to hear it.
    KillAtCommit,
    /// The database commits, and its answer is lost.
    CutAtCommit,
    /// A freeze that costs a replica its keys, but not its open transactions.
    Doze,
    CrashDatabase,
}

use Fault::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handlers {
    /// They may run twice, as far as the [`Audit`] allows.
    Plain,
    /// They take transactions in the store's database.
    BesideStore,
    /// They take transactions on a server of their own.
    ApartFromStore,
}

struct Replica {
    worker: Worker,
    line: Line,
    database_line: Option<Proxy>,
}

struct Drill<'a> {
    broker: &'a Broker,
    store: Arc<Cluster>,
    books: Option<Books>,
    journal: Journal,
    audit: Audit,
    replicas: Vec<Replica>,
    senders_line: Line,
    requests: Option<Requests>,
}

impl Drill<'_> {
    /// The replica that ran the latest entry, once one that still lives has.
    async fn busy(&self) -> usize {
        let mut busy = None;
        let found = async || {
            let entries = self.journal.entries();
            let latest = entries.iter().rfind(
                |entry| matches!(&entry.event, Event::Started(run) if run.stream == Stream::Entries),
            );
            busy = latest.and_then(|entry| self.replica_of(entry.process));
            busy.is_some()
        };
        self.journal.until("a replica is at work", found).await;
        busy.unwrap()
    }

    fn replica_of(&self, process: u32) -> Option<usize> {
        (self.replicas.iter()).position(|each| each.worker.id() == process)
    }

    async fn until_handled(&mut self, stream: Stream, count: u32) {
        match &self.books {
            Some(books) => books.until_rows(&self.journal, stream, count).await,
            None => self.audit.until_handled(&self.journal, stream, count).await,
        }
    }

    /// It strikes once a commit is held, or else `moment` entries are handled. `sent` is how many
    /// there will be by the end of this round.
    async fn inflict(&mut self, fault: Fault, hold: Option<Hold>, moment: u32, sent: u32) {
        let busy = if let Some(books) = self.books.as_ref().filter(|_| hold.is_some()) {
            (self.replica_of(books.committer(&self.journal).await)).unwrap()
        } else {
            // The audit counts a request as an entry.
            let answered = self.requests.as_ref().map_or(0, Requests::answered);
            self.until_handled(Stream::Entries, moment + answered).await;
            self.busy().await
        };
        let replica = &mut self.replicas[busy];
        match fault {
            Kill | KillAtCommit => {
                replica.worker.kill();
                replica.worker.restart();
            }
            // The other replica must do all that is left, so this one wakes up far behind.
            Freeze => {
                replica.worker.freeze();
                self.until_handled(Stream::FollowUps, sent).await;
                self.replicas[busy].worker.thaw();
            }
            Doze => {
                replica.worker.freeze();
                tokio::time::sleep(2 * LEASE).await;
                replica.worker.thaw();
            }
            HalfClose => replica.line.proxies.iter().for_each(Proxy::half_close),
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
            CutAtCommit => replica.database_line.as_ref().unwrap().cut(),
            RestartBroker => self.broker.restart(Node::stop).await,
            KillBroker => self.broker.restart(Node::kill).await,
            KillNode(position) => {
                let node = &self.broker.nodes()[position];
                node.kill();
                self.until_handled(Stream::FollowUps, sent).await;
                (self
                    .requests
                    .as_ref()
                    .unwrap()
                    .until_answered(&self.journal))
                .await;
                on_its_own_thread(|| node.resume()).await;
            }
            CrashStore => self.crash(&self.store).await,
            CrashDatabase => self.crash(&self.books.as_ref().unwrap().cluster).await,
        }
        if let Some(hold) = hold {
            hold.release().await;
        }
    }

    async fn crash(&self, cluster: &Cluster) {
        self.journal.note(Event::StoreLost);
        cluster.crash();
        tokio::time::sleep(LEASE).await;
        cluster.restart();
        self.until_healthy().await;
        self.journal.note(Event::StoreBack);
    }

    async fn until_healthy(&self) {
        for replica in &self.replicas {
            replica.worker.until_healthy(&self.journal).await;
        }
    }
}

impl Replica {
    fn spawn(broker: &Broker, books: Option<&Books>, mut settings: Settings) -> Self {
        let line = broker.line();
        settings.broker = match broker {
            // It takes two heartbeats to give up on a frozen replica.
            Broker::Rabbit(..) => format!("{}?heartbeat=3", line.url),
            Broker::ServiceBus(_) => line.url.clone(),
        };
        let database_line = books.map(|books| {
            let line = Proxy::to(books.cluster.port());
            let [direct, through] = [books.cluster.port(), line.port()].map(|it| format!(":{it}/"));
            settings.database = Some(books.url.replace(&direct, &through));
            line
        });
        Self {
            worker: Worker::spawn(WORKER, &settings),
            line,
            database_line,
        }
    }
}

async fn send(teller: &Bus, books: Option<&Books>, account: u32, number: u32) {
    if let Some(books) = books {
        return books.send(teller, account, number).await;
    }
    // Some are slow, so that a fault finds handlers that are running.
    let script = Script {
        sleeps_millis: account % 4 * 20,
        ..Script::default()
    };
    let entry = PostEntry {
        account,
        number,
        script,
    };
    teller.send(entry).await.unwrap();
}

/// `NIMBUS_SEED` chooses another order and timing, `NIMBUS_QUEUES=quorum` quorum queues, and
/// `NIMBUS_DRILL=full` 5,000 commands for each fault.
pub async fn run(broker: Broker, handlers: Handlers, mut faults: Vec<Fault>) {
    let seed: u64 = std::env::var("NIMBUS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (accounts, per_round) = if is_full_size() { (200, 25) } else { (50, 10) };
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    faults.sort_by_cached_key(|_| random.next_u32());

    let senders_line = broker.line();
    let new_database = || {
        let cluster = Arc::new(Cluster::new("fsync = off"));
        (cluster.create_database(), cluster)
    };
    let ((store_url, store), journal) = (new_database(), Journal::default());
    let mut settings = Settings {
        quorum: broker.has_quorum_queues(),
        store: Some(store_url.clone()),
        // Three nodes can starve a replica for longer than a short lease.
        failover_after: (broker.nodes().len() <= 1).then_some(LEASE),
        ..journal.settings()
    };
    let (books, command, owner) = if handlers == Handlers::Plain {
        settings.hosts = vec![Stream::Entries, Stream::FollowUps];
        (None, "PostEntry", "ledger")
    } else {
        let (url, cluster) = match handlers {
            Handlers::BesideStore => (store_url.clone(), Arc::clone(&store)),
            _ => new_database(),
        };
        let books = Books::open(cluster, url, senders_line.patient_bus()).await;
        (Some(books), "BookEntry", "bookkeeper")
    };
    let replica = |_| Replica::spawn(&broker, books.as_ref(), settings.clone());
    let mut drill = Drill {
        broker: &broker,
        store,
        books: books.clone(),
        journal,
        audit: Audit::default(),
        replicas: (0..2).map(replica).collect(),
        senders_line,
        requests: None,
    };
    drill.until_healthy().await;
    let teller = drill.senders_line.patient_bus().send_only::<Teller>();
    let bus = teller.start().await.unwrap();
    if broker.nodes().len() > 1 {
        drill.requests = Some(Requests::start(broker.line()).await);
    }

    let (began, round_size) = (std::time::Instant::now(), accounts * per_round);
    for (round, &fault) in (0..).zip(&faults) {
        let numbers = round * per_round..(round + 1) * per_round;
        let hold = match (fault, &books) {
            (KillAtCommit | CutAtCommit, Some(books)) => Some(books.hold(numbers.start + 2).await),
            _ => None,
        };
        let sending = join_all((0..accounts).map(async |account| {
            for number in numbers.clone() {
                send(&bus, books.as_ref(), account, number).await;
            }
        }));
        let moment = round * round_size + 1 + random.next_u32() % (round_size / 2);
        let failing = async {
            (drill.inflict(fault, hold, moment, (round + 1) * round_size)).await;
            broker.assert_one_consumer(command, owner).await;
        };
        tokio::join!(sending, failing);
        println!("{fault:?} was over after {:.0?}", began.elapsed());
    }

    let confirmed = round_size * faults.len() as u32;
    drill.until_handled(Stream::FollowUps, confirmed).await;
    drill.until_healthy().await;
    let requests = match drill.requests.take() {
        Some(requests) => requests.finish(&drill.journal).await,
        None => String::new(),
    };
    // What a replica would still run late, or leave behind, shows only at its end.
    let store = nimbus_resolver::open(store_url).await.unwrap();
    let finished = async || match &books {
        Some(books) if !books.is_relayed().await => false,
        _ => find(&store, Status::Pending).await.is_empty(),
    };
    drill.journal.until("nothing is pending", finished).await;
    for replica in &mut drill.replicas {
        replica.worker.terminate().await;
    }
    drill.until_handled(Stream::Entries, confirmed).await;
    let result = if let Some(books) = &books {
        books.assert_once_and_in_order(confirmed).await;
        let undone = drill.journal.started().len() - confirmed as usize;
        format!("one row for each, {undone} runs of commands rolled back")
    } else {
        let Audit { repeats, late, .. } = drill.audit;
        format!("{repeats} repeated runs ({late} of them late)")
    };
    report(format!(
        "seed {seed}, {}, {handlers:?}: {confirmed} commands and as many follow-ups in {:.0?}, \
         {result}{requests}, through {faults:?}",
        broker.name(),
        began.elapsed()
    ));
    broker.assert_one_consumer(command, owner).await;
}
