//! Moves bodies and their nested types into one map of AsyncAPI schemas.
//!
//! The catalog has JSON Schema 2020-12, in which each body has its own `$defs`. AsyncAPI's schemas
//! extend draft 7, and share one set of names.

use std::collections::{BTreeMap, HashMap};

use nimbus_core::__tooling::schema::definition_name;
use nimbus_core::catalog::Schema;
use serde_json::{Map, Value, json};

use super::ids::Ids;

#[derive(Default)]
pub(super) struct Schemas {
    pub(super) by_id: BTreeMap<String, Value>,
    ids: Ids,
    /// By name and by all that it refers to: a type that many bodies use is listed once.
    known: HashMap<(String, String), String>,
}

/// The body itself, or one of its `$defs`.
type Key = Option<String>;

impl Schemas {
    /// Adds a schema that refers to no other, and gives a reference to it.
    pub(super) fn add_plain(&mut self, name: &str, schema: Value) -> Value {
        let id = self.ids.fresh(name);
        self.by_id.insert(id.clone(), schema);
        reference(&id)
    }

    /// Adds a body with its nested types, and gives a reference to it. A type whose name another
    /// has taken gets `owner` in front.
    pub(super) fn add(&mut self, owner: &str, name: &str, schema: &Schema) -> Value {
        let mut ids = HashMap::new();
        let mut added = Vec::new();
        for key in reachable(&schema.written, None) {
            let title = key.as_deref().unwrap_or(name);
            let closure = reachable(&schema.written, key.clone());
            let closure = closure
                .iter()
                .map(|key| convert_at(schema, key, &|key| json!(key)));
            let identity = (title.to_owned(), Value::from_iter(closure).to_string());
            let id = self.known.get(&identity).cloned().unwrap_or_else(|| {
                let is_taken = self.by_id.contains_key(title);
                let id = self.ids.fresh(&match (is_taken, &key) {
                    (false, _) => title.to_owned(),
                    (true, None) => owner.to_owned(),
                    (true, Some(_)) => format!("{owner}.{title}"),
                });
                added.push((key.clone(), title.to_owned()));
                self.known.insert(identity, id.clone());
                id
            });
            ids.insert(key, id);
        }
        let link = |key: &Key| reference(&ids[key]);
        for (key, title) in added {
            let mut converted = convert_at(schema, &key, &link);
            if let Some(object) = converted.as_object_mut() {
                object.insert("title".to_owned(), title.into());
            }
            self.by_id.insert(ids[&key].clone(), converted);
        }
        link(&None)
    }
}

fn reference(id: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{id}") })
}

fn at<'a>(document: &'a Value, key: &Key) -> &'a Value {
    key.as_ref()
        .map_or(document, |name| &document["$defs"][name])
}

fn key_of(reference: &Value) -> Option<Key> {
    match reference.as_str()? {
        "#" => Some(None),
        other => definition_name(other).map(Some),
    }
}

/// `start`, then each type that it refers to at any depth.
fn reachable(document: &Value, start: Key) -> Vec<Key> {
    fn collect(value: &Value, found: &mut Vec<Key>) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
            Value::Object(entries) => {
                found.extend(key_of(&value["$ref"]).filter(|key| !found.contains(key)));
                entries.values().for_each(|entry| collect(entry, found));
            }
            _ => {}
        }
    }
    let mut found = vec![start];
    let mut next = 0;
    while let Some(key) = found.get(next) {
        let mut own = at(document, key).clone();
        own.as_object_mut().map(|object| object.remove("$defs"));
        collect(&own, &mut found);
        next += 1;
    }
    found
}

fn convert_at(schema: &Schema, key: &Key, link: &dyn Fn(&Key) -> Value) -> Value {
    let mut converted = convert(at(&schema.written, key), at(&schema.read, key), link);
    converted
        .as_object_mut()
        .map(|object| object.remove("title"));
    converted
}

/// What is written, except that a field is required only if a consumer needs it.
fn convert(written: &Value, read: &Value, link: &dyn Fn(&Key) -> Value) -> Value {
    let Value::Object(keywords) = written else {
        return if *written == false {
            json!({ "not": {} })
        } else {
            json!({})
        };
    };
    let mut converted = Map::new();
    for (keyword, value) in keywords {
        let counterpart = &read[keyword];
        let value = match (keyword.as_str(), value) {
            ("$schema" | "$defs" | "$ref" | "unevaluatedProperties" | "x-written", _) => continue,
            ("properties" | "patternProperties", Value::Object(named)) => {
                let each = |(name, schema): (&String, &Value)| {
                    (name.clone(), convert(schema, &counterpart[name], link))
                };
                Value::Object(named.iter().map(each).collect())
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(schemas)) => {
                let each =
                    |(index, schema): (usize, &Value)| convert(schema, &counterpart[index], link);
                schemas.iter().enumerate().map(each).collect()
            }
            ("items" | "additionalProperties" | "propertyNames" | "not", Value::Object(_)) => {
                convert(value, counterpart, link)
            }
            ("required", Value::Array(names)) => names
                .iter()
                .filter(|name| !is_optional(name, read))
                .cloned()
                .collect(),
            // Tools follow a `$ref` wherever it is, even in a user's data.
            _ if value.to_string().contains("\"$ref\":") => continue,
            _ => value.clone(),
        };
        converted.insert(keyword.clone(), value);
    }
    converted.retain(|keyword, value| keyword != "required" || *value != json!([]));
    if let Some(items) = converted.remove("prefixItems") {
        converted.insert("items".to_owned(), items);
    }
    // Tools take a field that is named `$ref` for a reference.
    if let Some(Value::Object(fields)) = converted.get_mut("properties")
        && let Some(field) = fields.remove("$ref")
        && let Value::Object(patterns) = converted.entry("patternProperties").or_insert(json!({}))
    {
        patterns.insert(r"^\$ref$".to_owned(), field);
    }
    // In draft 7, a `$ref` hides the keywords beside it.
    match key_of(&written["$ref"]) {
        Some(key) if converted.is_empty() => return link(&key),
        Some(key) => {
            if let Value::Array(all) = converted.entry("allOf").or_insert(json!([])) {
                all.push(link(&key));
            }
        }
        None => {}
    }
    Value::Object(converted)
}

fn is_optional(name: &Value, read: &Value) -> bool {
    let is_known = name
        .as_str()
        .is_some_and(|name| read["properties"].get(name).is_some());
    is_known
        && !read["required"]
            .as_array()
            .is_some_and(|required| required.contains(name))
}
