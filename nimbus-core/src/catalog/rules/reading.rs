//! Whether one schema's reader can take another's bodies, for the rules that ask.

use std::{collections::HashMap, ptr};

use crate::catalog::Schema;
use crate::schema::reading::mismatches;
use crate::schema::{Mismatch, Shape};
use crate::text::printable;

/// Keeps each reader's normal form, because one base has many children.
#[derive(Default)]
pub(super) struct Readings {
    readers: HashMap<*const Schema, Shape>,
}

impl Readings {
    /// A line for each reason why `reader` cannot read what `writer` writes.
    pub(super) fn problems(&mut self, writer: &Schema, reader: &Schema) -> Vec<String> {
        // An entry that was built by hand may have no schema.
        if writer.written.is_null() || reader.read.is_null() || plainly_reads(writer, reader) {
            return Vec::new();
        }
        let known = self.readers.entry(ptr::from_ref(reader));
        let reader = known.or_insert_with(|| Shape::of(reader));
        let mismatches = mismatches(&Shape::of(writer), reader);
        let line = |each: &Mismatch| printable(&each.to_string()).into_owned();
        mismatches.iter().map(line).collect()
    }
}

/// The keywords in the schema of a struct that nests no other type.
pub(super) const STRUCT: [&str; 6] = [
    "$schema",
    "title",
    "description",
    "type",
    "properties",
    "required",
];

/// The usual case, told without building normal forms: two plain structs, and the writer always
/// writes each of the reader's fields with the very same scalar type.
fn plainly_reads(writer: &Schema, reader: &Schema) -> bool {
    const SCALAR: [&str; 4] = ["type", "format", "minimum", "maximum"];
    let (Some(written), Some(read)) = (writer.written.as_object(), reader.read.as_object()) else {
        return false;
    };
    let (Some(fields), Some(always)) = (
        reader.read["properties"].as_object(),
        writer.written["required"].as_array(),
    ) else {
        return false;
    };
    let reads_field = |(name, ours): (&String, &serde_json::Value)| {
        let theirs = &writer.written["properties"][name];
        let is_scalar = |schema: &serde_json::Value| {
            let is_plain = |key: &String| key == "description" || SCALAR.contains(&key.as_str());
            let keys = schema.as_object().map(serde_json::Map::keys);
            keys.is_some_and(|mut keys| keys.all(is_plain))
        };
        always.iter().any(|each| each == name)
            && is_scalar(ours)
            && is_scalar(theirs)
            && SCALAR.iter().all(|key| ours[key] == theirs[key])
    };
    (written.keys()).all(|key| key == "$defs" || STRUCT.contains(&key.as_str()))
        && read.keys().all(|key| STRUCT.contains(&key.as_str()))
        && fields.iter().all(reads_field)
}
