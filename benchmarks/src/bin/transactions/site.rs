//! What each run starts with: an empty database and virtual host, and a reader of what is published.

use futures_util::StreamExt;
use futures_util::future::join_all;
use lapin::options::{BasicAckOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::{Channel, Connection, Consumer, ExchangeKind};
use nimbus_benchmarks::order;
use nimbus_benchmarks::workload::Order;
use nimbus_core::{Bus, BusBuilder, endpoint, event};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::postgres::Cluster;
use nimbus_tests::rabbitmq::{Node, Vhost};
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use tokio::task::JoinHandle;

use crate::writers::{EXCHANGE, WRITERS, now};

order!(#[event(namespace = "Bench")] OrderBooked, #[session_key]);

#[endpoint]
pub struct Front;

pub struct Servers(Node, Cluster);

pub struct Site {
    pub vhost: Vhost,
    pub database: String,
}

/// Microseconds since 1970.
pub struct Arrival {
    /// What the order has for its amount.
    pub written: u64,
    pub read: u64,
}

impl Servers {
    pub fn start() -> Self {
        Self(Node::start_unthrottled(), Cluster::new(""))
    }

    pub fn site(&self) -> Site {
        let (vhost, database) = (self.0.vhost(), self.1.create_database());
        (self.1).sql(&database, "CREATE TABLE orders (id TEXT, customer TEXT)");
        Site { vhost, database }
    }
}

impl Site {
    pub fn bus(&self) -> BusBuilder {
        Bus::builder().transport(RabbitMq::new(self.vhost.url()))
    }

    /// All its connections are open: one for each writer, and one for the rest.
    pub async fn pool(&self) -> PgPool {
        let connections = WRITERS as u32 + 1;
        let pool = PgPoolOptions::new().test_before_acquire(false);
        let pool = pool.max_connections(connections).connect(&self.database);
        let pool = pool.await.expect("database");
        drop(join_all((0..connections).map(|_| pool.acquire())).await);
        pool
    }

    pub async fn connect(&self) -> (Connection, Channel) {
        let connection = Connection::connect(&self.vhost.url(), Default::default()).await;
        let connection = connection.expect("broker");
        let channel = connection.create_channel().await.expect("channel");
        (connection, channel)
    }

    /// Reads so many [`OrderBooked`] from a durable queue, from now on.
    pub async fn read(&self, count: u64) -> JoinHandle<Vec<Arrival>> {
        #[derive(serde::Deserialize)]
        struct Envelope {
            message: Order,
        }
        let (connection, channel) = self.connect().await;
        declare_reader(&channel).await.expect("declare");
        let mut deliveries = consume(&channel, "reader").await;
        tokio::spawn(async move {
            let mut arrivals = Vec::new();
            while (arrivals.len() as u64) < count {
                let delivery = deliveries.next().await.expect("more").expect("a delivery");
                let envelope: Envelope = serde_json::from_slice(&delivery.data).expect("an order");
                let (written, read) = (envelope.message.amount_cents, now());
                arrivals.push(Arrival { written, read });
                if delivery.delivery_tag % 100 == 0 {
                    let all = BasicAckOptions { multiple: true };
                    delivery.ack(all).await.expect("acknowledge");
                }
            }
            connection.close(200, "done".into()).await.expect("close");
            arrivals
        })
    }
}

pub async fn consume(channel: &Channel, queue: &str) -> Consumer {
    let prefetch = channel.basic_qos(256, Default::default());
    prefetch.await.expect("prefetch");
    let (options, arguments) = Default::default();
    let consumer = channel.basic_consume(queue.into(), "".into(), options, arguments);
    consumer.await.expect("consume")
}

async fn declare_reader(channel: &Channel) -> lapin::Result<()> {
    let none = Default::default;
    let durable = ExchangeDeclareOptions {
        durable: true,
        ..Default::default()
    };
    (channel.exchange_declare(EXCHANGE.into(), ExchangeKind::Fanout, durable, none())).await?;
    (channel.queue_declare("reader".into(), QueueDeclareOptions::durable(), none())).await?;
    let options = Default::default();
    (channel.queue_bind("reader".into(), EXCHANGE.into(), "".into(), options, none())).await
}
