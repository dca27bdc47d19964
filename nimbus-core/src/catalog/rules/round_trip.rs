//! What keeps a body from being read back, and its words, for the two rules that ask.

use serde_json::Value;

use super::reading::STRUCT;
use crate::schema::defects::{Defect, Flaw, defects};
use crate::schema::{Schema, Shape};
use crate::text::printable;

pub(super) fn defects_of(schema: &Schema) -> Vec<Defect> {
    // An entry that was built by hand may have no schema.
    if schema.written.is_null() || schema.read.is_null() || is_plain(schema) {
        return Vec::new();
    }
    defects(&Shape::of(schema))
}

/// The usual case, told without building a normal form, which takes ten times as long: the body and
/// all the types that it nests are plain structs.
fn is_plain(Schema { written, read }: &Schema) -> bool {
    let mut nested = read["$defs"].as_object().into_iter().flatten();
    is_plain_struct(written, read)
        && nested.all(|(name, read)| is_plain_struct(&written["$defs"][name], read))
}

/// Whether it always writes every field that it reads, and as the same type.
fn is_plain_struct(written: &Value, read: &Value) -> bool {
    let is_struct = |schema: &Value| {
        let is_known = |key: &String| key == "$defs" || STRUCT.contains(&key.as_str());
        (schema.as_object()).is_some_and(|all| all.keys().all(is_known))
    };
    let (Some(fields), Some(always)) = (
        read["properties"].as_object(),
        written["required"].as_array(),
    ) else {
        return false;
    };
    let their_fields = &written["properties"];
    let is_plain_field = |(name, field): (&String, &Value)| {
        always.iter().any(|each| each == name)
            && *field == their_fields[name]
            && is_plain_type(field)
    };
    is_struct(written) && is_struct(read) && fields.iter().all(is_plain_field)
}

/// A scalar, a named type, or a list of such.
fn is_plain_type(schema: &Value) -> bool {
    let is_plain = |(key, value): (&String, &Value)| match key.as_str() {
        "type" | "format" | "minimum" | "maximum" | "description" | "default" | "$ref" => true,
        "items" => is_plain_type(value),
        _ => false,
    };
    (schema.as_object()).is_some_and(|all| all.iter().all(is_plain))
}

/// The lines that say what is wrong, and those that say what to do.
pub(super) fn explain(defects: &[Defect]) -> (String, String) {
    let (mut faults, mut fixes) = (Vec::new(), Vec::new());
    for defect in defects {
        let place = match defect.path.to_string() {
            path if path.is_empty() => "the body".to_owned(),
            path => format!("`{path}`"),
        };
        let (fault, fix) = words(&defect.flaw);
        faults.push(printable(&format!("{place} {fault}")).into_owned());
        if !fixes.contains(&fix) {
            fixes.push(fix);
        }
    }
    (faults.join("\n"), fixes.join("\n"))
}

fn words(flaw: &Flaw) -> (String, &'static str) {
    let (fault, fix) = match flaw {
        Flaw::NeverWritten => (
            "is required, but never written under that key",
            "give a field with `skip_serializing` a `#[serde(default)]`, and one that is renamed one way an `alias` for the key that it writes",
        ),
        Flaw::SometimesLeftOut => (
            "is required, but `skip_serializing_if` leaves it out",
            "add `#[serde(default)]` beside `skip_serializing_if`",
        ),
        Flaw::OtherDefault => (
            "is left out for one value, and then read as another, its default",
            "leave out only the default, or remove `skip_serializing_if`",
        ),
        Flaw::WrittenAs(key) => {
            let fault =
                format!("is never written, and `{key}` is never read, so a value may be lost");
            return (
                fault,
                "rename both ways, or add an `alias` for the key that is written",
            );
        }
        Flaw::Denied => (
            "is written, but refused by `deny_unknown_fields`",
            "remove `deny_unknown_fields`",
        ),
        Flaw::Repeated => (
            "is the key of two fields, or of a field and a tag, so it is written twice",
            "rename one of the two, or nest the part instead of flattening it",
        ),
        Flaw::WideInBuffer => (
            "is a 128-bit integer under `flatten` or in an internally tagged or untagged enum, where serde reads none",
            "use a 64-bit integer, a decimal or a string, or move it out of the flattened type or the enum",
        ),
        Flaw::EnumDenied => (
            "has a flattened enum, whose keys `deny_unknown_fields` refuses",
            "remove `deny_unknown_fields`",
        ),
        Flaw::MapBesideEnum => (
            "has a flattened map that also collects the keys of the flattened enum beside it",
            "give the map or the enum a field of its own",
        ),
        Flaw::FlattenedOption => (
            "has a flattened `Option`, which is read as `None` when any key that it requires is missing, and never when it requires none",
            "give the `Option` a field of its own, without `flatten`",
        ),
        Flaw::UnreadVariant => (
            "is a variant that is written, but not read",
            "remove `skip_deserializing`, or rename the variant both ways",
        ),
        Flaw::ShadowedBy(earlier) => {
            let fault = format!("is read as the earlier untagged variant `{earlier}`");
            return (
                fault,
                "put the more demanding variant first, or tag the enum",
            );
        }
        Flaw::Converted(reason) => (reason.as_str(), "convert `into` and `from` the same type"),
    };
    (fault.to_owned(), fix)
}
