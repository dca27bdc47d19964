//! A service on a database of its own, and a transport that a test can watch and break.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nimbus_core::store::{Status, Summary};
use nimbus_core::topology::Topology;
use nimbus_core::transport::{
    Health, InMemory, Outgoing, Receiver, ReplyQueue, Transport, TransportError,
};
use nimbus_core::{BoxFuture, Bus, BusBuilder, Envelope, Limits, Retry, SendOptions};
use nimbus_sqlx::{Outbox, Transactional};
use sqlx::pool::PoolOptions;
use sqlx::{AssertSqlSafe, Pool};

use crate::system::{Booked, Front, Ledger, Script, booked};
use crate::{Db, Place};

pub struct Service {
    #[allow(dead_code, reason = "a file has only to be kept")]
    pub place: Place,
    pub pool: Pool<Db>,
    pub outbox: Outbox<Db>,
}

impl Service {
    pub async fn new() -> Self {
        Self::at(Place::new(), 5).await
    }

    pub async fn at(place: Place, connections: u32) -> Self {
        let pool = PoolOptions::new().max_connections(connections);
        let pool = pool.connect(&place.url).await.unwrap();
        let outbox = Outbox::open(pool.clone()).await.unwrap();
        let service = Self {
            place,
            pool,
            outbox,
        };
        service.sql("CREATE TABLE entries (number BIGINT)").await;
        service
    }

    /// A replica with a store in memory, so that only the inbox can know a copy. It does not retry.
    pub fn builder(&self, script: &Script, wire: &Wire) -> BusBuilder {
        self.sender(wire).host::<Ledger>().state(script.clone())
    }

    pub fn sender(&self, wire: &Wire) -> BusBuilder {
        Bus::builder()
            .partial()
            .send_only::<Front>()
            .retry(Retry::none())
            .transport(wire.clone())
            .outbox(self.outbox.clone())
    }

    pub async fn start(&self, script: &Script) -> (Bus, Wire) {
        let wire = Wire::default();
        (self.builder(script, &wire).start().await.unwrap(), wire)
    }

    pub async fn sql(&self, sql: &str) {
        let sql = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        sql.execute(&self.pool).await.unwrap();
    }

    pub async fn entries(&self) -> Vec<i64> {
        let numbers = sqlx::query_scalar("SELECT number FROM entries ORDER BY 1");
        numbers.fetch_all(&self.pool).await.unwrap()
    }

    pub async fn count(&self, rows: &str) -> i64 {
        let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT count(*) FROM {rows}")));
        count.fetch_one(&self.pool).await.unwrap()
    }

    /// Publishes in a transaction of its own.
    pub async fn commit(&self, bus: &Bus, key: &str, number: i64) {
        let mut tx = self.pool.begin().await.unwrap();
        let event = booked(key, number);
        bus.within(&mut tx).publish(event).await.unwrap();
        tx.commit().await.unwrap();
    }
}

/// What a [`Wire`] does with each [`Booked`].
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Carries,
    Hangs,
    HangsOn(i64),
    Refuses,
    IsAway,
}

#[derive(Clone, Default)]
pub struct Wire {
    queues: InMemory,
    mood: Arc<Mutex<Mood>>,
    tries: Arc<Mutex<usize>>,
    sent: Arc<Mutex<Vec<Envelope>>>,
}

impl Wire {
    pub fn set(&self, mood: Mood) {
        *self.mood.lock().unwrap() = mood;
    }

    /// Another replica's, which writes in the same log.
    pub fn beside(&self) -> Self {
        let sent = Arc::clone(&self.sent);
        Self {
            sent,
            ..Self::default()
        }
    }

    /// How often it was given a [`Booked`].
    pub fn tries(&self) -> usize {
        *self.tries.lock().unwrap()
    }

    /// The [`Booked`] that it has carried.
    pub fn sent(&self) -> Vec<Envelope> {
        self.sent.lock().unwrap().clone()
    }

    pub fn numbers(&self) -> Vec<i64> {
        self.sent().iter().map(number).collect()
    }
}

fn number(envelope: &Envelope) -> i64 {
    envelope.message::<Booked>().unwrap().number
}

impl Transport for Wire {
    fn send(&self, message: Outgoing) -> BoxFuture<'_, Result<(), TransportError>> {
        Box::pin(async move {
            let envelope = Envelope::from_bytes(message.bytes.clone(), &Limits::default()).unwrap();
            if envelope.message_types().next() == Some("urn:message:Test:Booked") {
                *self.tries.lock().unwrap() += 1;
                let mood = *self.mood.lock().unwrap();
                match mood {
                    Mood::Refuses => return Err(TransportError::Refused("too large".into())),
                    Mood::IsAway => return Err(TransportError::Unavailable("no broker".into())),
                    Mood::Hangs => std::future::pending().await,
                    Mood::HangsOn(it) if it == number(&envelope) => std::future::pending().await,
                    _ => self.sent.lock().unwrap().push(envelope),
                }
            }
            self.queues.send(message).await
        })
    }

    fn health(&self) -> Health {
        match *self.mood.lock().unwrap() {
            Mood::IsAway => Health::Degraded("no broker".into()),
            _ => self.queues.health(),
        }
    }

    fn is_durable(&self) -> bool {
        false
    }

    fn start<'a>(&'a self, topology: &'a Topology) -> BoxFuture<'a, Result<(), TransportError>> {
        self.queues.start(topology)
    }

    fn address(&self, name: &str) -> String {
        self.queues.address(name)
    }

    fn receive<'a>(
        &'a self,
        queue: &'a str,
        prefetch: u16,
    ) -> BoxFuture<'a, Result<Box<dyn Receiver>, TransportError>> {
        self.queues.receive(queue, prefetch)
    }

    fn receive_replies(&self) -> BoxFuture<'_, Result<ReplyQueue, TransportError>> {
        self.queues.receive_replies()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.queues.close()
    }
}

pub fn id(number: i64) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

pub fn with_id(number: i64) -> SendOptions {
    SendOptions::new().message_id(id(number))
}

/// The record of the message that was sent [`with_id`], once the bus is idle.
pub async fn outcome(bus: &Bus, number: i64) -> Summary {
    bus.idle().await;
    let record = bus.store().record("ledger", &id(number)).await.unwrap();
    record.expect("it has a record").summary
}

pub async fn assert_failed(bus: &Bus, number: i64, parts: &[&str]) {
    let outcome = outcome(bus, number).await;
    assert_eq!(outcome.status, Status::Failed);
    assert_mentions(outcome.reason.unwrap(), parts);
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    let missing = parts.iter().find(|part| !text.contains(**part));
    assert_eq!(missing, None, "in: {text}");
}

pub async fn until(what: &str, condition: impl AsyncFn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition().await {
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub async fn until_degraded(bus: &Bus, text: &str) {
    let is_so = async || matches!(bus.health(), Health::Degraded(why) if why.contains(text));
    until(text, is_so).await;
}

pub async fn until_healthy(bus: &Bus) {
    until("health", async || bus.health() == Health::Healthy).await;
}

/// The scenarios that both databases pass, each as a test with these attributes.
macro_rules! scenarios {
    ($(#[$attribute:meta])?) => {
        scenarios! { @ [$(#[$attribute])?]
            handlers::writes_sends_and_mark_commit_together
            handlers::a_failure_a_panic_and_a_cancellation_roll_all_back
            handlers::middleware_decides_with_the_handler
            handlers::a_copy_after_dispatch_does_nothing
            handlers::a_copy_after_a_crash_sends_what_had_not_left
            handlers::an_expired_copy_still_sends_what_was_committed
            handlers::concurrent_copies_take_effect_once
            handlers::a_copy_of_a_request_gets_the_stored_reply
            handlers::each_handler_of_an_event_takes_effect_once
            handlers::a_resubmit_sends_what_could_not_leave_and_runs_nothing
            handlers::what_was_committed_leaves_even_if_its_message_is_gone
            handlers::only_old_marks_with_nothing_unsent_are_pruned
            handlers::a_copy_keeps_the_handoff_and_a_failed_handoff_runs_again
            mistakes::a_wrong_transaction_is_a_start_up_error
            mistakes::a_transaction_that_outlives_its_handler_fails_the_message
            mistakes::a_transaction_that_was_rolled_back_in_sql_is_no_success
            mistakes::an_outage_spends_no_retries_and_shows_in_health
            mistakes::a_pool_of_one_serves_many_handlers
            mistakes::any_text_can_be_an_id_or_a_key
            relay::only_what_was_committed_leaves
            relay::two_relays_send_each_entry_once_and_each_key_in_order
            relay::what_a_dead_relay_had_taken_is_sent_by_another
            relay::an_entry_that_cannot_leave_holds_only_its_key
            relay::a_broker_that_is_away_is_tried_little
            relay::ids_headers_and_trace_flow_through_the_outbox
            relay::a_timer_that_is_due_before_its_commit_waits_for_it
            relay::cancelling_is_part_of_the_transaction
            schema::the_printed_sql_makes_tables_that_open
            schema::replicas_migrate_at_the_same_time
            schema::newer_tables_are_refused
            schema::the_rows_of_version_1_are_still_understood
        }
    };
    (@ $attributes:tt $($module:ident::$name:ident)*) => {
        $(scenarios! { @one $attributes $module::$name })*
    };
    (@one [$($attribute:tt)*] $module:ident::$name:ident) => {
        #[tokio::test]
        $($attribute)*
        async fn $name() {
            $module::$name().await;
        }
    };
}
