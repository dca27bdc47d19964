//! Chooses the broker from its address.

use std::path::PathBuf;

use anyhow::{Result, bail};
use nimbus_core::__tooling::provision::Provision;
use nimbus_core::catalog::Catalog;

use crate::files;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Broker")]
pub(super) struct Broker {
    /// RabbitMQ's amqp://USER:PASSWORD@HOST:PORT/VHOST (amqps:// for TLS), or a Service Bus connection string
    #[arg(
        long = "broker",
        value_name = "URL",
        env = "NIMBUS_BROKER",
        hide_env_values = true
    )]
    url: String,
    /// RabbitMQ's management API, such as http://HOST:15672, to list bindings; or a Service Bus emulator's
    #[arg(
        long,
        value_name = "URL",
        env = "NIMBUS_MANAGEMENT",
        hide_env_values = true
    )]
    management: Option<String>,
    /// An Entra ID access token for Service Bus, in place of a key
    #[arg(
        long,
        value_name = "TOKEN",
        env = "NIMBUS_ENTRA_TOKEN",
        hide_env_values = true
    )]
    entra_token: Option<String>,
    /// The endpoints have quorum queues on RabbitMQ
    #[arg(long)]
    quorum: bool,
    /// Trust the authorities in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca_certificate: Option<PathBuf>,
    /// Present this PEM certificate to RabbitMQ
    #[arg(long, value_name = "FILE", requires = "client_key")]
    client_certificate: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "FILE", requires = "client_certificate")]
    client_key: Option<PathBuf>,
}

pub(super) trait Provisions {
    fn provision<'a>(&'a self, catalog: &'a Catalog) -> Provision<'a>;
}

#[cfg(feature = "rabbitmq")]
impl Provisions for nimbus_rabbitmq::RabbitMq {
    fn provision<'a>(&'a self, catalog: &'a Catalog) -> Provision<'a> {
        self.provision(catalog)
    }
}

#[cfg(feature = "servicebus")]
impl Provisions for nimbus_servicebus::ServiceBus {
    fn provision<'a>(&'a self, catalog: &'a Catalog) -> Provision<'a> {
        self.provision(catalog)
    }
}

impl Broker {
    pub(super) fn is_service_bus(&self) -> bool {
        // A connection string has a `=` where a URL has its scheme.
        let start = self.url.trim().split(':').next().unwrap_or_default();
        start == "sb" || start.contains('=')
    }

    pub(super) fn transport(&self) -> Result<Box<dyn Provisions>> {
        let feature = if self.is_service_bus() {
            "servicebus"
        } else {
            "rabbitmq"
        };
        match feature {
            #[cfg(feature = "rabbitmq")]
            "rabbitmq" => Ok(Box::new(self.rabbitmq()?)),
            #[cfg(feature = "servicebus")]
            "servicebus" => Ok(Box::new(self.service_bus()?)),
            _ => bail!("this broker needs an `nb` that was built with the feature `{feature}`"),
        }
    }

    #[cfg(feature = "rabbitmq")]
    fn rabbitmq(&self) -> Result<nimbus_rabbitmq::RabbitMq> {
        let mut broker = nimbus_rabbitmq::RabbitMq::new(&self.url);
        if let Some(url) = &self.management {
            broker = broker.management(url);
        }
        if self.quorum {
            broker = broker.quorum_queues();
        }
        if let Some(path) = &self.ca_certificate {
            broker = broker.ca_certificate(files::read(path)?);
        }
        if let (Some(chain), Some(key)) = (&self.client_certificate, &self.client_key) {
            broker = broker.client_certificate(files::read(chain)?, files::read(key)?);
        }
        Ok(broker)
    }

    #[cfg(feature = "servicebus")]
    fn service_bus(&self) -> Result<nimbus_servicebus::ServiceBus> {
        if self.quorum || self.client_certificate.is_some() {
            bail!(
                "`--quorum` and `--client-certificate` are for RabbitMQ, and this broker is Service Bus"
            );
        }
        let mut broker = nimbus_servicebus::ServiceBus::new(&self.url);
        if let Some(token) = self.entra_token.clone().filter(|token| !token.is_empty()) {
            // Its expiry is not known, and there is no other to be had.
            let expiry = std::time::SystemTime::now() + std::time::Duration::from_secs(60 * 60);
            broker =
                broker.entra_id(move || std::future::ready(Ok((token.trim().to_owned(), expiry))));
        }
        if let Some(url) = &self.management {
            broker = broker.management(url);
        }
        if let Some(path) = &self.ca_certificate {
            broker = broker.ca_certificate(files::read(path)?);
        }
        Ok(broker)
    }
}
