//! What happens when one shape's bytes meet another shape's reader.

mod cause;
mod enums;
mod likeness;
mod structs;
mod untagged;

use std::cmp::Ordering;
use std::collections::HashMap;
use std::{fmt, ptr};

use serde_json::Value;

pub(crate) use cause::{Cause, Gap, Harm};

use super::path::Path;
use super::{Mode, Scalar, Schema, Shape, Tagging, Type};

/// How many of the places that use one pair of types are reported. Without a bound, types that
/// each use the next one twice would take exponential time.
pub(super) const MAX_VISITS: usize = 8;
pub(super) const MAX_DEPTH: usize = 128;

/// A reason why a reader fails on a writer's body, or reads a wrong value from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// Where, such as `lines[].sku`. Empty for the body as a whole.
    pub path: String,
    /// Why, in terms of "the writer" and "the reader".
    pub reason: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => write!(f, "the body {}", self.reason),
            path => write!(f, "`{path}` {}", self.reason),
        }
    }
}

/// Why `reader` cannot read everything that `writer` writes. Empty if it can.
///
/// A reader may pass over fields, and may have optional ones that are never written. Two different
/// things that are not understood are a mismatch.
pub fn unreadable(writer: &Schema, reader: &Schema) -> Vec<Mismatch> {
    mismatches(&Shape::of(writer), &Shape::of(reader))
}

/// As [`unreadable`], for normal forms that are at hand.
pub(crate) fn mismatches(writer: &Shape, reader: &Shape) -> Vec<Mismatch> {
    gaps(writer, reader, Mode::Read)
        .into_iter()
        .filter_map(|gap| {
            Some(Mismatch {
                reason: gap.cause.mismatch()?,
                path: gap.path.to_string(),
            })
        })
        .collect()
}

/// Every difference that `reader` meets in what `writer` writes, harmless ones included.
/// Paths use the names of the side that `named_by` gives.
pub(crate) fn gaps(writer: &Shape, reader: &Shape, named_by: Mode) -> Vec<Gap> {
    let mut reading = Reading {
        writer,
        reader,
        named_by,
        open: Vec::new(),
        visits: HashMap::new(),
        gaps: Vec::new(),
    };
    reading.compare(&writer.root, &reader.root, &Path::default());
    reading.gaps
}

type Pair = (*const Type, *const Type);

struct Reading<'a> {
    writer: &'a Shape,
    reader: &'a Shape,
    named_by: Mode,
    /// The comparisons under way. Meeting one again is recursion, which holds nothing new.
    open: Vec<Pair>,
    visits: HashMap<Pair, usize>,
    gaps: Vec<Gap>,
}

impl<'a> Reading<'a> {
    fn note(&mut self, path: &Path, cause: Cause) {
        self.gaps.push(Gap {
            path: path.clone(),
            cause,
        });
    }

    fn name<'n>(&self, written: &'n str, read: &'n str) -> &'n str {
        match self.named_by {
            Mode::Written => written,
            Mode::Read => read,
        }
    }

    fn resolve(&self, written: &'a Type, read: &'a Type) -> Option<(&'a Type, &'a Type)> {
        self.writer
            .resolve(written, Mode::Written)
            .zip(self.reader.resolve(read, Mode::Read))
    }

    fn compare(&mut self, written: &'a Type, read: &'a Type, path: &Path) {
        if self.half_custom(written, read, path) {
            return;
        }
        let Some((written, read)) = self.resolve(written, read) else {
            return self.note(
                path,
                Cause::NotUnderstood("refers to a type that is not defined"),
            );
        };
        let pair = (ptr::from_ref(written), ptr::from_ref(read));
        let visits = self.visits.entry(pair).or_default();
        if *visits == MAX_VISITS || self.open.contains(&pair) {
            return;
        }
        *visits += 1;
        if self.open.len() == MAX_DEPTH {
            return self.note(
                path,
                Cause::NotUnderstood("is nested too deeply to compare"),
            );
        }
        self.open.push(pair);
        self.compare_resolved(written, read, path);
        self.open.pop();
    }

    /// Settles a value that has a custom codec in only one direction. It could not be checked
    /// even against itself, but it is taken to read what it writes.
    fn half_custom(&mut self, written: &Type, read: &Type, path: &Path) -> bool {
        let is_unknown = |ty: &Type| matches!(ty, Type::Unknown(_));
        let Type::Split {
            written: its_own,
            read: codec,
        } = read
        else {
            return false;
        };
        if !is_unknown(its_own) && !is_unknown(codec) {
            return false;
        }
        if self.writer.fingerprint(written) == self.reader.fingerprint(read) {
            return true;
        }
        let plain = match written {
            Type::Split { written, .. } => written,
            _ => written,
        };
        let fits =
            is_unknown(codec) && self.writer.fingerprint(plain) == self.reader.fingerprint(its_own);
        let (written, read) = (written.to_string(), read.to_string());
        self.note(
            path,
            Cause::UnknownType {
                written,
                read,
                fits,
            },
        );
        true
    }

    fn compare_resolved(&mut self, written: &'a Type, read: &'a Type, path: &Path) {
        match (written, read) {
            (_, Type::Scalar(Scalar::Any)) | (Type::Scalar(Scalar::Never), _) => {}
            (Type::Scalar(Scalar::Null), Type::Option(_)) => {}
            (Type::Option(written), Type::Option(read)) => self.compare(written, read, path),
            (Type::Scalar(Scalar::Any), _) => self.differ(written, read, path),
            (_, Type::Option(read)) => self.compare(written, read, path),
            (Type::Option(written), _) => {
                if !self.reads_null(read) {
                    self.note(path, Cause::MayBeAbsent);
                }
                self.compare(written, read, path);
            }
            (Type::Unknown(written), Type::Unknown(read)) if written == read => {}
            (Type::Unknown(_), _) | (_, Type::Unknown(_)) => {
                let (written, read) = (written.to_string(), read.to_string());
                self.note(
                    path,
                    Cause::UnknownType {
                        written,
                        read,
                        fits: false,
                    },
                );
            }
            (Type::Enum(written), Type::Enum(read)) if enums::comparable(written, read) => {
                self.tagged_variants(written, read, path);
                self.untagged_variants(written, read, path);
            }
            (Type::Enum(choice), _) if choice.tagging == Tagging::Untagged => {
                self.each_variant_as(choice, read, path);
            }
            (_, Type::Enum(choice)) if choice.tagging == Tagging::Untagged => {
                match self.first_to_accept(written, choice) {
                    Some(variant) => self.compare(written, variant, path),
                    None => self.differ(written, read, path),
                }
            }
            (
                Type::Limited { of, limits },
                Type::Limited {
                    of: read_of,
                    limits: needed,
                },
            ) if needed.iter().all(|(name, needed)| {
                limits
                    .get(name)
                    .is_some_and(|own| implies(name, own, needed))
            }) =>
            {
                self.compare(of, read_of, path);
            }
            (_, Type::Limited { .. }) => self.differ(written, read, path),
            (Type::Limited { of, .. }, _) => self.compare(of, read, path),
            (Type::Struct(written), Type::Struct(read)) => self.structs(written, read, path),
            (
                Type::Map { key, value },
                Type::Map {
                    key: read_key,
                    value: read_value,
                },
            ) => {
                // Every key is written as a string.
                if **read_key != Type::Scalar(Scalar::String) {
                    self.compare(key, read_key, &path.map_key());
                }
                self.compare(value, read_value, &path.map_value());
            }
            (Type::Scalar(written), Type::Scalar(read)) if read.holds(*written) => {}
            (Type::Formatted(written), Type::Formatted(read)) if written == read => {}
            (Type::Formatted(_), Type::Scalar(Scalar::String)) => {}
            (Type::Enum(choice), Type::Scalar(read)) if enums::fits_in(choice, *read) => {}
            _ => self.sequences(written, read, path),
        }
    }

    fn sequences(&mut self, written: &'a Type, read: &'a Type, path: &Path) {
        match (written, read) {
            (Type::Set(item), Type::Set(read))
            | (Type::List(item) | Type::Set(item) | Type::Array { item, .. }, Type::List(read)) => {
                self.compare(item, read, &path.item());
            }
            (
                Type::Array { item, len },
                Type::Array {
                    item: read,
                    len: needed,
                },
            ) if len == needed => {
                self.compare(item, read, &path.item());
            }
            (Type::Tuple(items), Type::Tuple(read)) if items.len() == read.len() => {
                self.positions(items.iter().zip(read), path);
            }
            (Type::Tuple(items), Type::List(read)) => {
                self.positions(items.iter().map(|item| (item, &**read)), path);
            }
            (Type::Tuple(items), Type::Array { item: read, len }) if items.len() as u64 == *len => {
                self.positions(items.iter().map(|item| (item, &**read)), path);
            }
            (Type::Array { item, len }, Type::Tuple(read)) if read.len() as u64 == *len => {
                self.positions(read.iter().map(|read| (&**item, read)), path);
            }
            _ => self.differ(written, read, path),
        }
    }

    fn positions(&mut self, pairs: impl Iterator<Item = (&'a Type, &'a Type)>, path: &Path) {
        for (index, (written, read)) in pairs.enumerate() {
            self.compare(written, read, &path.index(index));
        }
    }

    fn differ(&mut self, written: &Type, read: &Type, path: &Path) {
        self.note(
            path,
            Cause::Type {
                written: written.to_string(),
                read: read.to_string(),
            },
        );
    }
}

/// Whether every value within one limit is within another of the same keyword.
fn implies(keyword: &str, own: &Value, needed: &Value) -> bool {
    let whole = |limit: &Value| limit.as_number()?.as_i128();
    let order = match whole(own).zip(whole(needed)) {
        Some((own, needed)) if keyword == "multipleOf" => {
            return own.checked_rem(needed) == Some(0);
        }
        Some((own, needed)) => Some(own.cmp(&needed)),
        None => (own.as_f64().zip(needed.as_f64())).and_then(|(own, it)| own.partial_cmp(&it)),
    };
    match keyword {
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
            order.is_some_and(Ordering::is_le)
        }
        "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
            order.is_some_and(Ordering::is_ge)
        }
        _ => own == needed,
    }
}
