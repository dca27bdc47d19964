//! Send to handler in one process: the bus with its defaults, a plain loop, and ruststream.

use nimbus_benchmarks::measure::{Target, handled, medians, rate, report};
use nimbus_benchmarks::workload::{plain_bytes, read_plain};
use nimbus_core::{Bus, BusBuilder, Command};

use crate::system::{AmendOrder, PlaceOrder};

const COUNT: u64 = 300_000;

pub async fn compare() {
    let [unkeyed, keyed, plain, peer] = medians(15, async || {
        let unkeyed = bus_rate(Bus::builder(), COUNT, PlaceOrder::new).await;
        [
            unkeyed,
            keyed_rate(Bus::builder(), 100).await,
            plain_loop().await,
            peer::rate().await,
        ]
    })
    .await;
    for (kind, ours) in [("unkeyed", unkeyed), ("keyed", keyed)] {
        report(
            &format!("In memory, {kind}, beside a plain loop"),
            "messages/s",
            ours,
            plain,
            Target::AtLeast(1.0),
        );
        report(
            &format!("In memory, {kind}, beside ruststream"),
            "messages/s",
            ours,
            peer,
            Target::AtLeast(1.0),
        );
    }
}

pub async fn keyed_rate(builder: BusBuilder, keys: u64) -> f64 {
    bus_rate(builder, COUNT, move |number| AmendOrder::new(number % keys)).await
}

pub async fn bus_rate<C: Command>(
    builder: BusBuilder,
    count: u64,
    make: impl Fn(u64) -> C + Send + 'static,
) -> f64 {
    let bus = builder.start().await.expect("start");
    let sender = bus.clone();
    let measured = rate(count, async move {
        for number in 0..count {
            sender.send(make(number)).await.expect("send");
        }
    })
    .await;
    assert!(bus.shutdown().await.expect("shutdown").is_clean());
    measured
}

async fn plain_loop() -> f64 {
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<Vec<u8>>(1024);
    tokio::spawn(async move {
        while let Some(bytes) = receiver.recv().await {
            handled(read_plain(&bytes));
        }
    });
    rate(COUNT, async move {
        for number in 0..COUNT {
            sender.send(plain_bytes(number)).await.expect("send");
        }
    })
    .await
}

mod peer {
    use nimbus_benchmarks::measure;
    use nimbus_benchmarks::workload::{PlainEnvelope, plain_bytes};
    use ruststream::memory::prelude::*;
    use ruststream::{OutgoingMessage, Publisher};

    use super::COUNT;

    #[subscriber("orders")]
    async fn place(envelope: &PlainEnvelope) -> HandlerOutcome {
        measure::handled(&envelope.message);
        HandlerOutcome::ack()
    }

    pub async fn rate() -> f64 {
        let broker = MemoryBroker::new();
        let publisher = broker.publisher();
        let app = RustStream::new(AppInfo::new("orders", "0.1.0")).with_broker(broker, |scope| {
            scope.include(place);
        });
        let running = app.start().await.expect("start");
        let measured = measure::rate(COUNT, async move {
            for number in 0..COUNT {
                let bytes = plain_bytes(number);
                publisher
                    .publish(OutgoingMessage::new("orders", &bytes), None)
                    .await
                    .expect("send");
                // Its publish never waits, and would otherwise keep the consumer from its thread.
                tokio::task::coop::consume_budget().await;
            }
        })
        .await;
        running.shutdown().await.expect("shutdown");
        measured
    }
}
