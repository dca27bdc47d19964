//! Turns what schemars derives into a description of what is really on the wire.

use schemars::generate::{Contract, SchemaSettings};
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::{decimal, flattened, map_keys};
use crate::contract::Generate;
use crate::schema::{self, Note};

/// Marks our generators, and the patterns that [`keyable`] hides schemas in.
const MARK: &str = "nimbus:";

/// The schemas of what `T` writes and of what it reads.
pub fn schema_of<T: JsonSchema>() -> schema::Schema {
    schemas_from(SchemaGenerator::into_root_schema_for::<T>)
}

pub(crate) fn schemas_from(generate: Generate) -> schema::Schema {
    let stable = |contract: Contract| {
        let mut schema = describe(generate, contract.clone());
        drop_unstable_defaults(&mut schema, &describe(generate, contract));
        schema.sort_all_objects();
        schema
    };
    schema::Schema {
        written: stable(Contract::Serialize),
        read: stable(Contract::Deserialize),
    }
}

pub(super) fn describe(generate: Generate, contract: Contract) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    let dialect = settings.meta_schema.replace(MARK.into());
    settings.untagged_enum_variant_titles = true;
    settings.contract = contract;
    let mut generator = settings.into_generator();
    let finish = Finish {
        reading: generator.contract().is_deserialize(),
        decimal_pattern: decimal::build::pattern(&mut generator),
    };
    let mut schema = generate(generator);
    finish.apply(&mut schema);
    schema.insert("$schema".into(), json!(dialect));
    schema.to_value()
}

/// Of a map's key, schemars keeps nothing but a string's pattern. So for our own generators an
/// enum's schema travels as a pattern, and [`Finish`] takes it out again.
pub(super) fn keyable(name: &str, schema: Schema, generator: &SchemaGenerator) -> Schema {
    if generator.settings().meta_schema.as_deref() != Some(MARK) {
        return schema;
    }
    json_schema!({ "type": "string", "pattern": format!("{MARK}{}", json!([name, schema])) })
}

fn hidden_in(pattern: &str) -> Option<(String, Map<String, Value>)> {
    serde_json::from_str(pattern.strip_prefix(MARK)?).ok()
}

struct Finish {
    reading: bool,
    decimal_pattern: Option<Value>,
}

impl Finish {
    fn apply(&self, schema: &mut Schema) {
        if let Some(object) = schema.as_object_mut() {
            flattened::note_repeats(object);
            describe_own_readers(object, self.reading);
            self.describe_codec(object);
        }
        // `x-written` is no keyword of JSON Schema, so schemars does not look inside.
        if let Some(Ok(inner)) = schema.get_mut("x-written").map(<&mut Schema>::try_from) {
            self.apply(inner);
        }
        transform_subschemas(&mut |inner: &mut Schema| self.apply(inner), schema);
        if let Some(object) = schema.as_object_mut() {
            self.describe_decimal(object);
            restore_enum(object);
            self.describe_keys(object);
            map_keys::describe(object);
            drop_clock_default(object);
        }
    }

    fn describe_decimal(&self, object: &mut Map<String, Value>) {
        let is_text = object.remove("x-text").is_some();
        let pattern = object.get("pattern");
        if is_text || pattern.is_none() || pattern != self.decimal_pattern.as_ref() {
            return;
        }
        object.remove("pattern");
        retype(object, "number".into());
        object.insert("format".into(), "decimal".into());
        if let Some(default) = object.get_mut("default")
            && let Some(Ok(number)) = default.as_str().map(str::parse)
        {
            *default = Value::Number(number);
        }
    }

    /// A field's own codec may write or read anything.
    fn describe_codec(&self, object: &mut Map<String, Value>) {
        let Some(codec) = object.remove("x-codec") else {
            return;
        };
        if codec["writes"] == true {
            object.remove("default");
        }
        let direction = if self.reading { "reads" } else { "writes" };
        if codec[direction] == false || codec["described"] == true {
            return;
        }

        let mut derived = std::mem::take(object);
        for annotation in [
            "title",
            "description",
            "deprecated",
            "default",
            "x-aliases",
            "$comment",
        ] {
            object.extend(derived.remove_entry(annotation));
        }
        let mut custom = Map::from_iter([("x-custom".into(), codec["path"].clone())]);
        if codec["writes"] == false {
            custom.insert("x-written".into(), derived.into());
        }
        if codec["nullable"] == true {
            object.insert("anyOf".into(), json!([custom, { "type": "null" }]));
        } else {
            object.extend(custom);
        }
    }

    fn describe_keys(&self, object: &mut Map<String, Value>) {
        let Some(Value::Object(patterns)) = object.get("patternProperties") else {
            return;
        };
        let (1, Some((pattern, values))) = (patterns.len(), patterns.iter().next()) else {
            return;
        };
        let mut keys = json!({ "type": "string" });
        if let Some((name, mut enumeration)) = hidden_in(pattern) {
            keys["title"] = name.into();
            keys["x-enum"] = enumeration.remove("x-enum").into();
            if let Some(Value::Array(values)) = enumeration.get("enum") {
                let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
                keys["enum"] = values.iter().map(text).collect();
            }
        } else if self.decimal_pattern.as_ref().is_some_and(|p| p == pattern) {
            keys["format"] = "decimal".into();
        } else {
            return;
        }
        object.insert("additionalProperties".into(), values.clone());
        object.remove("patternProperties");
        // Where the map is flattened into a struct, the struct's own keys are not the map's.
        if !object.contains_key("properties") {
            object.insert("propertyNames".into(), keys);
        }
    }
}

/// serde requires even an `Option` that has a reader of its own, unless it has a default.
fn describe_own_readers(object: &mut Map<String, Value>, reading: bool) {
    let Some(Value::Object(properties)) = object.get_mut("properties").filter(|_| reading) else {
        return;
    };
    for field in properties.values_mut() {
        if field["x-codec"]["reads"] == true && field["x-codec"]["described"] == true {
            Note::OwnReader.put_on(field);
        }
    }
    let needed = (properties.iter()).filter(|(_, field)| field["x-codec"]["required"] == true);
    let needed: Vec<_> = needed.map(|(name, _)| json!(name)).collect();
    for name in needed {
        if let Value::Array(required) = object.entry("required").or_insert(json!([]))
            && !required.contains(&name)
        {
            required.push(name);
        }
    }
}

fn restore_enum(object: &mut Map<String, Value>) {
    let pattern = object.get("pattern").and_then(Value::as_str);
    let Some((_, mut enumeration)) = pattern.and_then(hidden_in) else {
        return;
    };
    object.remove("pattern");
    let nullable = retype(object, enumeration.remove("type").into());
    if let (true, Some(Value::Array(values))) = (nullable, enumeration.get_mut("enum")) {
        values.push(Value::Null);
    }
    for (keyword, value) in enumeration {
        object.entry(keyword).or_insert(value);
    }
}

/// Changes the type, and tells whether null was, and so still is, allowed.
fn retype(object: &mut Map<String, Value>, name: Value) -> bool {
    let types = object.get("type").and_then(Value::as_array);
    let nullable = types.is_some_and(|types| types.iter().any(|name| name == "null"));
    let types = if nullable {
        json!([name, "null"])
    } else {
        name
    };
    object.insert("type".into(), types);
    nullable
}

/// A default such as "today" would change the catalog from one day to the next.
fn drop_clock_default(object: &mut Map<String, Value>) {
    let text = |keyword| object.get(keyword).and_then(Value::as_str);
    if matches!(
        text("format"),
        Some("date" | "date-time" | "partial-date-time")
    ) && text("default").is_some_and(|default| !default.starts_with("1970-01-01"))
    {
        object.remove("default");
    }
}

/// So would a random id, which shows by differing between two runs.
fn drop_unstable_defaults(schema: &mut Value, again: &Value) {
    match schema {
        Value::Object(object) => {
            // A property that is named `default` has a schema, which is compared by recursion.
            if object.get("default") != again.get("default") {
                object.remove("default");
            }
            for (key, value) in object {
                match (key.as_str(), value) {
                    ("properties", Value::Object(fields)) => {
                        for (name, field) in fields {
                            drop_unstable_defaults(field, &again[key][name]);
                        }
                    }
                    (_, value) => drop_unstable_defaults(value, &again[key]),
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                drop_unstable_defaults(item, &again[index]);
            }
        }
        _ => {}
    }
}
