//! What a service needs in production: metrics, traces, and the manual's `main.rs`.

mod metrics;
mod outbox;
#[cfg(unix)]
mod service;
#[allow(dead_code, reason = "the bus's tests use the rest")]
#[path = "../bus/support.rs"]
mod support;
#[allow(dead_code, reason = "the bus's tests use the rest")]
#[path = "../bus/system.rs"]
mod system;
mod traces;
