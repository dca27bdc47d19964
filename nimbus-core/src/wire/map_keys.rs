//! Gives a map's schema the format of its keys, such as `uuid` or `uint32`, so that a change of
//! key type shows in the catalog. The attributes note one format for each map in a field.

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

/// The `format` of `K`'s schema, `boolean` for a `bool`, or null.
pub fn key_format<K: JsonSchema>() -> Value {
    let mut schema = K::json_schema(&mut SchemaGenerator::default());
    let boolean = schema.remove("type").filter(|name| name == "boolean");
    schema.remove("format").or(boolean).into()
}

pub(super) fn describe(field: &mut Map<String, Value>) {
    let Some(Value::Array(formats)) = field.remove("x-keys") else {
        return;
    };
    // An alias can hide a map from the attribute, and then nothing says which format is whose.
    let mut maps = 0;
    each_map(field, &mut |_| maps += 1);
    if maps != formats.len() {
        return;
    }
    let mut formats = formats.into_iter();
    each_map(field, &mut |map| {
        if let Some(format @ Value::String(_)) = formats.next() {
            let keys = json!({ "type": "string", "format": format });
            map.entry("propertyNames").or_insert(keys);
        }
    });
}

/// Structs are behind references, so each object that is spelled out in a field is a map.
fn each_map(schema: &mut Map<String, Value>, visit: &mut dyn FnMut(&mut Map<String, Value>)) {
    if schema.contains_key("additionalProperties") {
        visit(schema);
    }
    for (keyword, value) in schema {
        let inner: Vec<_> = match (keyword.as_str(), value) {
            ("items" | "additionalProperties", value) => vec![value],
            ("anyOf" | "prefixItems", Value::Array(values)) => values.iter_mut().collect(),
            ("patternProperties", Value::Object(values)) => values.values_mut().collect(),
            _ => continue,
        };
        for inner in inner.into_iter().filter_map(Value::as_object_mut) {
            each_map(inner, visit);
        }
    }
}
