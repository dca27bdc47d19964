//! The RabbitMQ transport of the Nimbus message bus.
