//! Unit structs and field-less enums. The derive describes each as constant data, and the code
//! here does the rest.

use std::fmt;

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::ser::{self, SerializeStruct, Serializer};
use serde_json::{Value, json};

use super::schema;
use super::spelling::{self, Name};

/// Implements serde's and schemars' traits through a [`Unit`] or an [`Enumeration`].
/// It needs a block of its own.
#[doc(hidden)]
#[macro_export]
macro_rules! __nimbus_implement {
    ($ty:ident, $name:literal, $form_type:ty = $form:expr) => {
        use $crate::__private::wire::{schemars as __schemars, serde as __serde};
        static __FORM: $form_type = $form;

        #[automatically_derived]
        impl __serde::Serialize for $ty {
            fn serialize<__S: __serde::Serializer>(
                &self,
                serializer: __S,
            ) -> ::core::result::Result<__S::Ok, __S::Error> {
                __FORM.serialize(self, serializer)
            }
        }

        #[automatically_derived]
        impl<'de> __serde::Deserialize<'de> for $ty {
            fn deserialize<__D: __serde::Deserializer<'de>>(
                deserializer: __D,
            ) -> ::core::result::Result<Self, __D::Error> {
                __FORM.deserialize(deserializer)
            }
        }

        #[automatically_derived]
        impl __schemars::JsonSchema for $ty {
            fn schema_name() -> ::std::borrow::Cow<'static, ::core::primitive::str> {
                ::std::borrow::Cow::Borrowed($name)
            }

            fn schema_id() -> ::std::borrow::Cow<'static, ::core::primitive::str> {
                ::std::borrow::Cow::Borrowed(::core::any::type_name::<Self>())
            }

            fn json_schema(generator: &mut __schemars::SchemaGenerator) -> __schemars::Schema {
                __FORM.schema(generator)
            }
        }
    };
}

/// A unit struct, which is `{}`.
#[derive(Debug)]
#[expect(missing_docs, reason = "for generated code only")]
pub struct Unit<T> {
    pub name: &'static str,
    pub description: &'static str,
    pub closed: bool,
    pub make: fn() -> T,
}

#[expect(missing_docs, reason = "for generated code only")]
impl<T> Unit<T> {
    pub fn serialize<S: Serializer>(&self, _: &T, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_struct(self.name, 0)?.end()
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(&self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_struct(self.name, &[], self)
    }

    pub fn schema(&self, _: &mut SchemaGenerator) -> Schema {
        let mut schema = json_schema!({ "type": "object", "properties": {} });
        if self.closed {
            schema.insert("additionalProperties".into(), false.into());
        }
        described(schema, self.description)
    }
}

impl<'de, T> Visitor<'de> for &Unit<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        while let Some((key, IgnoredAny)) = map.next_entry::<String, _>()? {
            if self.closed {
                return Err(de::Error::unknown_field(&key, &[]));
            }
        }
        Ok((self.make)())
    }

    /// Formats without field names write a struct as a sequence.
    fn visit_seq<A: de::SeqAccess<'de>>(self, _: A) -> Result<T, A::Error> {
        Ok((self.make)())
    }
}

/// A field-less enum, which is written as a number or a name and read as either.
#[derive(Debug)]
#[expect(missing_docs, reason = "for generated code only")]
pub struct Enumeration<T: 'static> {
    pub name: &'static str,
    pub description: &'static str,
    pub by_name: bool,
    pub variants: &'static [Variant<T>],
    pub position: fn(&T) -> usize,
}

/// One value of an [`Enumeration`]. It has no name in a direction in which it is skipped.
#[derive(Debug)]
#[expect(missing_docs, reason = "for generated code only")]
pub struct Variant<T> {
    pub written: Option<&'static str>,
    pub read: Option<&'static str>,
    pub aliases: &'static [&'static str],
    pub number: i128,
    pub other: bool,
    pub description: &'static str,
    pub make: fn() -> T,
}

#[expect(missing_docs, reason = "for generated code only")]
impl<T> Enumeration<T> {
    pub fn serialize<S: Serializer>(&self, value: &T, serializer: S) -> Result<S::Ok, S::Error> {
        let variant = &self.variants[(self.position)(value)];
        let number = variant.number;
        match variant.written {
            None => Err(ser::Error::custom(format_args!(
                "the value {number} of {} is marked as skipped, and cannot be written",
                self.name
            ))),
            Some(name) if self.by_name => serializer.serialize_str(name),
            Some(_) => match i64::try_from(number) {
                Ok(number) => serializer.serialize_i64(number),
                Err(_) => serializer.serialize_i128(number),
            },
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(&self, deserializer: D) -> Result<T, D::Error> {
        match (deserializer.is_human_readable(), self.by_name) {
            (true, _) => deserializer.deserialize_any(self),
            (false, true) => deserializer.deserialize_str(self),
            (false, false) => deserializer.deserialize_i64(self),
        }
    }

    pub fn schema(&self, generator: &mut SchemaGenerator) -> Schema {
        let reading = generator.contract().is_deserialize();
        let (mut values, mut entries) = (Vec::new(), Vec::new());
        for variant in self.variants {
            let Some(name) = (if reading {
                variant.read
            } else {
                variant.written
            }) else {
                continue;
            };
            let number = serde_json::Number::from_i128(variant.number);
            values.push(if self.by_name {
                json!(name)
            } else {
                json!(number)
            });
            let mut entry = json_schema!({ "name": name, "number": number });
            if !variant.aliases.is_empty() {
                entry.insert("aliases".into(), variant.aliases.into());
            }
            if variant.other {
                entry.insert("other".into(), true.into());
            }
            entries.push(described(entry, variant.description));
        }

        let mut schema = match self.by_name {
            true => json_schema!({ "type": "string", "x-enum": entries }),
            false => json_schema!({ "type": "integer", "format": self.width(), "x-enum": entries }),
        };
        if !(reading && self.variants.iter().any(|variant| variant.other)) {
            schema.insert("enum".into(), Value::Array(values));
        }
        schema::keyable(self.name, described(schema, self.description), generator)
    }

    fn width(&self) -> &'static str {
        let numbers = || self.variants.iter().map(|variant| variant.number);
        if numbers().all(|number| i32::try_from(number).is_ok()) {
            "int32"
        } else if numbers().all(|number| i64::try_from(number).is_ok()) {
            "int64"
        } else {
            "uint64"
        }
    }

    fn readable(&self) -> impl Iterator<Item = (Name, &Variant<T>)> + Clone {
        self.variants.iter().filter_map(|variant| {
            let (own, aliases) = (variant.read?, variant.aliases);
            Some((Name { own, aliases }, variant))
        })
    }

    fn numbered(&self, number: i128) -> Option<&Variant<T>> {
        let mut variants = self.readable().map(|(_, variant)| variant);
        variants.find(|variant| variant.number == number)
    }

    fn or_other<E: de::Error>(
        &self,
        found: Option<&Variant<T>>,
        value: impl fmt::Debug,
    ) -> Result<T, E> {
        let other = || self.variants.iter().find(|variant| variant.other);
        match found.or_else(other) {
            Some(variant) => Ok((variant.make)()),
            None => {
                let known = self.readable().map(|(name, v)| (name.own, v.number));
                Err(E::custom(undefined_value(
                    self.name,
                    &format!("{value:?}"),
                    known,
                )))
            }
        }
    }
}

impl<T> Visitor<'_> for &Enumeration<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a number or a name of {}", self.name)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_i128(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_i128(number.into())
    }

    fn visit_i128<E: de::Error>(self, number: i128) -> Result<T, E> {
        self.or_other(self.numbered(number), number)
    }

    /// A number is a string too where it is the key of a map.
    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        let position = spelling::find(self.readable().map(|(name, _)| name), text).position();
        let named = position.and_then(|position| Some(self.readable().nth(position)?.1));
        self.or_other(named.or_else(|| self.numbered(text.parse().ok()?)), text)
    }
}

/// The reason to give for a value that an enum does not have.
pub(super) fn undefined_value<'a>(
    owner: &str,
    value: &str,
    known: impl Iterator<Item = (&'a str, i128)>,
) -> String {
    let known: Vec<_> = known
        .map(|(name, number)| format!("{name} = {number}"))
        .collect();
    format!("{value} is not a value of {owner} ({})", known.join(", "))
}

fn described(mut schema: Schema, description: &str) -> Schema {
    if !description.is_empty() {
        schema.insert("description".into(), description.into());
    }
    schema
}
