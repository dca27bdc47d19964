//! Reads one JSON Schema. A keyword that is not accounted for makes its schema unknown.

mod enums;
mod objects;
mod opaque;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{Definition, Scalar, Shape, Type};

/// The keywords of one schema that have not been accounted for yet.
type Keywords = Map<String, Value>;

const LIMITS: [&str; 13] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "not",
];

/// Whether a keyword says nothing of which values are written or read.
fn is_annotation(keyword: &str) -> bool {
    matches!(
        keyword,
        "$schema"
            | "$defs"
            | "$comment"
            | "title"
            | "description"
            | "default"
            | "examples"
            | "deprecated"
            | "readOnly"
            | "writeOnly"
            | "contentEncoding"
            | "contentMediaType"
    )
}

/// The shape of one mode. Each field's presence is set for both directions alike.
pub(super) fn document(schema: &Value) -> Shape {
    let document = Document::new(schema);
    let mut types = BTreeMap::new();
    for (name, schema) in document.definitions().into_iter().flatten() {
        types.insert(name.clone(), document.definition(schema));
    }
    let mut root = document.definition(schema);
    let uses_root = |definition: &Definition| definition.ty.names().contains(&document.root_name);
    if uses_root(&root) || types.values().any(uses_root) {
        types.insert(document.root_name.clone(), root.clone());
        root.ty = Type::Named(document.root_name);
    }
    Shape {
        root: root.ty,
        types,
    }
}

struct Document<'a> {
    root: &'a Value,
    /// The name under which the root is defined if it contains itself.
    root_name: String,
}

impl<'a> Document<'a> {
    fn new(root: &'a Value) -> Self {
        let mut root_name = root["title"].as_str().unwrap_or("Body").to_owned();
        while root["$defs"].get(&root_name).is_some() {
            root_name.push('_');
        }
        Self { root, root_name }
    }

    fn definitions(&self) -> Option<&'a Map<String, Value>> {
        self.root.get("$defs")?.as_object()
    }

    /// The name and schema that a `$ref` points to.
    fn target(&self, reference: &str) -> Option<(String, &'a Value)> {
        if reference == "#" {
            return Some((self.root_name.clone(), self.root));
        }
        let name = definition_name(reference)?;
        let schema = self.definitions()?.get(&name)?;
        Some((name, schema))
    }

    fn definition(&self, schema: &Value) -> Definition {
        Definition {
            ty: self.ty(schema),
            description: description(schema),
        }
    }

    fn ty(&self, schema: &Value) -> Type {
        let understood = match schema {
            Value::Bool(true) => Some(Type::Scalar(Scalar::Any)),
            Value::Bool(false) => Some(Type::Scalar(Scalar::Never)),
            Value::Object(_) => self.understood(keywords(schema)),
            _ => None,
        };
        understood.unwrap_or_else(|| Type::Unknown(opaque::text(self, schema)))
    }

    fn understood(&self, mut keywords: Keywords) -> Option<Type> {
        if let Some(codec) = keywords.get("x-custom").and_then(Value::as_str) {
            return Some(Type::Unknown(format!("the custom codec `{codec}`")));
        }
        let nullable = take_null(&mut keywords);
        let mut ty = self.without_limits(&mut keywords)?;
        let limits = LIMITS
            .iter()
            .filter_map(|name| keywords.remove_entry(*name));
        let limits: BTreeMap<_, _> = limits.collect();
        if !keywords.is_empty()
            || limits
                .get("not")
                .is_some_and(|not| not.get("const").is_none())
        {
            return None;
        }
        if !limits.is_empty() {
            ty = Type::Limited {
                of: Box::new(ty),
                limits,
            };
        }
        Some(if nullable { optional(ty) } else { ty })
    }

    fn without_limits(&self, keywords: &mut Keywords) -> Option<Type> {
        if ["x-enum", "enum", "const"]
            .iter()
            .any(|key| keywords.contains_key(*key))
        {
            return enums::fieldless(keywords).map(Type::Enum);
        }
        match keywords.remove("type") {
            Some(name) => match name.as_str()? {
                "object" => self.object(keywords),
                "array" => self.array(keywords),
                name => scalar(name, keywords),
            },
            None => match keywords.remove("$ref") {
                Some(reference) => Some(Type::Named(self.target(reference.as_str()?)?.0)),
                None if keywords.is_empty() => Some(Type::Scalar(Scalar::Any)),
                None => self.union(keywords),
            },
        }
    }

    fn array(&self, keywords: &mut Keywords) -> Option<Type> {
        let count = |name: &str| keywords.get(name).and_then(Value::as_u64);
        let len = count("maxItems").filter(|most| *most == count("minItems").unwrap_or(0));
        if len.is_some() {
            keywords.remove("minItems");
            keywords.remove("maxItems");
        }
        if let Some(items) = keywords.remove("prefixItems") {
            let items: Vec<_> = items.as_array()?.iter().map(|item| self.ty(item)).collect();
            return (len == Some(items.len() as u64)).then_some(Type::Tuple(items));
        }
        let item = Box::new(self.ty(&keywords.remove("items").unwrap_or(Value::Bool(true))));
        Some(match len {
            Some(0) => Type::Tuple(Vec::new()),
            Some(len) => Type::Array { item, len },
            None if keywords.remove("uniqueItems") == Some(Value::Bool(true)) => Type::Set(item),
            None => Type::List(item),
        })
    }
}

/// A schema's keywords, without those that describe it or the field or variant that holds it.
fn keywords(schema: &Value) -> Keywords {
    let all = schema.as_object().into_iter().flatten();
    all.filter(|(key, _)| !is_annotation(key) && !matches!(key.as_str(), "x-aliases" | "x-other"))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn description(schema: &Value) -> String {
    schema["description"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

fn strings(list: &Value) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}

fn optional(ty: Type) -> Type {
    match ty {
        Type::Option(_) | Type::Scalar(Scalar::Any | Scalar::Null) => ty,
        _ => Type::Option(Box::new(ty)),
    }
}

/// Turns `"type": [T, "null"]` into `"type": T`, and tells whether it did.
fn take_null(keywords: &mut Keywords) -> bool {
    let other = match keywords
        .get("type")
        .and_then(Value::as_array)
        .map(Vec::as_slice)
    {
        Some([other, null] | [null, other]) if null == "null" => other.clone(),
        _ => return false,
    };
    keywords.insert("type".to_owned(), other);
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    true
}

fn scalar(json_type: &str, keywords: &mut Keywords) -> Option<Type> {
    let format = keywords.remove("format");
    let format = format.as_ref().and_then(Value::as_str);
    let Some(mut scalar) = Scalar::from_schema(json_type, format) else {
        return (json_type == "string").then_some(Type::Formatted(format?.to_owned()));
    };
    let is = |name: &str, value: u64| keywords.get(name).is_some_and(|limit| *limit == value);
    if scalar == Scalar::String && is("minLength", 1) && is("maxLength", 1) {
        scalar = Scalar::Char;
    }
    // Limits that only repeat the type are dropped: schemars gives them for some types only.
    keywords.retain(|name, limit| match (name.as_str(), scalar.range()) {
        ("minimum", Some((least, _))) => limit.as_i64().map(i128::from) != Some(least),
        ("maximum", Some((_, greatest))) => limit.as_u64().map(u128::from) != Some(greatest),
        ("minLength" | "maxLength", _) => scalar != Scalar::Char,
        ("pattern", _) => scalar != Scalar::TimeSpan,
        _ => true,
    });
    Some(Type::Scalar(scalar))
}

/// The JSON pointer in a `$ref`, which is a URI fragment.
pub(crate) fn pointer(reference: &str) -> Option<String> {
    let mut pieces = reference.strip_prefix('#')?.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}

/// The key of `$defs` that a `$ref` names.
pub fn definition_name(reference: &str) -> Option<String> {
    let pointer = pointer(reference)?;
    let name = pointer.strip_prefix("/$defs/")?;
    Some(name.replace("~1", "/").replace("~0", "~"))
}
