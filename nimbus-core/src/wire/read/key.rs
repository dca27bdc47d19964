//! A key, which JSON has as a string whatever its type.

use std::borrow::Cow;

use serde::de::value::CowStrDeserializer;
use serde::de::{Deserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::wire::decimal;
use crate::wire::plan::Node;
use crate::wire::problem::Problem;
use crate::wire::spelling::{self, Name};

pub(super) struct Key<'de> {
    text: Cow<'de, str>,
    stands_for: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Text,
    Integer,
    Bool,
}

impl<'de> Key<'de> {
    #[inline]
    pub(super) fn text(text: Cow<'de, str>) -> Self {
        Self {
            text,
            stands_for: Content::Text,
        }
    }

    pub(super) fn of_map(text: Cow<'de, str>, node: &Node) -> Result<Self, Problem> {
        let text = match node {
            Node::Decimal => (decimal::exact(&text).map(Cow::Owned))
                .map_err(|reason| Problem::new(format_args!("the key {reason}")))?,
            _ => text,
        };
        let stands_for = match node {
            Node::Integer { .. } => Content::Integer,
            Node::Bool => Content::Bool,
            _ => Content::Text,
        };
        Ok(Self { text, stands_for })
    }
}

macro_rules! parsed {
    ($($method:ident => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            match self.text.parse() {
                Ok(value) => visitor.$visit(value),
                Err(_) => self.deserialize_str(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Problem;

    /// serde's buffers come this way, and cannot make an integer or a `bool` of a string later.
    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.stands_for {
            Content::Integer if self.text.starts_with('-') => self.deserialize_i64(visitor),
            Content::Integer => self.deserialize_u64(visitor),
            Content::Bool => self.deserialize_bool(visitor),
            Content::Text => self.deserialize_str(visitor),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.text {
            Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
            Cow::Owned(text) => visitor.visit_string(text),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    /// The keys of a flattened map come this way, on to a buffer.
    #[inline]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_any(visitor)
    }

    /// .NET writes `True` and `False`.
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.text.to_ascii_lowercase().parse() {
            Ok(value) => visitor.visit_bool(value),
            Err(_) => self.deserialize_str(visitor),
        }
    }

    parsed! {
        deserialize_i8 => visit_i64,
        deserialize_i16 => visit_i64,
        deserialize_i32 => visit_i64,
        deserialize_i64 => visit_i64,
        deserialize_i128 => visit_i128,
        deserialize_u8 => visit_u64,
        deserialize_u16 => visit_u64,
        deserialize_u32 => visit_u64,
        deserialize_u64 => visit_u64,
        deserialize_u128 => visit_u128,
        deserialize_f32 => visit_f32,
        deserialize_f64 => visit_f64,
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let name = known_as(variants.iter().copied().map(Name::plain), self.text);
        visitor.visit_enum(CowStrDeserializer::new(name))
    }

    forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct seq tuple tuple_struct map struct ignored_any
    }
}

pub(super) fn known_as<'de>(
    mut names: impl Iterator<Item = Name> + Clone,
    text: Cow<'de, str>,
) -> Cow<'de, str> {
    let position = spelling::find(names.clone(), &text).position();
    let name = position.and_then(|position| names.nth(position));
    name.map_or(text, |name| name.own.into())
}
