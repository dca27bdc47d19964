//! A schema that is not understood, as text that changes whenever its meaning may have.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Document, is_annotation};

/// Keywords whose own keys are the user's names, or whose values are data.
const NAMES: [&str; 4] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependentRequired",
];
const DATA: [&str; 2] = ["const", "enum"];

/// The schema without descriptions and type names, followed by each type that it refers to.
pub(super) fn text(document: &Document<'_>, schema: &Value) -> String {
    let mut writer = Writer {
        references: Vec::new(),
    };
    let mut text = writer.value(schema, Role::Schema);
    let mut next = 0;
    while let Some(reference) = writer.references.get(next).cloned() {
        let target = match document.target(&reference) {
            Some((_, target)) => writer.value(target, Role::Schema),
            None => reference,
        };
        text.push_str(&format!(" #{next}={target}"));
        next += 1;
    }
    text
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Schema,
    Names,
    Data,
}

struct Writer {
    references: Vec<String>,
}

impl Writer {
    fn value(&mut self, value: &Value, role: Role) -> String {
        match value {
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.value(item, role)).collect();
                format!("[{}]", items.join(","))
            }
            Value::Object(entries) => {
                // Another crate can turn on serde_json's `preserve_order`.
                let sorted: BTreeMap<_, _> = entries.iter().collect();
                let entries: Vec<_> = sorted
                    .into_iter()
                    .filter(|(key, _)| role != Role::Schema || !is_annotation(key))
                    .map(|(key, value)| format!("{key:?}:{}", self.entry(key, value, role)))
                    .collect();
                format!("{{{}}}", entries.join(","))
            }
            scalar => scalar.to_string(),
        }
    }

    fn entry(&mut self, key: &str, value: &Value, role: Role) -> String {
        match (role, value) {
            (Role::Schema, Value::String(reference)) if key == "$ref" => {
                let known = self.references.iter().position(|seen| seen == reference);
                let number = known.unwrap_or_else(|| {
                    self.references.push(reference.clone());
                    self.references.len() - 1
                });
                format!("#{number}")
            }
            (Role::Schema, _) if NAMES.contains(&key) => self.value(value, Role::Names),
            (Role::Schema, _) if DATA.contains(&key) => self.value(value, Role::Data),
            (Role::Schema | Role::Names, _) => self.value(value, Role::Schema),
            (Role::Data, _) => self.value(value, Role::Data),
        }
    }
}
