//! A keyed `Tx` handler with one insert and one follow-up, draining a full queue.

use futures_util::{StreamExt, stream};
use nimbus_benchmarks::measure::{Target, medians, report};
use nimbus_benchmarks::order;
use nimbus_core::{Bus, ConsumeContext, Result, command, consumes, endpoint};
use nimbus_sqlx::{Outbox, Tx};
use sqlx::{PgPool, Postgres};

use crate::bare;
use crate::site::{Arrival, Front, OrderBooked, Servers, Site};
use crate::writers::INSERT;

pub const QUEUE: &str = "ledger";
/// More than there are connections, so that a wait for the broker leaves none idle.
pub const CONCURRENCY: usize = 64;
const COUNT: u64 = 5_000;
const KEYS: u64 = 500;

order!(#[command(namespace = "Bench")] BookOrder, #[session_key]);

#[endpoint]
struct Ledger;

#[consumes(BookOrder, endpoint = Ledger, produces(OrderBooked))]
async fn book(order: BookOrder, mut tx: Tx<Postgres>, ctx: ConsumeContext) -> Result<()> {
    let insert = (sqlx::query(INSERT).bind(&order.order_id)).bind(&order.customer);
    insert.execute(&mut *tx).await?;
    let booked = OrderBooked {
        order_id: order.order_id,
        ..OrderBooked::new(0)
    };
    Ok(ctx.publish(booked).await?)
}

async fn start(site: &Site, pool: PgPool) -> Bus {
    let outbox = Outbox::open(pool).await.expect("outbox");
    let store = nimbus_resolver::connect(&site.database).await;
    let builder = site.bus().host::<Ledger>().concurrency(CONCURRENCY);
    let builder = builder.store(store.expect("store")).outbox(outbox);
    builder.start().await.expect("start")
}

/// Nimbus declares and fills the queue for both sides.
async fn fill(site: &Site) {
    let declaring = start(site, site.pool().await).await;
    declaring.shutdown().await.expect("shutdown");
    let bus = site.bus().send_only::<Front>().start().await;
    let bus = bus.expect("start");
    let send = async |number| bus.send(BookOrder::new(number % KEYS)).await.expect("send");
    stream::iter(0..COUNT).for_each_concurrent(256, send).await;
    bus.shutdown().await.expect("shutdown");
}

/// From the first follow-up to the last.
fn rate(arrivals: &[Arrival]) -> f64 {
    let micros = arrivals[arrivals.len() - 1].read - arrivals[0].read;
    (arrivals.len() - 1) as f64 * 1e6 / micros as f64
}

async fn with_bus(site: Site) -> f64 {
    fill(&site).await;
    let (pool, reading) = (site.pool().await, site.read(COUNT).await);
    let bus = start(&site, pool.clone()).await;
    let arrivals = reading.await.expect("the reader");
    bus.shutdown().await.expect("shutdown");
    pool.close().await;
    rate(&arrivals)
}

async fn with_loop(site: Site) -> f64 {
    fill(&site).await;
    let reading = site.read(COUNT).await;
    bare::handle(&site, COUNT).await;
    rate(&reading.await.expect("the reader"))
}

pub async fn compare() {
    let servers = Servers::start();
    let [ours, bare] = medians(3, async || {
        let ours = with_bus(servers.site()).await;
        [ours, with_loop(servers.site()).await]
    })
    .await;
    let measure = "A keyed Tx handler with the store beside a bare loop";
    report(measure, "messages/s", ours, bare, Target::AtLeast(0.8));
}
