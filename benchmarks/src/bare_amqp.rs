//! The least that a lapin client does for the same guarantees.

use std::time::Instant;

use futures_util::{StreamExt, stream};
use lapin::options::*;
use lapin::types::FieldTable;
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, Consumer};
use nimbus_benchmarks::measure::{handled, rate};
use nimbus_benchmarks::workload::{plain_bytes, read_plain};

use crate::broker::IN_FLIGHT;

async fn connect(url: &str) -> (Connection, Channel) {
    let connection = Connection::connect(url, ConnectionProperties::default())
        .await
        .expect("connect");
    let channel = connection.create_channel().await.expect("channel");
    (connection, channel)
}

async fn consume(channel: &Channel, queue: &str, durable: bool) -> Consumer {
    let declare = QueueDeclareOptions {
        durable,
        exclusive: !durable,
        ..Default::default()
    };
    channel
        .queue_declare(queue.into(), declare, FieldTable::default())
        .await
        .expect("declare");
    channel
        .basic_qos(256, BasicQosOptions::default())
        .await
        .expect("prefetch");
    let options = BasicConsumeOptions {
        no_ack: !durable,
        ..Default::default()
    };
    channel
        .basic_consume(queue.into(), "".into(), options, FieldTable::default())
        .await
        .expect("consume")
}

async fn publish(channel: &Channel, queue: &str, number: u64) -> lapin::PublisherConfirm {
    let (bytes, persistent) = (
        plain_bytes(number),
        BasicProperties::default().with_delivery_mode(2),
    );
    let options = BasicPublishOptions::default();
    channel
        .basic_publish("".into(), queue.into(), options, &bytes, persistent)
        .await
        .expect("publish")
}

/// Persistent and confirmed, with one acknowledgement per 100.
pub async fn throughput(url: &str, count: u64) -> f64 {
    let ((consuming, inbound), (publishing, outbound)) = (connect(url).await, connect(url).await);
    let mut deliveries = consume(&inbound, "orders", true).await;
    outbound
        .confirm_select(ConfirmSelectOptions::default())
        .await
        .expect("confirms");
    tokio::spawn(async move {
        while let Some(Ok(delivery)) = deliveries.next().await {
            let order = read_plain(&delivery.data);
            if delivery.delivery_tag % 100 == 0 {
                delivery
                    .ack(BasicAckOptions { multiple: true })
                    .await
                    .expect("acknowledge");
            }
            handled(order);
        }
    });
    let measured = rate(count, async move {
        let outbound = &outbound;
        let send = |number| async move {
            assert!(
                publish(outbound, "orders", number)
                    .await
                    .await
                    .expect("confirm")
                    .is_ack()
            );
        };
        stream::iter(0..count)
            .for_each_concurrent(IN_FLIGHT, send)
            .await;
    })
    .await;
    close([consuming, publishing]).await;
    measured
}

/// Each round trip in microseconds. The request is persistent and acknowledged; nothing is confirmed.
pub async fn round_trips(url: &str, count: u64) -> Vec<f64> {
    let ((serving, server), (asking, client)) = (connect(url).await, connect(url).await);
    let mut requests = consume(&server, "requests", true).await;
    let mut replies = consume(&client, "replies", false).await;
    tokio::spawn(async move {
        while let Some(Ok(request)) = requests.next().await {
            publish(&server, "replies", read_plain(&request.data).amount_cents).await;
            // The last one may meet a closed connection.
            let _ = request.ack(BasicAckOptions::default()).await;
        }
    });
    let mut times = Vec::new();
    for number in 0..count {
        let began = Instant::now();
        publish(&client, "requests", number).await;
        read_plain(
            &replies
                .next()
                .await
                .expect("a reply")
                .expect("a reply")
                .data,
        );
        times.push(began.elapsed().as_secs_f64() * 1e6);
    }
    close([serving, asking]).await;
    times
}

async fn close(connections: [Connection; 2]) {
    for connection in connections {
        connection.close(200, "done".into()).await.expect("close");
    }
}
