//! A service on RabbitMQ for the fault tests to kill. See `nimbus_tests::drill`.

mod service;

use nimbus_rabbitmq::RabbitMq;

fn main() {
    service::run(async |builder, settings| {
        let mut broker = RabbitMq::new(&settings.broker);
        if settings.quorum {
            broker = broker.quorum_queues();
        }
        Ok(builder.transport(broker))
    });
}
