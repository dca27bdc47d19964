//! What a JSON Schema cannot say of a field: how serde gets at it.
//!
//! The notes stand in `$comment`, since a release that does not know a keyword takes its schema for
//! one that it cannot check.

use serde_json::Value;

/// One fact about a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// serde reads it from a buffer of its own, which holds no 128-bit integer.
    Buffered,
    /// It belongs to a flattened `Option`, which serde makes `None` on any error.
    InFlattenedOption,
    /// Another field of the same object has its key.
    Repeated,
    /// The user's own function reads it.
    OwnReader,
}

impl Note {
    const ALL: [Self; 4] = [
        Self::Buffered,
        Self::InFlattenedOption,
        Self::Repeated,
        Self::OwnReader,
    ];

    /// The attributes write the first of these too.
    fn word(self) -> &'static str {
        match self {
            Self::Buffered => "nimbus:buffered",
            Self::InFlattenedOption => "nimbus:in-flattened-option",
            Self::Repeated => "nimbus:repeated",
            Self::OwnReader => "nimbus:own-reader",
        }
    }

    pub(crate) fn all_on(field: &Value) -> Vec<Self> {
        let notes = Self::ALL.into_iter();
        notes.filter(|note| note.is_on(field)).collect()
    }

    pub(crate) fn is_on(self, field: &Value) -> bool {
        (field["$comment"].as_str()).is_some_and(|comment| comment.contains(self.word()))
    }

    pub(crate) fn put_on(self, field: &mut Value) {
        if *field == true {
            *field = Value::Object(Default::default());
        }
        if field.is_object() && !self.is_on(field) {
            let earlier = field["$comment"].as_str().unwrap_or_default();
            field["$comment"] = format!("{earlier} {}", self.word()).trim_start().into();
        }
    }
}
