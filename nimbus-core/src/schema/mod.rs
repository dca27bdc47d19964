//! A body's structure, in a form that does not depend on how schemars spells it.
//!
//! These types are serialized into `nimbus.lock`: changing their serde form changes that format.

pub(crate) mod defects;
mod display;
mod fold;
mod json;
mod merge;
mod notes;
mod parse;
pub(crate) mod path;
pub(crate) mod places;
pub(crate) mod reading;
mod scalar;
mod walk;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use fold::{fold, same_name};
pub use json::Schema;
pub use notes::Note;
pub use parse::definition_name;
pub(crate) use parse::pointer;
pub use reading::{Mismatch, unreadable};
pub use scalar::Scalar;

/// What a body's sender writes and its consumer reads, as one tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// The body. Where it contains itself, this is a [`Type::Named`].
    #[serde(rename = "body")]
    pub root: Type,
    /// The nested types, by name. The names are not on the wire.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, Definition>,
}

/// A nested type with a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Definition {
    /// What it is.
    pub ty: Type,
    /// Its doc comment.
    #[serde(skip)]
    pub description: String,
}

/// The type of one value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Type {
    /// A key of [`Shape::types`].
    #[serde(rename = "ref")]
    Named(String),
    /// The value, or null.
    Option(Box<Type>),
    /// Any number of items.
    List(Box<Type>),
    /// Any number of distinct items.
    Set(Box<Type>),
    /// A fixed number of items.
    Array {
        /// Their type.
        item: Box<Type>,
        /// How many.
        len: u64,
    },
    /// An array with a type for each position.
    Tuple(Vec<Type>),
    /// An object whose keys are data. Integers and enum numbers are written in quotes there.
    Map {
        /// The keys' type.
        key: Box<Type>,
        /// The values' type.
        value: Box<Type>,
    },
    /// A string in a format that has no [`Scalar`], such as `ipv4`.
    Formatted(String),
    /// A type with further limits, such as `NonZeroU32`.
    Limited {
        /// The type without them.
        of: Box<Type>,
        /// JSON Schema's validation keywords, such as `minimum` or `pattern`.
        limits: BTreeMap<String, Value>,
    },
    /// A value that is written as one type and read as another. See [`Shape::resolve`].
    Split {
        /// What a sender writes.
        written: Box<Type>,
        /// What a consumer needs.
        read: Box<Type>,
    },
    /// Something that is not understood, as canonical text. It equals only the same text.
    Unknown(String),
    /// A value with no parts.
    #[serde(untagged)]
    Scalar(Scalar),
    /// One of several variants.
    #[serde(untagged)]
    Enum(Enum),
    /// An object with named fields.
    #[serde(untagged)]
    Struct(Struct),
}

/// An object with named fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Struct {
    /// Those that are always written come first, as declared. Flattened structs are merged in.
    pub fields: Vec<Field>,
    /// Whether its reader refuses a key that it does not know.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deny_unknown_fields: bool,
    /// Enums whose keys are in this same object. An optional one is a [`Type::Option`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flattened: Vec<Type>,
    /// The type of the values under all other keys, where a flattened map collects them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest: Option<Box<Type>>,
}

/// One key of an object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    /// The key, as it is written.
    pub name: String,
    /// Its value's type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Whether a sender writes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub written: Presence,
    /// Whether a consumer needs it. Where it does not, null counts as absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub read: Presence,
    /// Other keys that it is read from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Its value when absent, where the schema gives one.
    #[serde(skip)]
    pub default: Option<Value>,
    /// How serde gets at it.
    #[serde(skip)]
    pub notes: Vec<Note>,
    /// Its doc comment.
    #[serde(skip)]
    pub description: String,
}

/// Whether a key is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Presence {
    /// Always written, or needed.
    #[default]
    Required,
    /// Sometimes left out, or not needed.
    Optional,
    /// Skipped in this direction.
    Never,
}

/// One of several variants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Enum {
    /// How a value tells its variant.
    #[serde(rename = "enum")]
    pub tagging: Tagging,
    /// The order matters only among untagged variants, where the first that fits is taken.
    pub variants: Vec<Variant>,
}

/// How a value tells its variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Tagging {
    /// `2`. No variant has data.
    Numbers,
    /// `"Card"`. No variant has data. Those with a number are read from that too.
    Names,
    /// `"Cash"` or `{"Card": data}`.
    External,
    /// `{"<tag>": "Card", ...data}`. serde's adjacent tagging is this too: the data is then a
    /// struct whose one field is the content.
    Tag(String),
    /// Only the data: every variant is [`Variant::untagged`].
    Untagged,
}

/// One variant of an enum.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    /// Its name, as it is written where names are.
    pub name: String,
    /// Its number, in a field-less `#[payload]` enum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<serde_json::Number>,
    /// What it carries. An untagged variant always has some, if only null.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Type>,
    /// Other names that it is read from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Whether every unknown variant is read as this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other: bool,
    /// Whether only its data is written, whatever the enum's tagging.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untagged: bool,
    /// The one direction in which it exists, where it is skipped in the other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<Mode>,
    /// Its doc comment.
    #[serde(skip)]
    pub description: String,
}

/// Writing or reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// What a sender writes.
    Written,
    /// What a consumer needs.
    Read,
}

impl Shape {
    /// The normal form of a schema. Whatever is not understood becomes a [`Type::Unknown`].
    pub fn of(schema: &Schema) -> Self {
        merge::shapes(
            parse::document(&schema.written),
            parse::document(&schema.read),
        )
    }

    /// What `ty` is in one direction: never a [`Type::Named`] or a [`Type::Split`].
    /// `None` where a name is not defined, or only leads to itself.
    pub fn resolve<'a>(&'a self, mut ty: &'a Type, mode: Mode) -> Option<&'a Type> {
        let mut names_left = self.types.len();
        loop {
            ty = match (ty, mode) {
                (Type::Named(name), _) => {
                    names_left = names_left.checked_sub(1)?;
                    &self.types.get(name)?.ty
                }
                (Type::Split { written, .. }, Mode::Written) => written,
                (Type::Split { read, .. }, Mode::Read) => read,
                _ => return Some(ty),
            };
        }
    }
}

impl Field {
    /// Whether a reader takes `key` for this field.
    pub fn is_read_from(&self, key: &str) -> bool {
        self.read != Presence::Never && self.keys().any(|name| same_name(name, key))
    }

    /// Its name, then its aliases.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }
}

impl Enum {
    /// Whether serde copies a value into a buffer before it picks the variant. Under an adjacent
    /// tag it does not: there the data of every variant is one and the same field.
    pub fn is_buffered(&self) -> bool {
        let data = self.variants.iter().flat_map(|variant| &variant.data);
        let mut contents = data.map(|data| match data {
            Type::Struct(Struct { fields, .. }) if fields.len() == 1 => Some(&fields[0])
                .filter(|field| !field.notes.contains(&Note::Buffered))
                .map(|field| &field.name),
            _ => None,
        });
        let is_adjacent = (contents.next().flatten())
            .is_some_and(|first| contents.all(|other| other == Some(first)));
        self.variants.iter().any(|variant| variant.untagged)
            || matches!(self.tagging, Tagging::Tag(_)) && !is_adjacent
    }

    /// The variants that exist in one direction.
    pub fn variants_in(&self, mode: Mode) -> impl Iterator<Item = &Variant> + Clone {
        let exists = move |variant: &&Variant| variant.only.is_none_or(|only| only == mode);
        self.variants.iter().filter(exists)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
