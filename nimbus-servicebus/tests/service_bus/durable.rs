//! Sessions, a transaction and a timer, which live in the store and so need nothing of the broker.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use nimbus_core::store::{Action, ActionKind, Query, Status, Store};
use nimbus_core::{
    Bus, ConsumeContext, Result, Retry, SendOptions, State, command, consumes, endpoint, event,
};
use nimbus_sqlx::{Outbox, Transactional, Tx};
use sqlx::{Sqlite, SqlitePool, query, query_scalar};

use crate::support::*;

const DELAY: Duration = Duration::from_secs(2);

#[endpoint]
struct Library;

#[command(namespace = "Library")]
struct Lend {
    #[session_key]
    reader: String,
    book: String,
}

#[event(namespace = "Library")]
struct LoanDue {
    #[session_key]
    reader: String,
    book: String,
}

#[derive(Clone, Default)]
struct Shelf {
    has_atlas: Arc<AtomicBool>,
}

async fn note(tx: &mut Tx<Sqlite>, reader: &str, entry: String) -> Result<()> {
    let insert = query("INSERT INTO entries VALUES (?, ?, unixepoch('subsec'))");
    insert.bind(reader).bind(entry).execute(&mut **tx).await?;
    Ok(())
}

#[consumes(Lend, endpoint = Library, produces(LoanDue))]
async fn lend(
    Lend { reader, book }: Lend,
    mut tx: Tx<Sqlite>,
    shelf: State<Shelf>,
    ctx: ConsumeContext,
) -> Result<()> {
    note(&mut tx, &reader, format!("lent {book}")).await?;
    let is_missing = book == "atlas" && !shelf.has_atlas.load(Ordering::SeqCst);
    (ctx.publish_with(LoanDue { reader, book }, SendOptions::new().delay(DELAY))).await?;
    match is_missing {
        true => Err("it is not on its shelf".into()),
        false => Ok(()),
    }
}

#[consumes(LoanDue, endpoint = Library)]
async fn remind(LoanDue { reader, book }: LoanDue, mut tx: Tx<Sqlite>) -> Result<()> {
    note(&mut tx, &reader, format!("due {book}")).await
}

/// Waits until a reader has this many entries, and gives them in the order of their commits.
async fn entries(pool: &SqlitePool, reader: &str, count: usize) -> Vec<String> {
    let sql = "SELECT entry FROM entries WHERE reader = ? ORDER BY rowid";
    soon(async || {
        let found = query_scalar(sql).bind(reader).fetch_all(pool).await;
        Some(found.unwrap()).filter(|found| found.len() >= count)
    })
    .await
}

async fn soon<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let looking = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, looking).await.unwrap()
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_failure_rolls_back_and_blocks_its_session_and_timers_fire_once() {
    let (double, folder) = (Double::start(), tempfile::tempdir().unwrap());
    let url = format!("sqlite://{}/library.db", folder.path().display());
    let store = nimbus_resolver::connect(&url).await.unwrap();
    let pool = SqlitePool::connect(&url).await.unwrap();
    let create = query("CREATE TABLE entries (reader TEXT, entry TEXT, at REAL)");
    create.execute(&pool).await.unwrap();
    let shelf = Shelf::default();
    let builder = Bus::builder()
        .transport(broker(&double))
        .store(nimbus_resolver::connect(&url).await.unwrap())
        .outbox(Outbox::open(pool.clone()).await.unwrap())
        .retry(Retry::none())
        .state(shelf.clone());
    let bus = builder.host::<Library>().start().await.unwrap();

    let mut tx = pool.begin().await.unwrap();
    for (reader, book) in [("ada", "atlas"), ("ada", "novel"), ("bob", "poems")] {
        let (reader, book) = (reader.to_owned(), book.to_owned());
        (bus.within(&mut tx).send(Lend { reader, book }).await).unwrap();
    }
    tx.commit().await.unwrap();
    assert_eq!(entries(&pool, "bob", 2).await, ["lent poems", "due poems"]);
    let between = query_scalar("SELECT max(at) - min(at) FROM entries WHERE reader = 'bob'");
    let between: f64 = between.fetch_one(&pool).await.unwrap();
    assert!(between > DELAY.as_secs_f64() - 0.01, "{between} s");

    let record = async |status| {
        let mut query = Query::default();
        query.status = Some(status);
        soon(async || store.find(&query).await.unwrap().pop()).await
    };
    record(Status::Deferred).await;
    assert_eq!(entries(&pool, "ada", 0).await, [""; 0]);
    shelf.has_atlas.store(true, Ordering::SeqCst);
    let resubmit = Action::new(ActionKind::Resubmit, "a test", SystemTime::now());
    let failed = record(Status::Failed).await.message_id;
    assert!(store.act("library", &failed, &resubmit).await.unwrap());
    let (lent, mut due): (Vec<_>, Vec<_>) =
        (entries(&pool, "ada", 4).await.into_iter()).partition(|entry| entry.starts_with("lent"));
    due.sort();
    assert_eq!(lent, ["lent atlas", "lent novel"]);
    assert_eq!(due, ["due atlas", "due novel"]);
    bus.shutdown().await.unwrap();
}
