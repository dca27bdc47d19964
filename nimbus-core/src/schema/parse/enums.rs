//! Reads the schemas of enums, in each of serde's taggings.

use serde_json::Value;

use super::{Document, Keywords, description, keywords, optional, strings};
use crate::schema::{Enum, Struct, Tagging, Type, Variant};

/// An enum with no data, from our own `x-enum` or from a plain list of values.
pub(super) fn fieldless(keywords: &mut Keywords) -> Option<Enum> {
    let json_type = keywords.remove("type")?;
    keywords.remove("format");
    let values = match keywords.remove("const") {
        Some(value) => Some(Value::Array(vec![value])),
        None => keywords.remove("enum"),
    };
    let mut tagging = match json_type.as_str()? {
        "integer" => Tagging::Numbers,
        "string" => Tagging::Names,
        _ => return None,
    };
    let Some(described) = keywords.remove("x-enum") else {
        let variants = values?
            .as_array()?
            .iter()
            .map(plain_variant)
            .collect::<Option<_>>()?;
        return Some(Enum { tagging, variants });
    };
    let variants = described.as_array()?.iter().map(described_variant);
    let variants: Vec<_> = variants.collect::<Option<_>>()?;
    // As a map's key, a number is a string.
    let first = values.as_ref().and_then(|values| values[0].as_str());
    if first.is_some_and(|first| variants.iter().all(|variant| variant.name != first)) {
        tagging = Tagging::Numbers;
    }
    Some(Enum { tagging, variants })
}

fn plain_variant(value: &Value) -> Option<Variant> {
    let (name, number) = match value {
        Value::String(name) => (name.clone(), None),
        Value::Number(number) => (number.to_string(), Some(number.clone())),
        _ => return None,
    };
    Some(Variant {
        name,
        number,
        ..Variant::default()
    })
}

fn described_variant(entry: &Value) -> Option<Variant> {
    Some(Variant {
        name: entry["name"].as_str()?.to_owned(),
        number: entry["number"].as_number().cloned(),
        aliases: strings(&entry["aliases"]),
        other: entry["other"] == true,
        description: description(entry),
        ..Variant::default()
    })
}

impl Document<'_> {
    /// An `Option` of a named type, or an enum with data.
    pub(super) fn union(&self, own: &mut Keywords) -> Option<Type> {
        let exclusive = own.contains_key("oneOf");
        let branches = own.remove(if exclusive { "oneOf" } else { "anyOf" })?;
        let branches = branches.as_array()?;
        if let [inner, null] = branches.as_slice()
            && null["type"] == "null"
            && null.get("title").is_none()
        {
            return Some(optional(self.ty(inner)));
        }

        // An untagged variant's branch has its name as a title.
        let is_tagged = |branch: &&Value| exclusive || branch.get("title").is_none();
        let tagged: Vec<_> = branches.iter().filter(is_tagged).collect();
        let mut choice = match tagged.is_empty() {
            true => Enum {
                tagging: Tagging::Untagged,
                variants: Vec::new(),
            },
            false => self.internal(&tagged).or_else(|| self.external(&tagged))?,
        };
        for branch in branches.iter().filter(|branch| !is_tagged(branch)) {
            let variant = variant(branch["title"].as_str()?, Some(self.ty(branch)), branch);
            choice.variants.push(Variant {
                untagged: true,
                ..variant
            });
        }
        Some(Type::Enum(choice))
    }

    fn external(&self, branches: &[&Value]) -> Option<Enum> {
        let mut variants = Vec::new();
        for branch in branches {
            let mut own = keywords(branch);
            if branch["type"] == "string" {
                let units = fieldless(&mut own)?.variants;
                variants.extend(units.iter().map(|unit| variant(&unit.name, None, branch)));
            } else {
                let properties = own.remove("properties")?;
                let mut properties = properties.as_object()?.iter();
                let (name, data) = properties.next().filter(|_| properties.len() == 0)?;
                if own.remove("type")? != "object" || own.remove("required")?[0] != **name {
                    return None;
                }
                own.remove("additionalProperties");
                variants.push(variant(name, Some(self.ty(data)), branch));
            }
            if !own.is_empty() {
                return None;
            }
        }
        let has_data = variants.iter().any(|variant| variant.data.is_some());
        Some(Enum {
            tagging: if has_data {
                Tagging::External
            } else {
                Tagging::Names
            },
            variants,
        })
    }

    fn internal(&self, branches: &[&Value]) -> Option<Enum> {
        let tag = branches.first()?["required"][0].as_str()?;
        let mut variants = Vec::new();
        for branch in branches {
            let mut own = keywords(branch);
            let name = own.get_mut("properties")?.as_object_mut()?.remove(tag)?;
            own.get_mut("required")?
                .as_array_mut()?
                .retain(|key| key != tag);
            let reference = own.remove("$ref");
            let data = match (self.understood(own)?, reference) {
                (Type::Struct(object), None) if object == Struct::default() => None,
                (data, None) => Some(data),
                (Type::Struct(object), Some(reference)) if object == Struct::default() => {
                    Some(Type::Named(self.target(reference.as_str()?)?.0))
                }
                _ => return None,
            };
            variants.push(variant(name["const"].as_str()?, data, branch));
        }
        Some(Enum {
            tagging: Tagging::Tag(tag.to_owned()),
            variants,
        })
    }
}

fn variant(name: &str, data: Option<Type>, branch: &Value) -> Variant {
    Variant {
        name: name.to_owned(),
        data,
        aliases: strings(&branch["x-aliases"]),
        other: branch["x-other"] == true,
        description: description(branch),
        ..Variant::default()
    }
}
