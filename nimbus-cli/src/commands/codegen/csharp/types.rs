//! How C# spells names and types.

use std::cell::RefCell;
use std::collections::BTreeSet;

use nimbus_core::__tooling::schema::Scalar;

use crate::commands::codegen::model::{Id, Ty};
use crate::commands::codegen::names::{Named, Names, Style};
use crate::commands::codegen::spelling::{identifier, pascal};

pub(super) struct CSharp;

impl Style for CSharp {
    /// MassTransit derives a URN from the namespace and the name, so both are kept as they are.
    fn namespace(&self, wanted: &str) -> String {
        wanted
            .split('.')
            .map(identifier)
            .collect::<Vec<_>>()
            .join(".")
    }

    fn type_name(&self, wanted: &str) -> String {
        match identifier(wanted) {
            name if self.is_reserved(&name) => name + "_",
            name => name,
        }
    }

    fn member(&self, key: &str) -> String {
        pascal(key)
    }

    /// MassTransit names a fault after the type, whatever its attributes say.
    fn nests(&self) -> bool {
        true
    }

    /// What every record has, and the constants that ours have.
    fn is_reserved(&self, name: &str) -> bool {
        "Clone Deconstruct EqualityContract Equals Finalize GetHashCode GetType MemberwiseClone \
         PrintMembers ReferenceEquals ToString MessageTopic MessageTypes MessageUrn"
            .split(' ')
            .any(|word| word == name)
    }
}

/// Every keyword, now and to come, is in lower case, and `@` does not change a name.
pub(super) fn escaped(dotted: &str) -> String {
    let parts = dotted.split('.').map(|part| {
        let could_be_keyword = part
            .chars()
            .all(|each| each.is_ascii_lowercase() || each == '_');
        format!("{}{part}", if could_be_keyword { "@" } else { "" })
    });
    parts.collect::<Vec<_>>().join(".")
}

/// The types as one file refers to them.
pub(super) struct Scope<'a> {
    pub names: &'a Names,
    pub own: &'a Named,
    pub usings: RefCell<BTreeSet<&'static str>>,
}

impl Scope<'_> {
    /// A type from outside, by its short name unless a generated name hides that.
    pub(super) fn outside(&self, full_name: &'static str) -> String {
        let (namespace, name) = full_name.rsplit_once('.').unwrap_or_default();
        let in_use = &self.names.in_use;
        if in_use.contains(name) || in_use.contains(&format!("{name}Attribute")) {
            return format!("global::{full_name}");
        }
        self.usings.borrow_mut().insert(namespace);
        name.to_owned()
    }

    pub(super) fn declared(&self, id: Id) -> String {
        let named = &self.names.of[id];
        if self.own.sees(named)
            && named.outer.is_empty()
            && !self.names.nested.contains(&named.name)
        {
            return escaped(&named.name);
        }
        format!(
            "global::{}.{}",
            escaped(&named.namespace),
            escaped(&named.steps().join("."))
        )
    }

    pub(super) fn ty(&self, ty: &Ty) -> String {
        match ty {
            Ty::Declared(id) => self.declared(*id),
            Ty::Nullable(inner) => format!("{}?", self.ty(inner)),
            Ty::List(item) => format!(
                "{}<{}>",
                self.outside("System.Collections.Generic.List"),
                self.ty(item)
            ),
            Ty::Map(key, value) => {
                let map = self.outside("System.Collections.Generic.Dictionary");
                format!("{map}<{}, {}>", self.ty(key), self.ty(value))
            }
            Ty::Scalar(scalar) => match name_of(*scalar) {
                name if name.contains('.') => self.outside(name),
                keyword => keyword.to_owned(),
            },
        }
    }
}

fn name_of(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Any | Scalar::Never | Scalar::Null => "System.Text.Json.JsonElement",
        Scalar::Bool => "bool",
        Scalar::I8 => "sbyte",
        Scalar::I16 => "short",
        Scalar::I32 => "int",
        Scalar::I64 | Scalar::Integer => "long",
        Scalar::I128 => "System.Int128",
        Scalar::U8 => "byte",
        Scalar::U16 => "ushort",
        Scalar::U32 => "uint",
        Scalar::U64 | Scalar::Unsigned => "ulong",
        Scalar::U128 => "System.UInt128",
        Scalar::F32 => "float",
        Scalar::F64 | Scalar::Number => "double",
        Scalar::Decimal => "decimal",
        // C#'s `char` is half of some of Rust's.
        Scalar::String | Scalar::Char => "string",
        Scalar::Uuid => "System.Guid",
        Scalar::DateTime => "System.DateTimeOffset",
        Scalar::LocalDateTime => "System.DateTime",
        Scalar::Date => "System.DateOnly",
        Scalar::Time => "System.TimeOnly",
        Scalar::TimeSpan => "System.TimeSpan",
        Scalar::Base64 => "byte[]",
    }
}
