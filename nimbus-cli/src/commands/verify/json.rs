//! JSON as text, one level at a time: numbers keep their digits, and objects their repeated keys.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A key, and the text of its value.
pub(super) type Member<'a> = (String, &'a str);

pub(super) fn members(json: &str) -> Option<Vec<Member<'_>>> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.deserialize_map(Members).ok()
}

pub(super) fn items(json: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

pub(super) fn string(json: &str) -> Option<String> {
    serde_json::from_str(json).ok()
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The path of a member, in the form that the bus's own errors have.
pub(super) fn under(path: &str, key: &str) -> String {
    if !key.is_empty()
        && key
            .chars()
            .all(|each| each.is_alphanumeric() || each == '_')
    {
        format!("{path}.{key}")
    } else {
        format!("{path}[{}]", quoted(key))
    }
}

/// A value as an error shows it.
pub(super) fn shown(json: &str) -> String {
    match (json.as_bytes().first(), json.char_indices().nth(60)) {
        (Some(b'{'), _) => "an object".to_owned(),
        (Some(b'['), _) => "an array".to_owned(),
        (_, Some((end, _))) => format!("{}...", &json[..end]),
        (_, None) => json.to_owned(),
    }
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<Member<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((Key(key), value)) = map.next_entry::<_, &RawValue>()? {
            members.push((key, value.get()));
        }
        Ok(members)
    }
}

/// Read as bytes, since the bus does not refuse a key for half of a surrogate pair.
struct Key(String);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl Visitor<'_> for Lossy {
            type Value = Key;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a key")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Key, E> {
                Ok(Key(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}
