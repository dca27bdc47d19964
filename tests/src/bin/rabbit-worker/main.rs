//! A service on a broker for the fault tests to kill. See `nimbus_tests::drill`.

mod books;
mod service;

use std::time::Duration;

use nimbus_rabbitmq::RabbitMq;
use nimbus_servicebus::ServiceBus;

fn main() {
    service::run(async |mut builder, settings| {
        if let Some(bytes) = settings.prefetch_bytes {
            builder = builder.prefetch_bytes(bytes);
        }
        if let Some(lease) = settings.failover_after {
            builder = builder.failover_after(lease);
        }
        if let Some(database) = &settings.database {
            builder = books::host(builder, database).await?;
        }
        if !settings.broker.starts_with("amqp") {
            let broker = ServiceBus::new(&settings.broker);
            return Ok(builder.transport(broker.lock_duration(Duration::from_secs(5))));
        }
        let mut broker = RabbitMq::new(&settings.broker);
        if settings.quorum {
            broker = broker.quorum_queues();
        }
        Ok(builder.transport(broker))
    });
}
