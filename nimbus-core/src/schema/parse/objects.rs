//! Reads the schemas of structs and maps.

use serde_json::Value;

use super::{Document, Keywords, description, keywords, optional, strings};
use crate::schema::{Field, Note, Presence, Scalar, Struct, Type};

impl Document<'_> {
    pub(super) fn object(&self, keywords: &mut Keywords) -> Option<Type> {
        let others = keywords.remove("additionalProperties");
        let others = others.or_else(|| keywords.remove("unevaluatedProperties"));
        let mut object = Struct {
            fields: self.fields(keywords)?,
            flattened: self.flattened(keywords)?,
            ..Struct::default()
        };
        let is_map = object.fields.is_empty() && object.flattened.is_empty();
        match others {
            Some(Value::Bool(false)) if is_map && keywords.contains_key("patternProperties") => {
                let patterns = keywords.remove("patternProperties")?;
                let mut patterns = patterns.as_object()?.iter();
                let (pattern, value) = patterns.next().filter(|_| patterns.len() == 0)?;
                return self.map(keywords, key_matching(pattern), value);
            }
            Some(Value::Bool(false)) => object.deny_unknown_fields = true,
            Some(value) if is_map => {
                return self.map(keywords, Type::Scalar(Scalar::String), &value);
            }
            Some(value) => object.rest = Some(Box::new(self.ty(&value))),
            None => {}
        }
        Some(Type::Struct(object))
    }

    fn map(&self, keywords: &mut Keywords, key: Type, value: &Value) -> Option<Type> {
        let key = keywords
            .remove("propertyNames")
            .map_or(key, |names| self.key(&names));
        Some(Type::Map {
            key: Box::new(key),
            value: Box::new(self.ty(value)),
        })
    }

    /// A key is always a string, but its format may be a number's or a boolean's.
    fn key(&self, schema: &Value) -> Type {
        let format = schema["format"].as_str();
        if format == Some("boolean") {
            return Type::Scalar(Scalar::Bool);
        }
        let number = ["integer", "number"]
            .into_iter()
            .find_map(|json_type| Scalar::from_schema(json_type, Some(format?)));
        number.map_or_else(|| self.ty(schema), Type::Scalar)
    }

    fn fields(&self, keywords: &mut Keywords) -> Option<Vec<Field>> {
        let required = strings(&keywords.remove("required").unwrap_or_default());
        let Some(properties) = keywords.remove("properties") else {
            return required.is_empty().then(Vec::new);
        };
        let properties = properties.as_object()?;
        if !required.iter().all(|name| properties.contains_key(name)) {
            return None;
        }
        let field = |(name, schema): (&String, &Value)| {
            let presence = if required.contains(name) {
                Presence::Required
            } else {
                Presence::Optional
            };
            Field {
                name: name.clone(),
                ty: self.ty(schema),
                written: presence,
                read: presence,
                aliases: strings(&schema["x-aliases"]),
                default: schema.get("default").cloned(),
                notes: Note::all_on(schema),
                description: description(schema),
            }
        };
        let mut fields: Vec<_> = properties.iter().map(field).collect();
        // Only `required` keeps the order of declaration.
        fields.sort_by_cached_key(|field| {
            let position = required.iter().position(|name| *name == field.name);
            (position.unwrap_or(usize::MAX), field.name.clone())
        });
        Some(fields)
    }

    fn flattened(&self, own: &mut Keywords) -> Option<Vec<Type>> {
        let mut unions = Vec::new();
        if let Some(all) = own.remove("allOf") {
            unions.extend(all.as_array()?.iter().map(keywords));
        }
        let single = ["oneOf", "anyOf"]
            .into_iter()
            .filter_map(|key| own.remove_entry(key));
        unions.extend(single.map(|entry| Keywords::from_iter([entry])));
        unions
            .into_iter()
            .map(|union| self.flattened_enum(union))
            .collect()
    }

    /// schemars marks an optional flattened enum by a last branch that accepts anything.
    fn flattened_enum(&self, mut union: Keywords) -> Option<Type> {
        if let Some(Value::Array(branches)) = union.get_mut("anyOf")
            && branches
                .pop_if(|last| last.as_object().is_some_and(Keywords::is_empty))
                .is_some()
        {
            let inner = match branches.as_slice() {
                [only] if only.get("oneOf").is_some() => keywords(only),
                _ => union,
            };
            return self.understood(inner).map(optional);
        }
        self.understood(union)
    }
}

fn key_matching(pattern: &str) -> Type {
    match pattern {
        r"^\d+$" => Type::Scalar(Scalar::Unsigned),
        r"^-?\d+$" => Type::Scalar(Scalar::Integer),
        _ => Type::Limited {
            of: Box::new(Type::Scalar(Scalar::String)),
            limits: [("pattern".to_owned(), pattern.into())].into(),
        },
    }
}
