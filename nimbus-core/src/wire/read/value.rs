//! One value of a body.

use std::borrow::Cow;

use serde::de::value::{CowStrDeserializer, MapAccessDeserializer};
use serde::de::{Deserializer, Error, Expected, Unexpected, Visitor};
use serde::forward_to_deserialize_any;

use super::Reader;
use super::key::known_as;
use super::members::{Items, Members};
use crate::wire::decimal;
use crate::wire::plan::{Node, NodeId};
use crate::wire::problem::Problem;
use crate::wire::spelling::Name;

/// The name by which `serde_json::value::RawValue` asks for the text of a value.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

pub(super) struct Value<'r, 'de> {
    reader: &'r mut Reader<'de>,
    node: NodeId,
}

/// A value with nothing inside it.
enum Scalar<'de> {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(Cow<'de, str>),
}

/// What a visitor says of itself.
#[derive(Clone, Copy)]
struct Wanted {
    /// It builds a decimal, which takes a string whatever it asked for.
    decimal: bool,
}

impl<'de> Reader<'de> {
    #[inline]
    pub(super) fn value(&mut self, node: NodeId) -> Value<'_, 'de> {
        Value { reader: self, node }
    }

    #[inline]
    fn text(&mut self) -> Result<Cow<'de, str>, Problem> {
        let text = self.scanner.string()?.decode();
        text.ok_or_else(|| Problem::new("the string holds half of a surrogate pair"))
    }

    fn scalar(&mut self, id: NodeId, wanted: Wanted) -> Result<Scalar<'de>, Problem> {
        let node = self.guide.resolve(id, &self.scanner);
        let is_decimal = wanted.decimal || matches!(node, Node::Decimal);
        match self.scanner.peek() {
            Some(b'"') if is_decimal => {
                let text = self.text()?;
                self.decimal(&text, wanted)
            }
            Some(b'"') => Ok(Scalar::Text(respelled(node, self.text()?)?)),
            Some(b'n') if self.scanner.take("null") => Ok(Scalar::Null),
            Some(b't') if self.scanner.take("true") => Ok(Scalar::Bool(true)),
            Some(b'f') if self.scanner.take("false") => Ok(Scalar::Bool(false)),
            _ if is_decimal => {
                let text = self.scanner.number()?;
                self.decimal(text, wanted)
            }
            _ => number(node, self.scanner.number()?),
        }
    }

    /// A decimal goes to serde as a string, which keeps every digit. The exceptions are buffered
    /// ones that would then be refused, or be taken for an earlier variant's string.
    fn decimal(&self, text: &str, wanted: Wanted) -> Result<Scalar<'de>, Problem> {
        let refuse = |reason| Problem::new(format_args!("{text} {reason}"));
        let plain = decimal::exact(text).map_err(refuse)?;
        let is_shadowed = self.guide.passed_text;
        if wanted.decimal || !(is_shadowed || decimal::build::reads_floats()) {
            return Ok(Scalar::Text(plain.into()));
        }
        let float = decimal::as_float(&plain).map(Scalar::Float);
        float.ok_or_else(|| {
            refuse(match is_shadowed {
                true => "would lose digits; put the decimal before the string in the untagged enum",
                false => {
                    "would lose digits here while rust_decimal has both `serde-float` and \
                          `serde-str` on; turn one of them off"
                }
            })
        })
    }
}

#[inline]
fn respelled<'de>(node: &Node, text: Cow<'de, str>) -> Result<Cow<'de, str>, Problem> {
    Ok(match node {
        Node::Text(format) if format.is_temporal() => {
            format.for_reading(&text)?.map_or(text, Cow::Owned)
        }
        Node::Names(names) => known_as(names.iter().copied(), text),
        _ => text,
    })
}

fn number<'de>(node: &Node, text: &str) -> Result<Scalar<'de>, Problem> {
    // Only a tag has a single name.
    if matches!(node, Node::Names(names) if names.len() == 1) {
        return Err(Problem::new(format_args!(
            "expected a variant's name, found {text}"
        )));
    }
    if let Ok(number) = text.parse() {
        return Ok(Scalar::Unsigned(number));
    }
    let float = match node {
        // Rounding twice, through an `f64`, could give the neighbouring value.
        Node::Float { single: true } => text.parse::<f32>().map(f64::from),
        Node::Float { single: false } => text.parse(),
        _ => match text.parse() {
            Ok(number) => return Ok(Scalar::Signed(number)),
            Err(_) => text.parse(),
        },
    };
    match float {
        Ok(float) if float.is_finite() => Ok(Scalar::Float(float)),
        _ => Err(Problem::new(format_args!("{text} is too large a number"))),
    }
}

impl<'de> Value<'_, 'de> {
    fn object<V: Visitor<'de>>(
        self,
        names: &[&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let mut members = Members::new(self.reader, self.node, names);
        let value = visitor.visit_map(&mut members)?;
        members.end().map(|()| value)
    }

    fn array<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let mut items = Items::new(self.reader, self.node);
        let value = visitor.visit_seq(&mut items)?;
        items.end().map(|()| value)
    }

    fn mismatch(self, expected: &dyn Expected) -> Problem {
        match self.reader.scanner.value() {
            Ok(text) if text.starts_with('[') => Problem::invalid_type(Unexpected::Seq, expected),
            Ok(text) => Problem::invalid_type(Unexpected::Other(text), expected),
            Err(malformed) => malformed.into(),
        }
    }

    /// Passes the next value if it is a number that parses as a `T`.
    fn wide<T: std::str::FromStr>(&mut self) -> Option<T> {
        let mut ahead = self.reader.scanner.clone();
        let number = ahead.number().ok()?.parse().ok()?;
        self.reader.scanner = ahead;
        Some(number)
    }
}

impl<'de> Deserializer<'de> for Value<'_, 'de> {
    type Error = Problem;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let wanted = Wanted {
            decimal: decimal::build::is_decimal::<V::Value>(),
        };
        match self.reader.scanner.peek() {
            Some(b'{') => self.object(&[], visitor),
            Some(b'[') => self.array(visitor),
            _ => match self.reader.scalar(self.node, wanted)? {
                Scalar::Null => visitor.visit_unit(),
                Scalar::Bool(value) => visitor.visit_bool(value),
                Scalar::Unsigned(value) => visitor.visit_u64(value),
                Scalar::Signed(value) => visitor.visit_i64(value),
                Scalar::Float(value) => visitor.visit_f64(value),
                Scalar::Text(Cow::Borrowed(text)) => visitor.visit_borrowed_str(text),
                Scalar::Text(Cow::Owned(text)) => visitor.visit_string(text),
            },
        }
    }

    fn deserialize_i128<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Problem> {
        match self.wide() {
            Some(number) => visitor.visit_i128(number),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_u128<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Problem> {
        match self.wide() {
            Some(number) => visitor.visit_u128(number),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.reader.scanner.take("null") {
            true => visitor.visit_none(),
            false => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        if name != RAW_VALUE {
            return visitor.visit_newtype_struct(self);
        }
        let mut raw = serde_json::Deserializer::from_str(self.reader.scanner.value()?);
        raw.deserialize_newtype_struct(name, visitor)
            .map_err(Problem::new)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.reader.scanner.peek() {
            Some(b'{') => self.object(fields, visitor),
            // That includes an array, from which serde would fill a struct by position.
            _ => Err(self.mismatch(&"an object")),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.reader.scanner.peek() {
            Some(b'"') => {
                let names = variants.iter().copied().map(Name::plain);
                visitor.visit_enum(CowStrDeserializer::new(known_as(
                    names,
                    self.reader.text()?,
                )))
            }
            Some(b'{') => {
                let mut members = Members::new(self.reader, self.node, variants);
                let value = visitor.visit_enum(MapAccessDeserializer::new(&mut members))?;
                members.end().map(|()| value)
            }
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.reader.scanner.value()?;
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map identifier
    }
}
