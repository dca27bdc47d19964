//! Enums, as values and as the keys of maps.

use nimbus_core::__tooling::schema;
use nimbus_core::__tooling::schema::{Enum, Mode, Scalar, Tagging, Type};
use serde_json::Value;

use super::{Lowering, Place, paragraphs};
use crate::commands::codegen::model::{Kind, Ty, Variant};

impl<'a> Lowering<'a> {
    pub(super) fn choice(&mut self, choice: &'a Enum, place: &Place) -> Kind {
        let variants = choice.variants.iter().map(|variant| {
            let is_unit = |data: &&Type| variant.untagged && **data == Type::Scalar(Scalar::Null);
            let data = variant.data.as_ref().filter(|data| !is_unit(data));
            let remark = match variant.only {
                Some(Mode::Written) => "Rust consumers cannot read it.",
                _ if variant.other => "Every unknown variant is read as this one.",
                _ => "",
            };
            Variant {
                name: variant.name.clone(),
                number: variant.number.as_ref().and_then(|number| number.as_i128()),
                aliases: variant.aliases.clone(),
                is_other: variant.other,
                is_untagged: variant.untagged,
                data: data.map(|data| self.record(data, &place.at(&variant.name))),
                doc: paragraphs(&variant.description, remark),
            }
        });
        let variants: Vec<_> = variants.collect();
        let is_plain = variants
            .iter()
            .all(|each| !each.is_untagged && each.data.is_none());
        match &choice.tagging {
            Tagging::Tag(tag) => Kind::Union {
                tag: Some(tag.clone()),
                variants,
            },
            tagging if is_plain => Kind::Enumeration {
                by_name: *tagging != Tagging::Numbers,
                variants,
            },
            _ => Kind::Union {
                tag: None,
                variants,
            },
        }
    }

    pub(super) fn may_be_null(&self, variant: &schema::Variant) -> bool {
        let data = variant.data.as_ref().filter(|_| variant.untagged);
        let data = data.and_then(|data| self.shape.resolve(data, Mode::Written));
        matches!(
            data,
            Some(Type::Option(_) | Type::Scalar(Scalar::Null | Scalar::Any))
        )
    }

    pub(super) fn map_key(&mut self, key: &'a Type, place: &Place) -> Ty {
        match self.shape.resolve(key, Mode::Read) {
            Some(Type::Scalar(scalar))
                if scalar.range().is_some() || matches!(scalar, Scalar::Uuid | Scalar::Bool) =>
            {
                Ty::Scalar(*scalar)
            }
            Some(ty @ Type::Enum(choice))
                if matches!(choice.tagging, Tagging::Names | Tagging::Numbers) =>
            {
                let title = match key {
                    Type::Named(name) => Some(name.as_str()),
                    _ => key_title(&self.contract.schema.read, choice),
                };
                let name = title.map_or_else(|| format!("{}Key", place.name), str::to_owned);
                let doc = self
                    .shape
                    .types
                    .get(&name)
                    .map_or("", |found| &found.description);
                self.declare(&name, doc, ty)
            }
            _ => Ty::Scalar(Scalar::String),
        }
    }
}

/// The Rust name of an enum that is a map's key. Only the schema has it.
fn key_title<'s>(schema: &'s Value, choice: &Enum) -> Option<&'s str> {
    let keys = &schema["propertyNames"];
    let names = keys["x-enum"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|entry| entry["name"].as_str());
    if names.eq(choice
        .variants_in(Mode::Read)
        .map(|variant| Some(variant.name.as_str())))
    {
        return keys["title"].as_str();
    }
    match schema {
        Value::Object(object) => object.values().find_map(|part| key_title(part, choice)),
        Value::Array(parts) => parts.iter().find_map(|part| key_title(part, choice)),
        _ => None,
    }
}
