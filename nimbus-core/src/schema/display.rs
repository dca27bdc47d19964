//! A type's name in a finding.

use std::fmt;

use super::{Scalar, Tagging, Type};

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Named(name) => f.write_str(name),
            Self::Option(inner) => write!(f, "optional {inner}"),
            Self::List(item) => write!(f, "list of {item}"),
            Self::Set(item) => write!(f, "set of {item}"),
            Self::Array { item, len } => write!(f, "array of {len} {item}"),
            Self::Tuple(items) => write!(f, "({})", joined(items.iter().map(Self::to_string))),
            Self::Map { key, value } => write!(f, "map from {key} to {value}"),
            Self::Formatted(format) => write!(f, "string ({format})"),
            Self::Limited { of, limits } => {
                let limits = limits.iter().map(|(name, limit)| format!("{name} {limit}"));
                write!(f, "{of} ({})", joined(limits))
            }
            Self::Split { written, read } => write!(f, "{written} (read as {read})"),
            Self::Unknown(text) => match text.char_indices().nth(80) {
                Some((end, _)) => write!(f, "{}...", &text[..end]),
                None => f.write_str(text),
            },
            Self::Struct(_) => f.write_str("struct"),
            Self::Enum(choice) => choice.tagging.fmt(f),
        }
    }
}

impl fmt::Display for Tagging {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbers => f.write_str("enum written as numbers"),
            Self::Names => f.write_str("enum written as names"),
            Self::External => f.write_str("externally tagged enum"),
            Self::Tag(tag) => write!(f, "enum tagged by `{tag}`"),
            Self::Untagged => f.write_str("untagged enum"),
        }
    }
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
