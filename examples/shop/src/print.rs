//! What the shop shows of itself.

use nimbus_core::catalog::{Catalog, Kind};
use nimbus_core::store::Summary;
use nimbus_core::{ConsumeContext, Next, Result};

pub fn heading(text: &str) {
    println!("\n{text}");
}

/// Each message, with the handlers that get it directly or through a base.
pub fn catalog(catalog: &Catalog) {
    let mut messages: Vec<_> = catalog.messages.iter().collect();
    messages.sort_by_key(|message| (message.kind, &message.name));
    for message in messages {
        let gets_it = |urn: &String| *urn == message.urn || message.bases.contains(urn);
        let consumers: Vec<_> = (catalog.consumers.iter())
            .filter(|consumer| consumer.consumes.iter().any(gets_it))
            .map(|consumer| {
                handler(
                    consumer.endpoint.as_deref().unwrap_or_default(),
                    &consumer.function,
                )
            })
            .collect();
        let kind = match message.kind {
            Kind::Command => "command",
            Kind::Event => "event",
        };
        println!(
            "  {kind:<8} {:<21} -> {}",
            message.name,
            consumers.join(", ")
        );
    }
}

/// Middleware that prints a line for each run of a handler.
pub async fn delivery(ctx: ConsumeContext, next: Next) -> Result<()> {
    let result = next.run().await;
    let outcome = match &result {
        Ok(()) => String::new(),
        Err(error) => format!(" FAILED: {error}"),
    };
    println!(
        "  {:<8} {:<21} -> {}{outcome}",
        ctx.session_key().unwrap_or_default(),
        name(ctx.envelope().message_types().next().unwrap_or_default()),
        handler(ctx.endpoint(), ctx.handler()),
    );
    result
}

/// Entries of the audit trail.
pub fn records(records: &[Summary]) {
    for record in records {
        let order_id = record.session.as_deref().unwrap_or_default();
        let name = name(&record.message_type);
        println!(
            "  audit: {order_id} {name} is {:?} at {}",
            record.status, record.endpoint
        );
    }
}

fn handler(endpoint: &str, function: &str) -> String {
    format!(
        "{endpoint}::{}",
        function.rsplit(':').next().unwrap_or(function)
    )
}

/// The last part of a URN.
fn name(urn: &str) -> String {
    let last = urn.rsplit(':').next().unwrap_or(urn);
    last.strip_suffix("]]")
        .map_or_else(|| last.to_owned(), |failed| format!("Fault<{failed}>"))
}
