//! The shop on a broker. This program starts itself once for each service, and then is the storefront.

mod service;
mod storefront;

use std::env;
use std::process::ExitCode;

use nimbus_core::{Bus, BusBuilder, Result};
use nimbus_rabbitmq::RabbitMq;
use nimbus_servicebus::ServiceBus;

// One binary for brevity: each of its processes picks one of these.
nimbus_core::hosts!(
    shop_ordering::Ordering,
    shop_inventory::Inventory,
    shop_billing::Billing
);

const USAGE: &str = "usage: shop-rabbitmq amqp://USER:PASSWORD@HOST:PORT/VHOST | Endpoint=sb://... (or set NIMBUS_BROKER)";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Nothing else in the shop knows which broker it runs on.
fn bus_on(broker: &str) -> BusBuilder {
    if broker.contains("sb://") {
        Bus::builder().transport(ServiceBus::new(broker))
    } else {
        Bus::builder().transport(RabbitMq::new(broker))
    }
}

async fn run() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let configured = || env::var("NIMBUS_BROKER").or(Err(USAGE));
    let broker = match &arguments[..] {
        [flag, name] if flag == "--service" => return service::run(name, &configured()?).await,
        [url] if !url.starts_with('-') => url.clone(),
        [] => configured()?,
        _ => return Err(USAGE.into()),
    };

    // Each declares its own queue and claims its commands, so all must be up before the first order.
    let services = service::NAMES
        .iter()
        .map(|name| service::Process::start(name, &broker));
    let services = services.collect::<Result<Vec<_>>>()?;
    storefront::run(&broker).await?;

    println!("The services are running. Press Enter to stop them.");
    std::io::stdin().read_line(&mut String::new())?;
    services.into_iter().try_for_each(service::Process::stop)
}
