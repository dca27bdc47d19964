//! `nb messages`, `show`, `resubmit` and `skip`, as an operator runs them.

#![cfg(unix)]

mod acting;
mod crash;
#[allow(dead_code, unreachable_pub)]
#[path = "../../../tests/src/postgres.rs"]
mod postgres;
mod reading;
mod shop;
