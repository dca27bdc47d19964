//! The least that a lapin client does for the same guarantees.

use std::time::Instant;

use futures_util::{StreamExt, stream};
use lapin::options::*;
use lapin::types::FieldTable;
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, Consumer, ExchangeKind};
use nimbus_benchmarks::measure::{handled, rate};
use nimbus_benchmarks::workload::{plain_bytes, read_plain};
use nimbus_core::__tooling::envelope::new_id;

use crate::broker::IN_FLIGHT;

const TYPE_EXCHANGE: &str = "Bench:PlaceOrder";

/// What the broker is asked to do with each message.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// Straight to a queue, with no properties.
    Direct,
    /// As MassTransit's conventions have it: through the type's exchange and the endpoint's, with an id and a content type.
    Conventional,
}

async fn connect(url: &str) -> (Connection, Channel) {
    let connection = Connection::connect(url, ConnectionProperties::default())
        .await
        .expect("connect");
    let channel = connection.create_channel().await.expect("channel");
    (connection, channel)
}

async fn confirm(channel: &Channel) {
    let options = ConfirmSelectOptions::default();
    channel.confirm_select(options).await.expect("confirms");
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

/// Declares the exchanges of [`Route::Conventional`].
async fn lead_to(channel: &Channel, queue: &str) {
    let durable = ExchangeDeclareOptions {
        durable: true,
        ..Default::default()
    };
    for exchange in [TYPE_EXCHANGE, queue] {
        let declared = channel.exchange_declare(
            exchange.into(),
            ExchangeKind::Fanout,
            durable,
            FieldTable::default(),
        );
        declared.await.expect("declare");
    }
    let bound = channel.exchange_bind(
        queue.into(),
        TYPE_EXCHANGE.into(),
        "".into(),
        Default::default(),
        FieldTable::default(),
    );
    bound.await.expect("bind");
    let bound = channel.queue_bind(
        queue.into(),
        queue.into(),
        "".into(),
        Default::default(),
        FieldTable::default(),
    );
    bound.await.expect("bind");
}

async fn publish(
    channel: &Channel,
    route: Route,
    queue: &str,
    number: u64,
) -> lapin::PublisherConfirm {
    let persistent = BasicProperties::default().with_delivery_mode(2);
    let (exchange, key, properties) = match route {
        Route::Direct => ("", queue, persistent),
        Route::Conventional => {
            let typed = persistent.with_content_type("application/vnd.masstransit+json".into());
            (TYPE_EXCHANGE, "", typed.with_message_id((*new_id()).into()))
        }
    };
    let options = BasicPublishOptions {
        mandatory: route == Route::Conventional,
        immediate: false,
    };
    channel
        .basic_publish(
            exchange.into(),
            key.into(),
            options,
            &plain_bytes(number),
            properties,
        )
        .await
        .expect("publish")
}

/// Persistent and confirmed, with one acknowledgement per 100.
pub async fn throughput(url: &str, route: Route, count: u64) -> f64 {
    let ((consuming, inbound), (publishing, outbound)) = (connect(url).await, connect(url).await);
    let mut deliveries = consume(&inbound, "orders", true).await;
    if route == Route::Conventional {
        lead_to(&inbound, "orders").await;
    }
    confirm(&outbound).await;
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
                publish(outbound, route, "orders", number)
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

/// Each round trip in microseconds. The request is persistent and acknowledged. On the conventional
/// route both messages are confirmed, as the bus's are, and on the direct one neither is.
pub async fn round_trips(url: &str, route: Route, count: u64) -> Vec<f64> {
    let ((serving, server), (asking, client)) = (connect(url).await, connect(url).await);
    let mut requests = consume(&server, "requests", true).await;
    let mut replies = consume(&client, "replies", false).await;
    if route == Route::Conventional {
        lead_to(&server, "requests").await;
        confirm(&server).await;
        confirm(&client).await;
    }
    tokio::spawn(async move {
        while let Some(Ok(request)) = requests.next().await {
            let number = read_plain(&request.data).amount_cents;
            let confirmation = publish(&server, Route::Direct, "replies", number).await;
            // The last one may meet a closed connection.
            let _ = confirmation.await;
            let _ = request.ack(BasicAckOptions::default()).await;
        }
    });
    let mut times = Vec::new();
    for number in 0..count {
        let began = Instant::now();
        // The reply proves that it arrived, so its confirmation is not waited for.
        publish(&client, route, "requests", number).await;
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
