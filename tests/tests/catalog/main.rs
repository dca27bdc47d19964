//! The catalog, its rules, and the gates that run under Cargo.

mod advice;
mod build_step;
mod consumers;
mod copies;
mod declarations;
mod docs;
mod export;
mod oracle;
mod round_trip;
mod shapes;
mod test_gate;

use nimbus_core::catalog::{Catalog, ConsumerEntry, Location, MessageEntry, Schema, Severity};
use serde_json::{Value, json};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

fn command(name: &str) -> MessageEntry {
    MessageEntry::command("Shop", name)
}

fn event(name: &str) -> MessageEntry {
    MessageEntry::event("Shop", name)
}

/// A handler of one message, in the package and endpoint that its path starts with.
fn handler(function: &str, message: &MessageEntry) -> ConsumerEntry {
    let package = function.split("::").next().unwrap();
    let location = Location::new(package, format!("{package}/src/lib.rs"), 7);
    ConsumerEntry::new(function, package)
        .consuming(message)
        .at(location)
}

fn catalog(messages: &[&MessageEntry]) -> Catalog {
    let messages = messages.iter().map(|&each| each.clone());
    messages.fold(Catalog::new(), Catalog::with_message)
}

/// A struct whose fields are all required.
fn body(fields: Value) -> Schema {
    let required: Vec<_> = fields.as_object().unwrap().keys().collect();
    let schema = json!({ "type": "object", "properties": fields, "required": required });
    Schema::new(schema.clone(), schema)
}

fn ids(catalog: &Catalog, severity: Severity) -> Vec<&'static str> {
    let report = catalog.validate();
    let found = report
        .violations()
        .iter()
        .filter(|each| each.severity == severity);
    found.map(|each| each.rule).collect()
}

#[track_caller]
fn assert_errors(catalog: &Catalog, expected: &[&str]) {
    assert_eq!(
        ids(catalog, Severity::Error),
        expected,
        "{}",
        catalog.validate()
    );
}

#[track_caller]
fn assert_says(catalog: &Catalog, text: &str) {
    let report = catalog.validate().to_string();
    assert!(report.contains(text), "no `{text}` in:\n{report}");
}
