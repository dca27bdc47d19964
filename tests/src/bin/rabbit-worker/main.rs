//! A service for the fault tests to kill: `rabbit-worker URL classic|quorum JOURNAL [STORE]`.
//!
//! With a store it hosts `ledger`, and without one `viewer`. Each handler appends a line to the
//! journal. It runs until its input ends.

mod contracts;

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use contracts::{OpenFile, PostEntry};
use nimbus_core::{Bus, Result, State, consumes, endpoint};
use nimbus_rabbitmq::RabbitMq;

#[endpoint]
struct Ledger;

#[endpoint]
struct Viewer;

#[consumes(PostEntry, endpoint = Ledger)]
async fn post(entry: PostEntry, journal: State<File>) -> std::io::Result<()> {
    note(&journal, entry.account, entry.number)
}

#[consumes(OpenFile, endpoint = Viewer)]
async fn open(file: OpenFile, journal: State<File>) -> std::io::Result<()> {
    note(&journal, file.fatal.into(), file.number)?;
    if file.fatal {
        std::process::exit(9);
    }
    Ok(())
}

/// One write, so that the lines of two replicas do not mix.
fn note(mut journal: &File, key: u32, number: u32) -> std::io::Result<()> {
    journal.write_all(format!("{} {key} {number}\n", std::process::id()).as_bytes())
}

async fn start(arguments: &[String]) -> Result<Bus> {
    let [url, kind, journal, store @ ..] = arguments else {
        panic!("too few arguments")
    };
    let broker = RabbitMq::new(url);
    let builder = Bus::builder()
        .transport(if kind == "quorum" {
            broker.quorum_queues()
        } else {
            broker
        })
        .state(File::options().append(true).open(journal)?);
    let builder = match store.first() {
        Some(url) => builder
            .host::<Ledger>()
            .store(nimbus_resolver::connect(url).await?),
        None => builder.host::<Viewer>(),
    };
    Ok(builder.start().await?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    std::thread::spawn(|| {
        let _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(0);
    });
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    // As a supervisor would, while the broker is away.
    let _bus = loop {
        match start(&arguments).await {
            Ok(bus) => break bus,
            Err(error) => eprintln!("the worker could not start: {error}"),
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    std::future::pending::<()>().await;
}
