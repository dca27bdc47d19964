//! A small service whose handlers insert a row, and then do what a test's script says.

use std::sync::{Arc, Mutex};

use nimbus_core::{BoxFuture, ConsumeContext, Result, State};
use nimbus_core::{command, consumes, endpoint, event, payload};
use nimbus_sqlx::Tx;

use crate::Db;

#[endpoint(name = "ledger")]
pub struct Ledger;

#[endpoint(name = "front", produces(Book, Ask, Noted, Booked, Unheard))]
pub struct Front;

#[command(namespace = "Test")]
pub struct Book {
    #[session_key]
    pub key: String,
    pub number: i64,
}

#[command(namespace = "Test", reply = Answer)]
pub struct Ask {
    pub number: i64,
}

#[payload(namespace = "Test")]
pub struct Answer {
    pub number: i64,
}

/// It has two handlers.
#[event(namespace = "Test")]
pub struct Noted {
    pub number: i64,
}

#[event(namespace = "Test")]
pub struct Booked {
    #[session_key]
    pub key: String,
    pub number: i64,
}

/// It has no consumer.
#[command(namespace = "Test")]
pub struct Unheard {
    #[session_key]
    pub key: String,
    pub number: i64,
}

pub fn book(number: i64) -> Book {
    let key = format!("key {number}");
    Book { key, number }
}

pub fn booked(key: &str, number: i64) -> Booked {
    let key = key.to_owned();
    Booked { key, number }
}

/// One run of a handler, after it has inserted its row and published a [`Booked`].
pub struct Call {
    pub number: i64,
    /// How often a handler has run before with this number.
    pub earlier: usize,
    pub tx: Tx<Db>,
    pub ctx: ConsumeContext,
}

#[derive(Clone)]
pub struct Script {
    behaviour: Arc<dyn Fn(Call) -> BoxFuture<'static, Result<()>> + Send + Sync>,
    runs: Arc<Mutex<Vec<i64>>>,
}

impl Script {
    pub fn new<F>(behaviour: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        Self {
            behaviour: Arc::new(move |call| Box::pin(behaviour(call))),
            runs: Arc::default(),
        }
    }

    pub fn succeeding() -> Self {
        Self::new(async |_| Ok(()))
    }

    pub fn runs(&self) -> Vec<i64> {
        self.runs.lock().unwrap().clone()
    }

    async fn run(&self, number: i64, mut tx: Tx<Db>, ctx: ConsumeContext) -> Result<()> {
        let earlier = self.runs().iter().filter(|&&run| run == number).count();
        self.runs.lock().unwrap().push(number);
        let insert = sqlx::query("INSERT INTO entries VALUES ($1)").bind(number);
        insert.execute(&mut *tx).await?;
        ctx.publish(booked(&format!("key {number}"), number))
            .await?;
        let call = Call {
            number,
            earlier,
            tx,
            ctx,
        };
        (self.behaviour)(call).await
    }
}

#[consumes(Book, endpoint = Ledger, produces(Booked))]
async fn enter(book: Book, tx: Tx<Db>, script: State<Script>, ctx: ConsumeContext) -> Result<()> {
    script.run(book.number, tx, ctx).await
}

#[consumes(Ask, endpoint = Ledger)]
async fn answer(
    Ask { number }: Ask,
    tx: Tx<Db>,
    script: State<Script>,
    ctx: ConsumeContext,
) -> Result<Answer> {
    script.run(number, tx, ctx).await?;
    Ok(Answer { number })
}

#[consumes(Noted, endpoint = Ledger)]
async fn note(noted: Noted, tx: Tx<Db>, script: State<Script>, ctx: ConsumeContext) -> Result<()> {
    script.run(noted.number, tx, ctx).await
}

mod again {
    use super::*;

    /// It has the same name as the other.
    #[consumes(Noted, endpoint = Ledger)]
    async fn note(noted: Noted, tx: Tx<Db>, run: State<Script>, ctx: ConsumeContext) -> Result<()> {
        run.run(-noted.number, tx, ctx).await
    }
}

/// An endpoint that no bus can start.
#[endpoint(name = "confused")]
pub struct Confused;

#[event(namespace = "Test")]
pub struct Confusion {}

#[consumes(Confusion, endpoint = Confused)]
async fn takes_two(_: Tx<Db>, _: Tx<Db>) {}

#[consumes(Confusion, endpoint = Confused)]
async fn takes_another(_: Tx<crate::OtherDb>) {}
