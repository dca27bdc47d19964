//! From one contract's shape to records, enums and unions.

mod enums;

use std::collections::HashMap;

use nimbus_core::__tooling::schema::{Field, Mode, Presence, Scalar, Shape, Struct, Type};

use super::model::{Declaration, Form, Id, Kind, Member, Model, Record, Ty};
use super::spelling::pascal;
use crate::contracts::Contract;

/// A type's name and structure. Types of different contracts that share both are one type.
pub(super) type Key = (String, String);

pub(super) struct Lowering<'a> {
    contract: &'a Contract<'a>,
    shape: &'a Shape,
    model: &'a mut Model,
    known: &'a mut HashMap<Key, Id>,
    /// The record of the body itself, where the body contains itself.
    own: Option<(&'a str, Id)>,
    /// The newtypes around the type at hand, which are replaced by what they wrap.
    unwrapping: Vec<&'a str>,
}

/// Where a type stands.
#[derive(Clone)]
struct Place {
    /// What to call a type there that has no name of its own.
    name: String,
    /// For warnings: `Order.lines`.
    path: String,
}

/// The key under which other contracts have this one's body, if that is a struct.
pub(super) fn root_key(contract: &Contract) -> Option<Key> {
    let shape = &contract.shape;
    let root = shape.resolve(&shape.root, Mode::Read)?;
    let title = contract.schema.read["title"].as_str()?;
    matches!(root, Type::Struct(_)).then(|| key(title, shape, root))
}

pub(super) fn paragraphs(first: &str, second: &str) -> String {
    format!("{}\n\n{second}", first.trim_end())
        .trim()
        .to_owned()
}

fn key(name: &str, shape: &Shape, ty: &Type) -> Key {
    let structure = serde_json::to_string(&shape.part(ty));
    (name.to_owned(), structure.unwrap_or_default())
}

impl<'a> Lowering<'a> {
    pub(super) fn new(
        contract: &'a Contract<'a>,
        model: &'a mut Model,
        known: &'a mut HashMap<Key, Id>,
    ) -> Self {
        Self {
            contract,
            shape: &contract.shape,
            model,
            known,
            own: None,
            unwrapping: Vec::new(),
        }
    }

    pub(super) fn root(mut self, id: Id) -> Record {
        let mut root = &self.shape.root;
        if let Type::Named(name) = root
            && let Some(ty @ Type::Struct(_)) = self.shape.types.get(name).map(|found| &found.ty)
        {
            (self.own, root) = (Some((name.as_str(), id)), ty);
        }
        self.record(root, &Place::of(self.contract.name))
    }

    fn record(&mut self, ty: &'a Type, place: &Place) -> Record {
        let (form, members) = match ty {
            Type::Struct(object) => return self.object(object, place),
            Type::Tuple(items) => {
                let member = |(item, number)| self.member(format!("item{number}"), item, place);
                (Form::Array, items.iter().zip(1..).map(member).collect())
            }
            _ => (
                Form::Transparent,
                vec![self.member("value".to_owned(), ty, place)],
            ),
        };
        Record {
            form,
            members,
            is_closed: false,
        }
    }

    fn member(&mut self, key: String, ty: &'a Type, place: &Place) -> Member {
        let ty = self.ty(ty, &place.at(&key));
        Member::new(key, ty)
    }

    fn object(&mut self, object: &'a Struct, place: &Place) -> Record {
        let mut members: Vec<_> = object
            .fields
            .iter()
            .map(|field| self.field(field, place))
            .collect();
        let rest = match &object.rest {
            _ if !object.flattened.is_empty() => {
                self.warn(
                    place,
                    "has a flattened enum, whose keys are left as plain JSON in the member `rest`",
                );
                Some(Ty::json())
            }
            rest => rest.as_ref().map(|rest| self.ty(rest, &place.at("rest"))),
        };
        members.extend(rest.map(|value| Member {
            is_rest: true,
            doc: "Every other key of the object.".to_owned(),
            ..Member::new(
                "rest",
                Ty::Map(Box::new(Ty::Scalar(Scalar::String)), Box::new(value)),
            )
        }));
        Record {
            form: Form::Object,
            members,
            is_closed: object.deny_unknown_fields,
        }
    }

    /// A field that Rust has a default for is nullable, and left out when null, so that the default
    /// is Rust's own.
    fn field(&mut self, field: &'a Field, place: &Place) -> Member {
        let ty = self.ty(&field.ty, &place.at(&field.name));
        let is_needed = field.read == Presence::Required;
        let is_sent = field.written == Presence::Required;
        let omits_null = !(is_needed || (ty.is_nullable() && is_sent));
        let default = field.default.as_ref().filter(|default| !default.is_null());
        let remark = match (default, &field.ty) {
            _ if field.read == Presence::Never => "Rust consumers ignore it.".to_owned(),
            _ if field.written == Presence::Never => "Rust senders never write it.".to_owned(),
            (Some(default), _) if omits_null => {
                format!("Null stands for its default, {default}.")
            }
            _ if omits_null && !ty.is_nullable() => "Null stands for its default.".to_owned(),
            (_, Type::Array { len, .. }) => format!("Exactly {len} items."),
            (_, Type::Scalar(Scalar::Char)) => "Exactly one character.".to_owned(),
            (_, Type::Limited { .. } | Type::Formatted(_)) => format!("In Rust: {}.", field.ty),
            _ => String::new(),
        };
        Member {
            aliases: field.aliases.clone(),
            omits_null,
            absent: default
                .filter(|_| !omits_null && !is_needed)
                .map(ToString::to_string),
            doc: paragraphs(&field.description, &remark),
            ..Member::new(
                &field.name,
                if is_needed && is_sent {
                    ty
                } else {
                    ty.nullable()
                },
            )
        }
    }

    fn ty(&mut self, ty: &'a Type, place: &Place) -> Ty {
        match ty {
            Type::Scalar(Scalar::Any | Scalar::Null | Scalar::Never) => Ty::json(),
            Type::Scalar(scalar) => Ty::Scalar(*scalar),
            Type::Formatted(_) => Ty::Scalar(Scalar::String),
            Type::Limited { of, .. } => self.ty(of, place),
            Type::Option(inner) => self.ty(inner, place).nullable(),
            Type::List(item) | Type::Set(item) | Type::Array { item, .. } => {
                Ty::List(Box::new(self.ty(item, place)))
            }
            Type::Map { key, value } => Ty::Map(
                Box::new(self.map_key(key, place)),
                Box::new(self.ty(value, place)),
            ),
            Type::Struct(_) | Type::Tuple(_) | Type::Enum(_) => self.declare(&place.name, "", ty),
            Type::Named(name) => self.named(name, place),
            Type::Split { written, read } => self.untyped(
                place,
                &format!("is written as {written} but read as {read}"),
            ),
            Type::Unknown(_) => self.untyped(
                place,
                &format!("has a type that nb does not understand ({ty})"),
            ),
        }
    }

    fn named(&mut self, name: &'a str, place: &Place) -> Ty {
        let Some(definition) = self.shape.types.get(name) else {
            return self.untyped(
                place,
                &format!("is a `{name}`, which the schema does not define"),
            );
        };
        match (self.own, &definition.ty) {
            (Some((own, id)), _) if own == name => Ty::Declared(id),
            (_, ty @ (Type::Struct(_) | Type::Tuple(_) | Type::Enum(_))) => {
                self.declare(self.unnumbered(name, ty), &definition.description, ty)
            }
            _ if self.unwrapping.contains(&name) => self.untyped(
                place,
                &format!("is a `{name}`, a newtype that contains itself"),
            ),
            (_, wrapped) => {
                self.unwrapping.push(name);
                let ty = self.ty(
                    wrapped,
                    &Place {
                        name: format!("{name}Item"),
                        ..place.clone()
                    },
                );
                self.unwrapping.pop();
                ty
            }
        }
    }

    /// schemars calls the second `Line` of a schema `Line2`. Another contract may have it as `Line`.
    fn unnumbered(&self, name: &'a str, ty: &Type) -> &'a str {
        let plain = name.trim_end_matches(|each: char| each.is_ascii_digit());
        let is_second = self
            .shape
            .types
            .get(plain)
            .is_some_and(|first| first.ty != *ty);
        let is_known = || self.known.contains_key(&key(plain, self.shape, ty));
        if is_second && is_known() { plain } else { name }
    }

    fn declare(&mut self, name: &str, doc: &str, ty: &'a Type) -> Ty {
        let key = key(name, self.shape, ty);
        let id = self.known.get(&key).copied().unwrap_or_else(|| {
            let id = self.model.declarations.len();
            self.known.insert(key, id);
            self.model.declarations.push(Declaration {
                namespace: self.contract.full_name().0.to_owned(),
                name: pascal(name),
                doc: doc.to_owned(),
                identity: None,
                bases: Vec::new(),
                kind: Kind::Record(Record::default()),
            });
            let outer = std::mem::take(&mut self.unwrapping);
            self.model.declarations[id].kind = match ty {
                Type::Enum(choice) => self.choice(choice, &Place::of(name)),
                _ => Kind::Record(self.record(ty, &Place::of(name))),
            };
            self.unwrapping = outer;
            id
        });
        match ty {
            Type::Enum(choice) if choice.variants.iter().any(|each| self.may_be_null(each)) => {
                Ty::Declared(id).nullable()
            }
            _ => Ty::Declared(id),
        }
    }

    fn untyped(&mut self, place: &Place, reason: &str) -> Ty {
        self.warn(place, &format!("{reason}, so it is left as plain JSON"));
        Ty::json()
    }

    fn warn(&mut self, place: &Place, text: &str) {
        self.model.warnings.push(format!("{} {text}", place.path));
    }
}

impl Place {
    fn of(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            path: name.to_owned(),
        }
    }

    fn at(&self, key: &str) -> Self {
        Self {
            name: format!("{}{}", self.name, pascal(key)),
            path: format!("{}.{key}", self.path),
        }
    }
}
