//! A serializer that writes nothing, and finds the path to a NaN, an infinity or a failing field.

use serde::ser::{self, Serialize, Serializer};

use crate::wire::problem::Problem;

type Checked = Result<(), Problem>;

pub(super) fn check<T: Serialize + ?Sized>(value: &T) -> Checked {
    value.serialize(Check)
}

struct Check;

/// The inside of anything that has one.
#[derive(Default)]
struct Inside {
    variant: Option<&'static str>,
    index: usize,
    /// The key of a map's next value, when the two are given separately.
    key: String,
}

impl Inside {
    fn of(variant: &'static str) -> Self {
        Self {
            variant: Some(variant),
            ..Self::default()
        }
    }

    fn locate(&self, problem: Problem) -> Problem {
        self.variant.into_iter().fold(problem, Problem::under)
    }

    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Checked {
        self.index += 1;
        check(value).map_err(|problem| self.locate(problem.at(self.index - 1)))
    }

    fn field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Checked {
        check(value).map_err(|problem| self.locate(problem.under(key)))
    }
}

macro_rules! fine {
    ($($method:ident($($ty:ty),*) -> $output:ty;)*) => {$(
        fn $method(self, $(_: $ty),*) -> Result<$output, Problem> {
            Ok(<$output>::default())
        }
    )*};
}

impl Serializer for Check {
    type Ok = ();
    type Error = Problem;
    type SerializeSeq = Inside;
    type SerializeTuple = Inside;
    type SerializeTupleStruct = Inside;
    type SerializeTupleVariant = Inside;
    type SerializeMap = Inside;
    type SerializeStruct = Inside;
    type SerializeStructVariant = Inside;

    fine! {
        serialize_bool(bool) -> ();
        serialize_i8(i8) -> ();
        serialize_i16(i16) -> ();
        serialize_i32(i32) -> ();
        serialize_i64(i64) -> ();
        serialize_i128(i128) -> ();
        serialize_u8(u8) -> ();
        serialize_u16(u16) -> ();
        serialize_u32(u32) -> ();
        serialize_u64(u64) -> ();
        serialize_u128(u128) -> ();
        serialize_char(char) -> ();
        serialize_str(&str) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_none() -> ();
        serialize_unit() -> ();
        serialize_unit_struct(&'static str) -> ();
        serialize_unit_variant(&'static str, u32, &'static str) -> ();
        serialize_seq(Option<usize>) -> Inside;
        serialize_tuple(usize) -> Inside;
        serialize_tuple_struct(&'static str, usize) -> Inside;
        serialize_map(Option<usize>) -> Inside;
        serialize_struct(&'static str, usize) -> Inside;
    }

    fn serialize_f32(self, value: f32) -> Checked {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Checked {
        if value.is_finite() {
            return Ok(());
        }
        Err(Problem::new(format_args!(
            "JSON has no {value}; send a finite number, or `None`"
        )))
    }

    fn collect_str<T: std::fmt::Display + ?Sized>(self, _: &T) -> Checked {
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Checked {
        check(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Checked {
        check(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Checked {
        Inside::default().field(variant, value)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Inside, Problem> {
        Ok(Inside::of(variant))
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Inside, Problem> {
        Ok(Inside::of(variant))
    }
}

macro_rules! inside {
    ($($name:ident::$method:ident($($key:ident)?) => $handler:ident;)*) => {$(
        impl ser::$name for Inside {
            type Ok = ();
            type Error = Problem;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Checked {
                self.$handler($($key,)? value)
            }

            fn end(self) -> Checked {
                Ok(())
            }
        }
    )*};
}

inside! {
    SerializeSeq::serialize_element() => item;
    SerializeTuple::serialize_element() => item;
    SerializeTupleStruct::serialize_field() => item;
    SerializeTupleVariant::serialize_field() => item;
    SerializeStruct::serialize_field(key) => field;
    SerializeStructVariant::serialize_field(key) => field;
}

impl ser::SerializeMap for Inside {
    type Ok = ();
    type Error = Problem;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Checked {
        self.key = spelled(key);
        check(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Checked {
        check(value).map_err(|problem| problem.under(&self.key))
    }

    fn serialize_entry<K: Serialize + ?Sized, V: Serialize + ?Sized>(
        &mut self,
        key: &K,
        value: &V,
    ) -> Checked {
        check(key)?;
        check(value).map_err(|problem| problem.under(&spelled(key)))
    }

    fn end(self) -> Checked {
        Ok(())
    }
}

fn spelled<K: Serialize + ?Sized>(key: &K) -> String {
    match serde_json::to_value(key).unwrap_or_default() {
        serde_json::Value::String(key) => key,
        other => other.to_string(),
    }
}
