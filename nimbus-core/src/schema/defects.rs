//! The places where a type does not read back what it writes.

use std::collections::HashSet;
use std::ptr;

use super::path::Path;
use super::reading::{Cause, MAX_DEPTH, gaps, mismatches};
use super::{Enum, Field, Mode, Note, Presence, Scalar, Shape, Struct, Tagging, Type, Variant};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Defect {
    pub(crate) path: Path,
    pub(crate) flaw: Flaw,
    /// Whether it is in a required field of the body's own struct, and so in every message.
    pub(crate) is_in_every_body: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Flaw {
    /// A required field is never written.
    NeverWritten,
    /// A required field is sometimes left out.
    SometimesLeftOut,
    /// The value that is left out is not the one that a missing key gives.
    OtherDefault,
    /// An optional field is written under this other key.
    WrittenAs(String),
    /// A key is written that the reader refuses.
    Denied,
    /// Two fields, or a field and a tag, have one key.
    Repeated,
    /// A 128-bit integer is read from serde's buffer.
    WideInBuffer,
    /// `deny_unknown_fields` refuses the keys of a flattened enum.
    EnumDenied,
    /// A flattened map also collects the keys of a flattened enum.
    MapBesideEnum,
    /// A flattened `Option` is `None` whenever one of its required keys is missing.
    FlattenedOption,
    /// A variant is written and not read.
    UnreadVariant,
    /// This earlier untagged variant takes all of a variant's values.
    ShadowedBy(String),
    /// It is written as one type and read as another, with this result.
    Converted(String),
}

impl Flaw {
    /// Whether no sender can make it readable.
    pub(crate) fn fails_for_every_sender(&self) -> bool {
        matches!(self, Self::WideInBuffer | Self::EnumDenied)
    }
}

pub(crate) fn defects(shape: &Shape) -> Vec<Defect> {
    let mut search = Search {
        shape,
        seen: HashSet::new(),
        found: Vec::new(),
    };
    search.visit(&shape.root, &Place::default());
    search.found.dedup();
    search.found
}

#[derive(Clone, Default)]
struct Place {
    path: Path,
    depth: usize,
    is_buffered: bool,
    is_in_every_body: bool,
}

impl Place {
    fn inner(&self, path: Path) -> Self {
        Self {
            path,
            depth: self.depth + 1,
            is_buffered: self.is_buffered,
            is_in_every_body: false,
        }
    }

    fn buffered_if(mut self, condition: bool) -> Self {
        self.is_buffered |= condition;
        self
    }
}

struct Search<'a> {
    shape: &'a Shape,
    /// A type that is used in several places is reported at the first.
    seen: HashSet<(*const Type, bool)>,
    found: Vec<Defect>,
}

impl<'a> Search<'a> {
    fn note(&mut self, place: &Place, flaw: Flaw) {
        self.found.push(Defect {
            path: place.path.clone(),
            flaw,
            is_in_every_body: place.is_in_every_body,
        });
    }

    fn visit(&mut self, ty: &'a Type, place: &Place) {
        if place.depth > MAX_DEPTH || !self.seen.insert((ptr::from_ref(ty), place.is_buffered)) {
            return;
        }
        let here = || place.inner(place.path.clone());
        match ty {
            Type::Scalar(Scalar::I128 | Scalar::U128) if place.is_buffered => {
                self.note(place, Flaw::WideInBuffer);
            }
            Type::Scalar(_) | Type::Formatted(_) | Type::Unknown(_) => {}
            Type::Named(name) => {
                if let Some(definition) = self.shape.types.get(name) {
                    self.visit(&definition.ty, &here());
                }
            }
            Type::Option(inner) | Type::Limited { of: inner, .. } => self.visit(inner, &here()),
            Type::Split { written, read } => self.converted(written, read, &here()),
            Type::List(item) | Type::Set(item) | Type::Array { item, .. } => {
                self.visit(item, &place.inner(place.path.item()));
            }
            Type::Map { key, value } => {
                self.visit(key, &place.inner(place.path.map_key()));
                self.visit(value, &place.inner(place.path.map_value()));
            }
            Type::Tuple(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.visit(item, &place.inner(place.path.index(index)));
                }
            }
            Type::Struct(object) => self.object(object, place),
            Type::Enum(choice) => self.choice(choice, place),
        }
    }

    /// What is not understood, such as a custom codec, is taken to read what it writes.
    fn converted(&mut self, written: &'a Type, read: &'a Type, place: &Place) {
        let (writer, reader) = (self.shape.part(written), self.shape.part(read));
        let mut found = mismatches(&writer, &reader).into_iter();
        if let Some(mismatch) = found.find(|it| !it.reason.starts_with("cannot be checked")) {
            self.note(place, Flaw::Converted(mismatch.reason));
        }
        self.visit(read, place);
    }

    fn object(&mut self, object: &'a Struct, place: &Place) {
        let beside = object.flattened.iter().flat_map(|part| self.keys_of(part));
        let beside: Vec<_> = beside.collect();
        for field in &object.fields {
            let has = |note| field.notes.contains(&note);
            let mut at =
                (place.inner(place.path.field(&field.name))).buffered_if(has(Note::Buffered));
            at.is_in_every_body = place.depth == 0 && field.read == Presence::Required;
            if has(Note::Repeated) || is_written(field) && beside.contains(&&field.name) {
                let is_in_every_body = false;
                self.note(
                    &Place {
                        is_in_every_body,
                        ..at.clone()
                    },
                    Flaw::Repeated,
                );
            } else if let Some(flaw) = presence_flaw(field, object) {
                self.note(&at, flaw);
            }
            if field.read != Presence::Never && !has(Note::OwnReader) {
                self.visit(&field.ty, &at);
            }
        }
        let here = place.inner(place.path.clone()).buffered_if(true);
        let is_in_option = |field: &Field| field.notes.contains(&Note::InFlattenedOption);
        if object.fields.iter().any(is_in_option)
            || (object.flattened.iter()).any(|part| matches!(part, Type::Option(_)))
        {
            self.note(&here, Flaw::FlattenedOption);
        }
        for part in &object.flattened {
            // serde takes the keys of any other enum out of the object, but only looks at these.
            let leaves_keys = (self.enum_in(part)).is_some_and(Enum::is_buffered);
            if leaves_keys && object.deny_unknown_fields {
                self.note(&here, Flaw::EnumDenied);
            } else if leaves_keys && object.rest.is_some() {
                self.note(&here, Flaw::MapBesideEnum);
            }
            self.visit(part, &here);
        }
        if let Some(rest) = &object.rest {
            self.visit(rest, &here.inner(place.path.map_value()));
        }
    }

    fn choice(&mut self, choice: &'a Enum, place: &Place) {
        for (position, variant) in choice.variants.iter().enumerate() {
            let at = place.inner(place.path.variant(&variant.name));
            let at = at.buffered_if(choice.is_buffered());
            if variant.only == Some(Mode::Written) && !is_read(variant, choice) {
                self.note(&at, Flaw::UnreadVariant);
            }
            let Some(data) = &variant.data else { continue };
            if let Tagging::Tag(tag) = &choice.tagging
                && !variant.untagged
                && self.field_names(data).contains(&tag)
            {
                self.note(&at.inner(at.path.field(tag)), Flaw::Repeated);
            }
            let mut earlier = choice.variants[..position].iter();
            if let Some(earlier) = earlier.find(|earlier| self.shadows(earlier, variant)) {
                self.note(&at, Flaw::ShadowedBy(earlier.name.clone()));
            }
            if variant.only != Some(Mode::Written) {
                self.visit(data, &at);
            }
        }
    }

    fn shadows(&self, earlier: &Variant, later: &Variant) -> bool {
        let data = |variant: &Variant, skipped_in| {
            let is_tried = variant.untagged && variant.only != Some(skipped_in);
            (variant.data.as_ref().filter(|_| is_tried)).map(|data| self.shape.part(data))
        };
        let (Some(writer), Some(reader)) = (data(later, Mode::Read), data(earlier, Mode::Written))
        else {
            return false;
        };
        // The reader prefers the variant whose keys are spelled as they were sent.
        let passes =
            |cause: &Cause| cause.mismatch().is_none() && !matches!(cause, Cause::Respelled { .. });
        (gaps(&writer, &reader, Mode::Read).iter()).all(|gap| passes(&gap.cause))
    }

    fn enum_in(&self, part: &'a Type) -> Option<&'a Enum> {
        match self.shape.resolve(part, Mode::Written)? {
            Type::Enum(choice) => Some(choice),
            Type::Option(inner) => match &**inner {
                Type::Enum(choice) => Some(choice),
                _ => None,
            },
            _ => None,
        }
    }

    /// The keys that a flattened enum may write.
    fn keys_of(&self, part: &'a Type) -> Vec<&'a String> {
        let Some(choice) = self.enum_in(part) else {
            return Vec::new();
        };
        let mut keys = Vec::new();
        for variant in choice.variants_in(Mode::Written) {
            match &choice.tagging {
                _ if variant.untagged => {}
                Tagging::Tag(tag) => keys.push(tag),
                _ => {
                    keys.push(&variant.name);
                    continue;
                }
            }
            keys.extend(variant.data.iter().flat_map(|data| self.field_names(data)));
        }
        keys
    }

    fn field_names(&self, ty: &'a Type) -> Vec<&'a String> {
        let Some(Type::Struct(object)) = self.shape.resolve(ty, Mode::Written) else {
            return Vec::new();
        };
        let written = object.fields.iter().filter(|field| is_written(field));
        written.map(|field| &field.name).collect()
    }
}

fn is_written(field: &Field) -> bool {
    field.written != Presence::Never
}

/// Whether the reader has a variant for what one that is only written says.
fn is_read(variant: &Variant, choice: &Enum) -> bool {
    choice
        .variants_in(Mode::Read)
        .any(|other| match choice.tagging {
            _ if variant.untagged => other.untagged,
            Tagging::Numbers => other.number == variant.number,
            _ => (other.aliases.iter().chain([&other.name]))
                .any(|name| super::same_name(name, &variant.name)),
        })
}

fn presence_flaw(field: &Field, object: &Struct) -> Option<Flaw> {
    let only_written = || (object.fields.iter()).filter(|other| other.read == Presence::Never);
    let is_read = |key: &str| object.fields.iter().any(|other| other.is_read_from(key));
    match (field.written, field.read) {
        (Presence::Never, _) if only_written().any(|it| field.is_read_from(&it.name)) => None,
        (Presence::Never, Presence::Required) => Some(Flaw::NeverWritten),
        (Presence::Never, _) => only_written()
            .find(|other| other.ty == field.ty && !is_read(&other.name))
            .map(|other| Flaw::WrittenAs(other.name.clone())),
        (Presence::Optional, Presence::Required) => Some(Flaw::SometimesLeftOut),
        // schemars gives no default that `skip_serializing_if` would leave out.
        (Presence::Optional, Presence::Optional) => (field.default.as_ref())
            .filter(|default| !default.is_null() && !field.notes.contains(&Note::InFlattenedOption))
            .map(|_| Flaw::OtherDefault),
        (_, Presence::Never) if object.deny_unknown_fields && !is_read(&field.name) => {
            Some(Flaw::Denied)
        }
        _ => None,
    }
}
