//! The normal form, and what it makes of schemas that our macros would not write.

use nimbus_core::__tooling::evolution::{Diff, diff};
use nimbus_core::__tooling::schema::{Presence, Scalar, Tagging, Type};
use nimbus_core::__tooling::schema::{Shape, unreadable};
use nimbus_core::__tooling::schema_of;
use nimbus_core::catalog::{Catalog, MessageEntry, Schema};
use nimbus_core::payload;
use serde_json::{Value, json};

use crate::pair::brief;

#[payload]
struct Order {
    /// How many.
    #[serde(default)]
    size: u16,
    colour: Option<Colour>,
}

/// What it looks like.
#[payload]
enum Colour {
    /// Like the sky.
    Blue = 5,
}

#[payload]
struct Base {
    size: u64,
    note: Option<Colour>,
}

#[payload]
struct Demanding {
    size: u8,
    colour: Colour,
    total: u8,
}

#[test]
fn a_shape_keeps_what_generated_code_needs() {
    let shape = Shape::of(&schema_of::<Order>());
    let Type::Struct(order) = &shape.root else {
        panic!("{shape:?}")
    };
    let [size, colour] = &order.fields[..] else {
        panic!("{shape:?}")
    };
    assert_eq!(
        (&*size.name, &*size.description, &size.ty),
        ("size", "How many.", &Type::Scalar(Scalar::U16))
    );
    assert_eq!(
        (size.written, size.read, &size.default),
        (Presence::Required, Presence::Optional, &Some(json!(0)))
    );
    assert_eq!(
        colour.ty,
        Type::Option(Box::new(Type::Named("Colour".to_owned())))
    );

    assert_eq!(shape.types["Colour"].description, "What it looks like.");
    let Type::Enum(colour) = &shape.types["Colour"].ty else {
        panic!("{shape:?}")
    };
    let blue = &colour.variants[0];
    assert_eq!(colour.tagging, Tagging::Numbers);
    assert_eq!(
        (&*blue.name, &blue.number, &*blue.description),
        ("Blue", &Some(5.into()), "Like the sky.")
    );
}

#[test]
fn a_reader_may_skip_fields_but_not_miss_or_narrow_them() {
    assert_eq!(unreadable(&schema_of::<Order>(), &schema_of::<Base>()), []);
    let mismatches = unreadable(&schema_of::<Order>(), &schema_of::<Demanding>());
    assert_eq!(
        mismatches
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        [
            "`colour` is required, but may be written as null or left out",
            "`size` is written as u16, but read as u8",
            "`total` is required, but never written",
        ]
    );
}

fn between(old: Value, new: Value) -> Diff {
    let catalog = |schema: Value| {
        let schema = Schema::new(schema.clone(), schema);
        Catalog::new().with_message(MessageEntry::event("Test", "M").with_schema(schema))
    };
    diff(&catalog(old), &catalog(new))
}

#[test]
fn what_is_not_understood_is_never_safe() {
    let conditional = |name: &str, format: &str, description: &str| {
        json!({
            "type": "object",
            "properties": { "v": { "if": { "type": "string" }, "then": { "$ref": format!("#/$defs/{name}") } } },
            "$defs": { name: { "type": "string", "format": format, "description": description } },
        })
    };
    let changed_behind_a_reference =
        between(conditional("A", "uuid", ""), conditional("A", "date", ""));
    assert_eq!(brief(&changed_behind_a_reference), ["not-understood v"]);

    let only_renamed = between(
        conditional("A", "uuid", ""),
        conditional("B", "uuid", "Docs."),
    );
    assert_eq!(only_renamed.findings, []);
    assert!(
        only_renamed
            .to_string()
            .starts_with("unchecked: `v` of `M` has {\"if\""),
        "{only_renamed}"
    );

    let new_keyword = between(
        json!({ "type": "string" }),
        json!({ "type": "string", "x-later": 1 }),
    );
    assert_eq!(brief(&new_keyword), ["not-understood"]);
}

#[test]
fn broken_references_are_not_understood() {
    let circular = json!({ "$ref": "#/$defs/A", "$defs": { "A": { "$ref": "#/$defs/A" } } });
    for broken in [
        circular,
        json!({ "$ref": "#/$defs/Missing" }),
        json!({ "$ref": "#" }),
        json!(7),
    ] {
        assert_eq!(
            brief(&between(json!({ "type": "string" }), broken.clone())),
            ["not-understood"]
        );
        assert_eq!(between(broken.clone(), broken).findings, []);
    }
}

/// A chain of types that each use the next one twice.
fn chain(length: usize, last: &str) -> Value {
    let link = |number: usize| json!({ "$ref": format!("#/$defs/T{number}") });
    let mut schema = link(0);
    for number in 0..length {
        let next = link(number + 1);
        schema["$defs"][format!("T{number}")] =
            json!({ "type": "object", "properties": { "a": next, "b": next } });
    }
    schema["$defs"][format!("T{length}")] = json!({ "type": last });
    schema
}

#[test]
fn a_type_with_very_many_paths_is_reported_at_a_few() {
    let found = between(chain(60, "string"), chain(60, "boolean"));
    assert_eq!(found.breaking().count(), 8);
}

#[test]
fn a_type_that_is_too_deep_is_not_understood() {
    let found = brief(&between(chain(1000, "string"), chain(1000, "boolean")));
    assert!(!found.is_empty() && found.iter().all(|line| line.starts_with("not-understood")));
}
