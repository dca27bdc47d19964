//! Handlers that only insert a row, and so leave a second one if they take effect twice.

#[path = "book_contracts.rs"]
mod contracts;

use contracts::{BookEntry, EntryBooked};
use nimbus_core::{BusBuilder, ConsumeContext, Result, State, consumes, endpoint};
use nimbus_sqlx::{Outbox, Tx};
use sqlx::Postgres;
use sqlx::postgres::PgPoolOptions;

use crate::service::{Script, Settings, Stream, play};

#[endpoint]
struct Bookkeeper;

#[endpoint]
struct Reviewer;

#[consumes(BookEntry, endpoint = Bookkeeper, produces(EntryBooked))]
async fn book(
    entry: BookEntry,
    mut tx: Tx<Postgres>,
    settings: State<Settings>,
    ctx: ConsumeContext,
) -> Result<()> {
    let (account, number) = (entry.account, entry.number);
    let sql = "INSERT INTO entries (account, number) VALUES ($1, $2)";
    insert(sql, account, number, &mut tx).await?;
    let script = Script {
        sleeps_millis: entry.sleeps_millis,
        ..Script::default()
    };
    play(&script, (Stream::Entries, account, number), &settings, &ctx).await?;
    Ok(ctx.publish(EntryBooked { account, number }).await?)
}

#[consumes(EntryBooked, endpoint = Reviewer)]
async fn review(booked: EntryBooked, mut tx: Tx<Postgres>) -> Result<()> {
    let sql = "INSERT INTO follow_ups (account, number) VALUES ($1, $2)";
    insert(sql, booked.account, booked.number, &mut tx).await
}

async fn insert(sql: &'static str, account: u32, number: u32, tx: &mut Tx<Postgres>) -> Result<()> {
    let query = sqlx::query(sql).bind(i64::from(account));
    query.bind(i64::from(number)).execute(&mut **tx).await?;
    Ok(())
}

/// Its connections are named after this process, so that a test can tell whose a transaction is.
pub async fn host(builder: BusBuilder, database: &str) -> Result<BusBuilder> {
    let url = format!("{database}?application_name={}", std::process::id());
    let pool = PgPoolOptions::new().max_connections(16).connect(&url);
    let builder = builder.outbox(Outbox::open(pool.await?).await?);
    Ok(builder.host::<Bookkeeper>().host::<Reviewer>())
}
