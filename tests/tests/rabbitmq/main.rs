//! The RabbitMQ transport and its provisioning, against a real broker.

mod broker_faults;
mod captures;
mod cluster;
mod conformance;
mod connecting;
mod deliveries;
mod drill;
mod existing;
mod intake;
mod live;
mod logging;
mod moving;
mod odd_frames;
mod owners;
mod permissions;
mod provisioning;
mod replies;
mod sending;
mod services;
mod support;
