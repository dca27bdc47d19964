//! Fills each store, and times what an operator waits for. It fails if a page takes 200 ms.
//!
//! Its arguments are `[MESSAGES] [memory] [sqlite] [postgres]`. Where `NIMBUS_NB` names an `nb`,
//! it also times the pages of that console over HTTP.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write, read_to_string};
use std::net::TcpStream;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use nimbus_core::store::{
    Arrival, Attempt, Change, Claim, MemoryStore, Outcome, Query, Status, Store,
};
use nimbus_resolver::{SqlStore, connect, operator::ErrorFilter};
use nimbus_tests::postgres::Cluster;

const TARGET: Duration = Duration::from_millis(200);
const BATCH: u64 = 250;
const ENDPOINTS: u64 = 8;
const TYPES: u64 = 10;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let words = Vec::from_iter(std::env::args().skip(1));
    let (sizes, stores): (Vec<_>, Vec<_>) = words.iter().partition(|w| w.parse::<u64>().is_ok());
    let size = sizes.first().map_or(1_000_000, |n| n.parse().unwrap());
    let known = ["memory", "sqlite", "postgres"];
    assert!(
        stores.iter().all(|name| known.contains(&name.as_str())),
        "stores: {known:?}"
    );
    let wanted = |name| stores.is_empty() || stores.iter().any(|word| *word == name);

    let mut slowest = Duration::ZERO;
    if wanted("memory") {
        for live_keys in [0, 100_000] {
            memory(size.min(200_000), live_keys).await;
        }
    }
    if wanted("sqlite") {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}/bench.db", folder.path().display());
        slowest = slowest.max(measure("SQLite", &url, size).await);
    }
    if wanted("postgres") {
        let cluster = Cluster::new("");
        slowest = slowest.max(measure("PostgreSQL", &cluster.create_database(), size).await);
    }
    println!("\nslowest page: {slowest:.1?}, against a target of {TARGET:?}");
    ExitCode::from(u8::from(slowest >= TARGET))
}

/// One call for each change, as on a bus with one message at a time.
async fn memory(size: u64, live_keys: u64) {
    let store = MemoryStore::new();
    let keyed = |n| {
        let mut arrival = arrival(n);
        (arrival.session, arrival.ordered) = (Some(guid(n)), true);
        Change::Admit(arrival)
    };
    let live = Vec::from_iter((size..size + live_keys).map(keyed));
    store.apply("endpoint", &live).await.unwrap();
    let mut took = Duration::ZERO;
    for first in (0..size).step_by(BATCH as usize) {
        let pairs = (first..size.min(first + BATCH)).map(|n| [keyed(n), outcome(n, None)]);
        let changes = Vec::from_iter(pairs.flatten());
        let start = Instant::now();
        for change in changes.chunks(1) {
            store.apply("endpoint", change).await.unwrap();
        }
        took += start.elapsed();
    }
    let each = took.div_f64(size as f64);
    println!("memory, {live_keys} live keys: {each:.2?} to admit and finish a message");
}

async fn measure(name: &str, url: &str, size: u64) -> Duration {
    let store = connect(url).await.unwrap();
    let start = Instant::now();
    fill(&store, size).await;
    let rate = size as f64 / start.elapsed().as_secs_f64();
    println!("\n{name}: {size} messages admitted and finished at {rate:.0} a second");
    println!("{:52}{:>6}{:>10}{:>10}", "", "rows", "median", "slowest");

    let overview = async || {
        let counts = store.counts().await.unwrap();
        let blocked = store.blocked_sessions(None, None, 100).await.unwrap();
        counts.len() + blocked.len() + store.failure_groups(None, 100).await.unwrap().len()
    };
    let mut slowest = time(
        "overview: counts, blocked sessions, failure groups",
        overview,
    )
    .await;
    let claim = Claim::new(100, at(size), at(size + 1));
    let idle = async || store.claim("endpoint0", &claim).await.unwrap().len();
    slowest = slowest.max(time("a claim that finds nothing", idle).await);
    let waiting = async || {
        store
            .waiting("endpoint1", "stuck", 100)
            .await
            .unwrap()
            .len()
    };
    slowest = slowest.max(time("waiting in the stuck session", waiting).await);

    let largest_group = store
        .failure_groups(None, 1)
        .await
        .unwrap()
        .pop()
        .map(|g| g.id);
    for filters in PAGES {
        let mut query = Query::default();
        filters
            .split(' ')
            .for_each(|filter| set(&mut query, filter, size));
        let errors = ErrorFilter {
            group: largest_group.clone().filter(|_| filters.contains("group")),
            text: filters.strip_prefix("error=").map(str::to_owned),
        };
        let page = async || store.find_in(&query, Some(&errors)).await.unwrap().len();
        slowest = slowest.max(time(filters, page).await);
    }
    store.close().await;
    if let Some(nb) = std::env::var_os("NIMBUS_NB") {
        slowest = slowest.max(console(&nb, url).await);
    }
    slowest
}

/// Its "rows" are KiB of HTML.
async fn console(nb: &OsStr, url: &str) -> Duration {
    let mut command = Command::new(nb);
    command.args(["console", "--port", "0", "--store", url]);
    command.env_remove("NIMBUS_CONSOLE_TOKEN");
    let mut console = command.stdout(Stdio::piped()).spawn().expect("NIMBUS_NB");
    let mut lines = BufReader::new(console.stdout.take().unwrap()).lines();
    let greeting = lines.next().unwrap().unwrap();
    let address = greeting.split('/').nth(2).unwrap();
    let mut slowest = Duration::ZERO;
    for path in CONSOLE_PAGES {
        let page = async || {
            let mut stream = TcpStream::connect(address).unwrap();
            let request = format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n");
            stream.write_all(request.as_bytes()).unwrap();
            let answer = read_to_string(stream).unwrap();
            // Find tries every kind of search before it answers 404.
            let status = if path.starts_with("/find") { 404 } else { 200 };
            assert!(answer.starts_with(&format!("HTTP/1.0 {status}")), "{path}");
            answer.len() / 1024
        };
        slowest = slowest.max(time(path, page).await);
    }
    console.kill().and_then(|()| console.wait()).unwrap();
    slowest
}

/// Message 251 blocks the stuck session.
const CONSOLE_PAGES: &[&str] = &[
    "/",
    "/failures",
    "/sessions",
    "/messages",
    "/messages?session=stuck",
    "/messages?error=nowhere",
    "/messages/1",
    "/messages/251",
    "/messages/251/edit",
    "/messages/501",
    "/waiting",
    "/services",
    "/catalog",
    "/find?q=nowhere",
    "/confirm?action=skip&all=yes&error=declined",
    "/metrics",
    "/health",
];

/// Many are common filters that together match little or nothing.
const PAGES: &[&str] = &[
    "everything",
    "deep",
    "id",
    "endpoint",
    "type",
    "rare-type",
    "completed",
    "failed",
    "skipped",
    "endpoint type completed deep",
    "endpoint rare-type failed",
    "session",
    "hot-session",
    "hot-session endpoint",
    "hot-session failed",
    "hot-session conversation",
    "hot-session hot-conversation",
    "stuck-session deferred",
    "stuck-session completed",
    "conversation",
    "hot-conversation type",
    "hot-conversation deferred",
    "lately",
    "long-ago",
    "a-minute",
    "a-minute failed",
    "long-ago endpoint completed",
    "a-minute hot-session",
    "group",
    "group hot-session",
    "error=declined",
    "error=nowhere",
];

fn set(query: &mut Query, filter: &str, size: u64) {
    let middle = size / 2;
    match filter {
        "everything" | "group" => {}
        _ if filter.starts_with("error=") => {}
        "deep" => query.before = Some(size / 10),
        "id" => query.message_id = Some(id(middle).to_string()),
        "endpoint" => query.endpoint = Some("endpoint3".into()),
        "type" => query.message_type = Some(urn(4).to_string()),
        "rare-type" => query.message_type = Some(urn(TYPES).to_string()),
        "session" => query.session = Some(guid(1000).to_string()),
        "hot-session" => query.session = Some("hot".into()),
        "stuck-session" => query.session = Some("stuck".into()),
        "conversation" => query.conversation_id = Some(id(1000).to_string()),
        "hot-conversation" => query.conversation_id = Some("import".into()),
        "lately" => query.since = Some(at(size - size / 100)),
        "long-ago" => query.until = Some(at(size / 100)),
        "a-minute" => (query.since, query.until) = (Some(at(middle)), Some(at(middle + 60))),
        status => query.status = Some(status.parse().unwrap()),
    }
}

/// The first run is cold, and counts.
async fn time(name: &str, page: impl AsyncFn() -> usize) -> Duration {
    let (mut times, mut rows) = ([Duration::ZERO; 5], 0);
    for took in &mut times {
        let start = Instant::now();
        rows = page().await;
        *took = start.elapsed();
    }
    times.sort();
    println!("{name:52}{rows:6}{:>10.1?}{:>10.1?}", times[2], times[4]);
    times[4]
}

/// As a bus does it: each batch finishes the last one's messages and admits the next.
async fn fill(store: &SqlStore, size: u64) {
    let mut changes = vec![Vec::new(); ENDPOINTS as usize];
    for first in (0..size).step_by(BATCH as usize) {
        let (index, numbers) = (endpoint_of(first), first..size.min(first + BATCH));
        let batch = &mut changes[index as usize];
        batch.extend(numbers.clone().map(|n| Change::Admit(arrival(n))));
        store
            .apply(&format!("endpoint{index}"), batch)
            .await
            .unwrap();
        let ends = numbers.filter(|n| !is_stuck(*n) || *n == BATCH).map(|n| {
            let fails = is_stuck(n) || (index >= 2 && n % 97 == 0);
            let cause = ["declined", "expired", "is unknown"][n as usize % 3];
            outcome(n, fails.then(|| format!("card {n} {cause}")))
        });
        *batch = ends.collect();
    }
    for (index, batch) in changes.iter().enumerate() {
        store
            .apply(&format!("endpoint{index}"), batch)
            .await
            .unwrap();
    }
}

fn endpoint_of(n: u64) -> u64 {
    n / BATCH % ENDPOINTS
}

/// One session is blocked from the start, and gathers a fortieth of all messages.
fn is_stuck(n: u64) -> bool {
    endpoint_of(n) == 1 && n.is_multiple_of(5)
}

/// One endpoint has a single hot session, and another a single conversation.
fn arrival(n: u64) -> Arrival {
    let body = format!(
        r#"{{"messageId":"{}","message":"{}"}}"#,
        id(n),
        guid(n).repeat(18)
    );
    let mut arrival = Arrival::new(id(n), body, at(n));
    arrival.message_type = urn(if n % 100_000 == 7 { TYPES } else { n % TYPES });
    arrival.ordered = true;
    arrival.session = Some(match endpoint_of(n) {
        0 => "hot".into(),
        _ if is_stuck(n) => "stuck".into(),
        _ => guid(n),
    });
    let is_import = endpoint_of(n) == 2;
    arrival.conversation_id = Some(if is_import {
        "import".into()
    } else {
        id(n - n % 4)
    });
    arrival
}

fn outcome(n: u64, error: Option<String>) -> Change {
    let status = error.as_ref().map_or(Status::Completed, |_| Status::Failed);
    let mut attempt = Attempt::new(1, at(n), at(n));
    attempt.error.clone_from(&error);
    attempt.succeeded.push("shop::billing::charge".into());
    let mut outcome = Outcome::new(id(n), status, at(n));
    (outcome.blocks, outcome.attempt, outcome.reason) = (error.is_some(), Some(attempt), error);
    Change::Finish(outcome)
}

/// In order of time, as the bus's ids are.
fn id(n: u64) -> Arc<str> {
    format!("0198c5de-0000-7000-8000-{n:012x}").into()
}

/// In no order, as business keys are.
fn guid(n: u64) -> Arc<str> {
    let mixed = n.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    format!("{:08x}-0000-4000-8000-{n:012x}", mixed >> 32).into()
}

fn urn(kind: u64) -> Arc<str> {
    format!("urn:message:Shop.Billing:Message{kind}").into()
}

fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_700_000_000 + seconds)
}
