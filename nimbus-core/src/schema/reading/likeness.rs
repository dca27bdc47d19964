//! Rough comparisons, for deciding which two things to compare in full.

use super::Reading;
use crate::schema::{Mode, Presence, Scalar, Shape, Tagging, Type, fold};

/// The kinds of JSON value, as bits of a set.
const NULL: u8 = 1;
const BOOL: u8 = 2;
const NUMBER: u8 = 4;
const STRING: u8 = 8;
const ARRAY: u8 = 16;
const OBJECT: u8 = 32;
const ANY: u8 = u8::MAX;

/// How far into a type a rough comparison looks. Past that, anything may match.
const DEPTH: u8 = 4;

impl<'a> Reading<'a> {
    /// Whether two fields of these types could be one field under two names.
    pub(super) fn alike(&self, written: &'a Type, read: &'a Type) -> bool {
        self.alike_within(written, read, DEPTH)
    }

    fn alike_within(&self, written: &'a Type, read: &'a Type, depth: u8) -> bool {
        let (Some((written, read)), Some(depth)) =
            (self.resolve(written, read), depth.checked_sub(1))
        else {
            return true;
        };
        match (written, read) {
            (Type::Option(written), Type::Option(read))
            | (Type::List(written) | Type::Set(written), Type::List(read) | Type::Set(read))
            | (Type::Map { value: written, .. }, Type::Map { value: read, .. }) => {
                self.alike_within(written, read, depth)
            }
            (Type::Option(written), _) => self.alike_within(written, read, depth),
            (_, Type::Option(read)) => self.alike_within(written, read, depth),
            (Type::Struct(written), Type::Struct(read))
                if !written.fields.is_empty() && !read.fields.is_empty() =>
            {
                let mut names = written.fields.iter().map(|field| fold(&field.name));
                names.any(|name| read.fields.iter().any(|field| fold(&field.name) == name))
            }
            (Type::Enum(written), Type::Enum(read)) => {
                let mut names = written.variants.iter().map(|variant| &variant.name);
                names.any(|name| read.variants.iter().any(|variant| variant.name == *name))
            }
            (Type::Enum(_), _) | (_, Type::Enum(_)) => false,
            _ => {
                json_kinds(self.writer, written, Mode::Written, depth)
                    & json_kinds(self.reader, read, Mode::Read, depth)
                    != 0
            }
        }
    }

    /// False only where `read` surely refuses every value of `written`.
    pub(super) fn may_accept(&self, written: &'a Type, read: &'a Type) -> bool {
        if let Some((Type::Struct(written), Type::Struct(read))) = self.resolve(written, read)
            && written.flattened.is_empty()
            && written.rest.is_none()
        {
            let mut needed = read
                .fields
                .iter()
                .filter(|field| field.read == Presence::Required);
            return needed.all(|field| {
                written
                    .fields
                    .iter()
                    .any(|source| field.is_read_from(&source.name))
            });
        }
        json_kinds(self.writer, written, Mode::Written, DEPTH)
            & json_kinds(self.reader, read, Mode::Read, DEPTH)
            != 0
    }
}

fn json_kinds(shape: &Shape, ty: &Type, mode: Mode, depth: u8) -> u8 {
    let Some(ty) = shape.resolve(ty, mode) else {
        return ANY;
    };
    let inner = |ty: &Type| {
        depth
            .checked_sub(1)
            .map_or(ANY, |depth| json_kinds(shape, ty, mode, depth))
    };
    match ty {
        Type::Scalar(Scalar::Null) => NULL,
        Type::Scalar(Scalar::Bool) => BOOL,
        Type::Scalar(scalar) if scalar.is_number() => NUMBER,
        Type::Scalar(scalar) if scalar.is_text() => STRING,
        Type::Formatted(_) => STRING,
        Type::List(_) | Type::Set(_) | Type::Array { .. } | Type::Tuple(_) => ARRAY,
        Type::Map { .. } | Type::Struct(_) => OBJECT,
        Type::Option(ty) => NULL | inner(ty),
        Type::Limited { of, .. } => inner(of),
        Type::Enum(choice) => {
            let tagged = match choice.tagging {
                Tagging::Numbers | Tagging::Names => NUMBER | STRING,
                Tagging::External => STRING | OBJECT,
                Tagging::Tag(_) => OBJECT,
                Tagging::Untagged => 0,
            };
            let untagged = choice.variants.iter().filter(|variant| variant.untagged);
            untagged
                .flat_map(|variant| &variant.data)
                .fold(tagged, |kinds, ty| kinds | inner(ty))
        }
        Type::Scalar(_) | Type::Named(_) | Type::Split { .. } | Type::Unknown(_) => ANY,
    }
}
