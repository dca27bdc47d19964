//! Commits orders with hexeract's outbox, relays them to RabbitMQ, and ends once all are confirmed.

#[path = "../../src/bin/transactions/writers.rs"]
mod writers;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hexeract::core::HandlerContext;
use hexeract::outbox::{
    ErasedHandler, Event, Handler, OutboxError, OutboxPublisher, OutboxWorker, OutboxWorkerConfig,
    TypedHandler,
};
use hexeract::outbox_sql::{PgOutboxPublisher, PgOutboxStore, postgres::ensure_schema};
use lapin::{BasicProperties, Channel, Connection};
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgPoolOptions;
use writers::{EXCHANGE, INSERT, WRITERS, write};

const TABLE: &str = "outbox";

/// The body that Nimbus sends. It travels without the rest of an envelope.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Order {
    order_id: String,
    customer: String,
    amount_cents: u64,
    currency: String,
    express: bool,
    skus: Vec<String>,
    note: String,
}

impl Event for Order {
    const EVENT_TYPE: &'static str = "bench.order";
}

struct Publish(Channel);

impl Handler<Order> for Publish {
    type Error = OutboxError;

    async fn handle(&self, order: Order, _: &HandlerContext) -> Result<(), OutboxError> {
        let bytes = serde_json::to_vec(&HashMap::from([("message", order)]))?;
        let persistent = BasicProperties::default().with_delivery_mode(2);
        let (exchange, options) = (EXCHANGE.into(), Default::default());
        let sent = (self.0).basic_publish(exchange, "".into(), options, &bytes, persistent);
        let confirmation = sent.await.expect("publish").await;
        assert!(confirmation.expect("confirm").is_ack());
        Ok(())
    }
}

#[tokio::main]
async fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [database, broker, numbers @ ..] = &arguments[..] else {
        panic!("`benchmarks/run outbox` runs this");
    };
    let [count, interval, workers, batch, poll] =
        std::array::from_fn(|index| numbers[index].parse::<u64>().expect("a number"));
    let connections = (WRITERS as u64 + workers) as u32;
    let pool = PgPoolOptions::new().test_before_acquire(false);
    let pool = pool.max_connections(connections).connect(database).await;
    let pool = pool.expect("database");
    drop(futures_util::future::join_all((0..connections).map(|_| pool.acquire())).await);
    ensure_schema(&pool, TABLE).await.expect("schema");
    // Its own index is by another column than the one that it polls by.
    let index = "CREATE INDEX ON outbox (id) WHERE delivered_at IS NULL";
    sqlx::query(index).execute(&pool).await.expect("index");

    let connection = Connection::connect(broker, Default::default()).await;
    let connection = connection.expect("broker");
    let channel = connection.create_channel().await.expect("channel");
    let confirms = channel.confirm_select(Default::default());
    confirms.await.expect("confirms");
    let handler: Arc<dyn ErasedHandler> = Arc::new(TypedHandler::new(Publish(channel)));
    for _ in 0..workers {
        let config = OutboxWorkerConfig {
            batch_size: batch as usize,
            poll_interval: Duration::from_micros(poll),
            min_cycle_delay: Duration::ZERO,
            ..Default::default()
        };
        let store = PgOutboxStore::new(pool.clone(), TABLE).expect("store");
        let handlers = HashMap::from([(Order::EVENT_TYPE, Arc::clone(&handler))]);
        tokio::spawn(OutboxWorker::new(store, handlers, config).run(Default::default()));
    }

    let outbox = PgOutboxPublisher::new(pool.clone(), TABLE).expect("outbox");
    let commit = async |number: u64, time| {
        let order = Order {
            order_id: format!("order-{number:07}"),
            customer: "customer-0042".into(),
            amount_cents: time,
            currency: "EUR".into(),
            express: true,
            skus: vec!["KETTLE-01".into(), "TEAPOT-07".into()],
            note: "Leave the parcel by the back door, under the bench".into(),
        };
        let mut tx = pool.begin().await.expect("begin");
        let insert = (sqlx::query(INSERT).bind(&order.order_id)).bind(&order.customer);
        insert.execute(&mut *tx).await.expect("insert");
        outbox.publish_in_tx(&mut tx, &order).await.expect("add");
        tx.commit().await.expect("commit");
    };
    write(count, Duration::from_micros(interval), |number, time| {
        commit(number, time)
    })
    .await;
    let waiting = || sqlx::query("SELECT FROM outbox WHERE delivered_at IS NULL LIMIT 1");
    while (waiting().fetch_optional(&pool).await.expect("look")).is_some() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
