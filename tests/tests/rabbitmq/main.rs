//! The RabbitMQ transport and its provisioning, against a real broker.

mod connecting;
mod deliveries;
mod moving;
mod provisioning;
mod replies;
mod sending;
mod services;
mod support;
