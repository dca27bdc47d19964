//! Transactional handlers and the outbox, on PostgreSQL and RabbitMQ.

mod bare;
mod handler;
mod site;
mod within;
mod writers;

#[tokio::main]
async fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("tx-handler") => handler::compare().await,
        Some("outbox") => within::compare().await,
        _ => unreachable!("`benchmarks/run` names a group"),
    }
}
