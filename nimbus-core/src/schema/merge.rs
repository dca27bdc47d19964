//! Joins a body as it is written and as it is read into one tree, with nothing lost.

use super::{Enum, Field, Mode, Presence, Shape, Struct, Tagging, Type, Variant};

pub(super) fn shapes(written: Shape, mut read: Shape) -> Shape {
    for (name, mut definition) in written.types {
        if let Some(counterpart) = read.types.remove(&name) {
            definition.ty = types(definition.ty, counterpart.ty);
        }
        read.types.insert(name, definition);
    }
    let root = types(written.root, read.root.clone());
    read.part(&root)
}

fn types(written: Type, read: Type) -> Type {
    let boxed = |written: Box<Type>, read: Box<Type>| Box::new(types(*written, *read));
    match (written, read) {
        (Type::Option(written), Type::Option(read)) => Type::Option(boxed(written, read)),
        (Type::List(written), Type::List(read)) => Type::List(boxed(written, read)),
        (Type::Set(written), Type::Set(read)) => Type::Set(boxed(written, read)),
        (
            Type::Map { key, value },
            Type::Map {
                key: read_key,
                value: read,
            },
        ) => Type::Map {
            key: boxed(key, read_key),
            value: boxed(value, read),
        },
        (Type::Tuple(written), Type::Tuple(read)) if written.len() == read.len() => {
            Type::Tuple(pairwise(written, read))
        }
        (Type::Struct(written), Type::Struct(read))
            if written.flattened.len() == read.flattened.len()
                && written.rest.is_some() == read.rest.is_some() =>
        {
            Type::Struct(Struct {
                fields: fields(written.fields, read.fields),
                deny_unknown_fields: read.deny_unknown_fields,
                flattened: pairwise(written.flattened, read.flattened),
                rest: written
                    .rest
                    .zip(read.rest)
                    .map(|(written, read)| boxed(written, read)),
            })
        }
        // The schema of a map's keys does not always say which of these two it reads: it reads both.
        (Type::Enum(written), Type::Enum(read))
            if written.tagging == read.tagging
                || (&written.tagging, &read.tagging) == (&Tagging::Numbers, &Tagging::Names)
                    && written.variants == read.variants =>
        {
            let variants = variants(written.variants, read.variants);
            Type::Enum(Enum {
                tagging: written.tagging,
                variants,
            })
        }
        (written, read) if written == read => read,
        (written, read) => Type::Split {
            written: Box::new(written),
            read: Box::new(read),
        },
    }
}

fn pairwise(written: Vec<Type>, read: Vec<Type>) -> Vec<Type> {
    written
        .into_iter()
        .zip(read)
        .map(|(written, read)| types(written, read))
        .collect()
}

fn fields(written: Vec<Field>, mut read: Vec<Field>) -> Vec<Field> {
    let mut merged = Vec::new();
    for field in written {
        merged.push(match take(&mut read, |other| other.name == field.name) {
            Some(read) => Field {
                ty: types(field.ty, read.ty),
                written: field.written,
                notes: [field.notes, read.notes].concat(),
                ..read
            },
            None => Field {
                read: Presence::Never,
                ..field
            },
        });
    }
    merged.extend(read.into_iter().map(|field| Field {
        written: Presence::Never,
        ..field
    }));
    merged
}

/// Keeps the reader's order, which decides among untagged variants.
fn variants(mut written: Vec<Variant>, read: Vec<Variant>) -> Vec<Variant> {
    let mut merged = Vec::new();
    for variant in read {
        let same = |other: &Variant| {
            (
                &other.name,
                &other.number,
                other.untagged,
                other.data.is_some(),
            ) == (
                &variant.name,
                &variant.number,
                variant.untagged,
                variant.data.is_some(),
            )
        };
        merged.push(match take(&mut written, same) {
            Some(written) => {
                let data = written.data.zip(variant.data);
                Variant {
                    data: data.map(|(written, read)| types(written, read)),
                    ..variant
                }
            }
            None => Variant {
                only: Some(Mode::Read),
                ..variant
            },
        });
    }
    let unread = |variant| Variant {
        only: Some(Mode::Written),
        ..variant
    };
    merged.extend(written.into_iter().map(unread));
    merged
}

fn take<T>(list: &mut Vec<T>, wanted: impl FnMut(&T) -> bool) -> Option<T> {
    list.iter().position(wanted).map(|index| list.remove(index))
}
