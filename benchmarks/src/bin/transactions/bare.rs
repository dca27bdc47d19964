//! The least that lapin and sqlx do for a command that takes effect once. It keeps no history, and
//! no order within a key.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use lapin::message::Delivery;
use lapin::{BasicProperties, Channel};
use nimbus_benchmarks::workload::{plain_bytes, read_plain};
use nimbus_core::Result;
use sqlx::{PgPool, query, query_scalar};
use tokio::sync::mpsc;

use crate::handler::{CONCURRENCY, QUEUE};
use crate::site::{Site, consume};
use crate::writers::{EXCHANGE, INSERT};

const TABLES: &str = "
    CREATE TABLE inbox (message_id TEXT COLLATE \"C\" PRIMARY KEY);
    CREATE TABLE outbox (id BIGSERIAL PRIMARY KEY, content BYTEA NOT NULL)";

struct Service {
    pool: PgPool,
    outbound: Channel,
    /// The rows of the outbox that have been confirmed.
    sent: mpsc::UnboundedSender<i64>,
}

/// Handles so many commands.
pub async fn handle(site: &Site, count: u64) {
    let pool = site.pool().await;
    sqlx::raw_sql(TABLES).execute(&pool).await.expect("tables");
    let ((consuming, inbound), (publishing, outbound)) =
        tokio::join!(site.connect(), site.connect());
    let confirms = outbound.confirm_select(Default::default());
    confirms.await.expect("confirms");
    let (sent, to_delete) = mpsc::unbounded_channel();
    let deleting = tokio::spawn(delete(pool.clone(), to_delete));
    let service = Arc::new(Service {
        pool: pool.clone(),
        outbound,
        sent,
    });
    let deliveries = consume(&inbound, QUEUE).await.take(count as usize);
    let handling = deliveries.try_for_each_concurrent(CONCURRENCY, move |delivery| {
        let task = tokio::spawn(Arc::clone(&service).book(delivery));
        async {
            task.await.expect("a task").expect("a command");
            Ok(())
        }
    });
    handling.await.expect("a delivery");
    deleting.await.expect("the outbox");
    pool.close().await;
    for connection in [consuming, publishing] {
        connection.close(200, "done".into()).await.expect("close");
    }
}

impl Service {
    async fn book(self: Arc<Self>, delivery: Delivery) -> Result<()> {
        let order = read_plain(&delivery.data);
        let id = delivery.properties.message_id().as_ref().ok_or("no id")?;
        let mut tx = self.pool.begin().await?;
        let mark = query("INSERT INTO inbox VALUES ($1) ON CONFLICT DO NOTHING").bind(id.as_str());
        assert_eq!(mark.execute(&mut *tx).await?.rows_affected(), 1);
        let insert = query(INSERT).bind(&order.order_id).bind(&order.customer);
        insert.execute(&mut *tx).await?;
        let bytes = plain_bytes(0);
        let add = query_scalar("INSERT INTO outbox (content) VALUES ($1) RETURNING id");
        let row = add.bind(&bytes).fetch_one(&mut *tx).await?;
        tx.commit().await?;

        let persistent = BasicProperties::default().with_delivery_mode(2);
        let (exchange, options) = (EXCHANGE.into(), Default::default());
        let sent = (self.outbound).basic_publish(exchange, "".into(), options, &bytes, persistent);
        assert!(sent.await?.await?.is_ack());
        self.sent.send(row)?;
        delivery.ack(Default::default()).await?;
        Ok(())
    }
}

/// Many rows at a time, as the bus does.
async fn delete(pool: PgPool, mut sent: mpsc::UnboundedReceiver<i64>) {
    let mut rows = Vec::new();
    while sent.recv_many(&mut rows, usize::MAX).await > 0 {
        let delete = query("DELETE FROM outbox WHERE id = ANY($1)").bind(&rows);
        delete.execute(&pool).await.expect("delete");
        rows.clear();
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
