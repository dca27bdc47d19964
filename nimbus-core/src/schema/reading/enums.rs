//! Reads one enum's tagged variants as another's.

use std::sync::LazyLock;

use super::{Cause, Reading};
use crate::schema::path::Path;
use crate::schema::{Enum, Mode, Scalar, Struct, Tagging, Type, Variant, fold};

/// Beside a tag, a variant without data is an object with no other field.
static NO_FIELDS: LazyLock<Type> = LazyLock::new(|| Type::Struct(Struct::default()));

/// Whether the reader looks for the variant where the writer puts it.
pub(super) fn comparable(written: &Enum, read: &Enum) -> bool {
    match (&written.tagging, &read.tagging) {
        (Tagging::Tag(written), Tagging::Tag(read)) => fold(written) == fold(read),
        (Tagging::Numbers, Tagging::Names) => {
            read.variants.iter().all(|variant| variant.number.is_some())
        }
        (
            Tagging::Names | Tagging::External,
            Tagging::Names | Tagging::External | Tagging::Numbers,
        ) => true,
        (written, read) => written == read,
    }
}

/// Whether a plain string or integer holds whatever the enum writes.
pub(super) fn fits_in(written: &Enum, read: Scalar) -> bool {
    let in_range = |variant: &Variant| {
        let number = variant
            .number
            .as_ref()
            .and_then(serde_json::Number::as_i128);
        number
            .zip(read.range())
            .is_some_and(|(number, (least, greatest))| {
                least <= number && number.max(0).unsigned_abs() <= greatest
            })
    };
    match written.tagging {
        Tagging::Names => {
            read == Scalar::String && written.variants.iter().all(|variant| !variant.untagged)
        }
        Tagging::Numbers => written.variants.iter().all(in_range),
        _ => false,
    }
}

impl<'a> Reading<'a> {
    pub(super) fn tagged_variants(&mut self, written: &'a Enum, read: &'a Enum, path: &Path) {
        match (&written.tagging, &read.tagging) {
            (Tagging::Tag(written), Tagging::Tag(read)) if written != read => {
                let path = path.field(self.name(written, read));
                self.note(
                    &path,
                    Cause::Respelled {
                        written: written.clone(),
                        read: read.clone(),
                    },
                );
            }
            (Tagging::Numbers, Tagging::Names) | (Tagging::Names, Tagging::Numbers) => {
                let (written, read) = (written.tagging.to_string(), read.tagging.to_string());
                self.note(path, Cause::Notation { written, read });
            }
            _ => {}
        }
        let sides = Sides { written, read };
        for variant in tagged(written, Mode::Written) {
            if written.tagging == Tagging::Numbers {
                if let Some(cause) = sides.by_number(variant) {
                    self.note(path, cause);
                }
            } else if let Some(target) = sides.named(&variant.name) {
                self.variant(variant, target, &written.tagging, path);
            } else {
                self.note(path, sides.not_named(variant));
            }
        }
    }

    fn variant(
        &mut self,
        source: &'a Variant,
        target: &'a Variant,
        tagging: &Tagging,
        path: &Path,
    ) {
        if source.name != target.name && !target.aliases.contains(&source.name) {
            let (written, read) = (source.name.clone(), target.name.clone());
            self.note(path, Cause::Respelled { written, read });
        }
        let path = path.variant(self.name(&source.name, &target.name));
        match (&source.data, &target.data) {
            (None, None) => {}
            (Some(written), Some(read)) => self.compare(written, read, &path),
            (written, read) if matches!(tagging, Tagging::Tag(_)) => {
                let data = |data: &'a Option<Type>| data.as_ref().unwrap_or(&NO_FIELDS);
                self.compare(data(written), data(read), &path);
            }
            (written, read) => {
                let describe = |data: &Option<Type>| {
                    data.as_ref().map_or("no data".to_owned(), Type::to_string)
                };
                self.note(
                    &path,
                    Cause::Type {
                        written: describe(written),
                        read: describe(read),
                    },
                );
            }
        }
    }
}

fn tagged(choice: &Enum, mode: Mode) -> impl Iterator<Item = &Variant> + Clone {
    choice.variants_in(mode).filter(|variant| !variant.untagged)
}

fn only_field(variant: &Variant) -> Option<&str> {
    match &variant.data {
        Some(Type::Struct(Struct { fields, .. })) if fields.len() == 1 => Some(&fields[0].name),
        _ => None,
    }
}

struct Sides<'a> {
    written: &'a Enum,
    read: &'a Enum,
}

impl<'a> Sides<'a> {
    /// The variant that the reader takes a name for.
    fn named(&self, name: &str) -> Option<&'a Variant> {
        let first = |matches: &dyn Fn(&String) -> bool| {
            tagged(self.read, Mode::Read)
                .find(|own| matches(&own.name) || own.aliases.iter().any(matches))
        };
        first(&|own| own == name).or_else(|| first(&|own| fold(own) == fold(name)))
    }

    /// The variant that the reader falls back on for `variant`.
    fn other(&self, variant: &Variant) -> Option<&'a Variant> {
        // Only beside an internal tag is unknown data passed over. An adjacent tag looks the same,
        // but that the data of every variant is one and the same field.
        let content = only_field(variant);
        let mut with_data = self.read.variants.iter().filter(|own| own.data.is_some());
        let may_be_adjacent = content.is_some() && with_data.all(|own| only_field(own) == content);
        let fits = variant.data.is_none()
            || matches!(self.read.tagging, Tagging::Tag(_)) && !may_be_adjacent;
        tagged(self.read, Mode::Read).find(|own| own.other && fits)
    }

    fn writer_has(&self, variant: &Variant) -> bool {
        self.written
            .variants
            .iter()
            .any(|own| own.name == variant.name)
    }

    fn by_number(&self, variant: &Variant) -> Option<Cause> {
        let name = variant.name.clone();
        let target = tagged(self.read, Mode::Read).find(|own| own.number == variant.number);
        let number = |variant: &Variant| {
            variant
                .number
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default()
        };
        Some(match (target, self.named(&name)) {
            (Some(target), _) if target.name == name => return None,
            (_, Some(namesake)) if namesake.number != variant.number => Cause::Renumbered {
                name,
                written: number(variant),
                read: number(namesake),
                misread: target.or(self.other(variant)).is_some(),
            },
            (Some(target), None) if self.writer_has(target) => Cause::UnknownVariant {
                name,
                misread: true,
            },
            (Some(target), _) => Cause::VariantRelabelled {
                written: name,
                read: target.name.clone(),
            },
            (None, _) => self.unknown(variant),
        })
    }

    fn not_named(&self, variant: &Variant) -> Cause {
        let mut spare = tagged(self.read, Mode::Read).filter(|own| !self.writer_has(own));
        let lost =
            tagged(self.written, Mode::Written).filter(|own| self.named(&own.name).is_none());
        let one_for_one = spare.clone().count() == 1 && lost.count() == 1;
        let renamed = spare.find(|own| {
            variant.aliases.contains(&own.name)
                || own.number == variant.number && (own.number.is_some() || one_for_one)
        });
        let Some(renamed) = renamed else {
            return self.unknown(variant);
        };
        let (written, read) = (variant.name.clone(), renamed.name.clone());
        match self.other(variant) {
            Some(other) if other.name == read => Cause::VariantRelabelled { written, read },
            other => Cause::VariantRenamed {
                written,
                read,
                misread: other.is_some(),
            },
        }
    }

    fn unknown(&self, variant: &Variant) -> Cause {
        let name = variant.name.clone();
        match self.other(variant) {
            Some(_) => Cause::CaughtVariant { name },
            None => Cause::UnknownVariant {
                name,
                misread: false,
            },
        }
    }
}
