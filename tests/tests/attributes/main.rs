//! What the attributes put in the catalog, and how they connect handlers to the bus.

mod declared;
mod faults;
mod handlers;
mod page;
mod projects;

use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry};

#[track_caller]
fn only<T>(entries: Vec<T>, wanted: impl FnMut(&T) -> bool) -> T {
    let mut found: Vec<_> = entries.into_iter().filter(wanted).collect();
    assert_eq!(found.len(), 1);
    found.remove(0)
}

#[track_caller]
fn message(name: &str) -> MessageEntry {
    only(Catalog::collect().messages, |each| each.name == name)
}

#[track_caller]
fn endpoint(name: &str) -> EndpointEntry {
    only(Catalog::collect().endpoints, |each| each.name == name)
}

#[track_caller]
fn consumer(function: &str) -> ConsumerEntry {
    only(Catalog::collect().consumers, |each| {
        each.function == function
    })
}
