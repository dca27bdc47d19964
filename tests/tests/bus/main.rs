//! The bus, on the in-memory transport and store. Time is paused unless a test says otherwise.

mod broker;
mod database;
mod declarations;
mod delivery;
mod durable;
mod envelopes;
mod failures;
mod follow_ups;
mod forgotten;
mod handoffs;
mod harness;
mod health;
mod lifecycle;
mod replicas;
mod requests;
mod sessions;
mod simulation;
mod spans;
mod support;
mod system;
mod timers;
mod unheard;
mod waiting;

mod in_memory_transport {
    nimbus_core::transport_conformance!({
        let queues = nimbus_core::transport::InMemory::new();
        move || queues.clone()
    });
}

#[test]
fn the_bus_can_be_shared_between_threads() {
    fn shareable<T: Clone + Send + Sync + 'static>() {}
    shareable::<nimbus_core::Bus>();
    shareable::<nimbus_core::ConsumeContext>();
}
