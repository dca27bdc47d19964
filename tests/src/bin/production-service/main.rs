//! The billing service.

mod billing; // the endpoint and its handlers

use axum::{Router, http::StatusCode as Code, routing::get};
use metrics_exporter_prometheus::PrometheusBuilder;
use nimbus_core::{Bus, Result, health::Report};

nimbus_core::hosts!(billing::Billing);

#[tokio::main]
async fn main() -> Result<()> {
    tracing_subscriber::fmt::init(); // follows RUST_LOG
    let recorder = PrometheusBuilder::new().set_buckets(&[0.01, 0.1, 1.0, 10.0, 100.0])?;
    let metrics = recorder.install_recorder()?; // before the bus starts
    let address = std::env::var("LISTEN").unwrap_or("0.0.0.0:9000".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    let bus = Bus::builder()
        .transport(nimbus_rabbitmq::RabbitMq::from_env()?)
        .store(nimbus_resolver::connect_from_env().await?)
        .version(env!("CARGO_PKG_VERSION"))
        .start()
        .await?;
    let probe = |bus: Bus, passes: fn(&Report) -> bool| {
        get(async move || match bus.health_report() {
            report if passes(&report) => (Code::OK, report.to_string()),
            report => (Code::SERVICE_UNAVAILABLE, report.to_string()),
        })
    };
    let routes = Router::new()
        .route("/live", probe(bus.clone(), |report| report.is_live))
        .route("/ready", probe(bus.clone(), |report| report.is_ready))
        .route("/metrics", get(async move || metrics.render()));
    tokio::spawn(axum::serve(listener, routes).into_future());
    bus.run_until_signal().await?;
    Ok(())
}
