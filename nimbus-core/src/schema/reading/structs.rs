//! Reads one struct's fields as another's.

use super::{Cause, Reading};
use crate::schema::path::Path;
use crate::schema::{Field, Presence, Scalar, Struct, Type, fold};

impl<'a> Reading<'a> {
    pub(super) fn structs(&mut self, written: &'a Struct, read: &'a Struct, path: &Path) {
        let mut unread = Vec::new();
        let mut sources = vec![Vec::new(); read.fields.len()];
        for field in by_name(&written.fields).filter(|field| field.written != Presence::Never) {
            match destination(read, &field.name) {
                Some(index) => sources[index].push(field),
                None => unread.push(field),
            }
        }

        let mut unwritten = Vec::new();
        let mut targets: Vec<_> = read.fields.iter().zip(sources).collect();
        targets.sort_by_key(|(target, _)| &target.name);
        for (target, sources) in targets {
            match sources[..] {
                [] if target.read == Presence::Never => {}
                [] => unwritten.push(target),
                [source] => self.field(source, target, path),
                [first, second, ..] => {
                    let cause = Cause::TwoKeys(first.name.clone(), second.name.clone());
                    self.note(&path.field(&target.name), cause);
                }
            }
        }

        for target in unwritten {
            match self.former_name(target, &unread, written, read) {
                Some(index) => self.renamed(unread.remove(index), target, read, path),
                None if target.read == Presence::Required => {
                    self.note(&path.field(&target.name), Cause::Missing)
                }
                None => self.unwritten(target, written, path),
            }
        }
        for field in unread {
            self.unread(field, read, path);
        }
        self.flattened(written, read, path);
    }

    fn field(&mut self, source: &'a Field, target: &'a Field, path: &Path) {
        let path = path.field(self.name(&source.name, &target.name));
        if !target.keys().any(|key| *key == source.name) {
            let (written, read) = (source.name.clone(), target.name.clone());
            self.note(&path, Cause::Respelled { written, read });
        }
        let types = self.resolve(&source.ty, &target.ty);
        if target.read == Presence::Optional {
            if let Some((Type::Option(written), read)) = types
                && !self.reads_null(read)
            {
                self.note(&path, Cause::NullBecomesDefault);
                return self.compare(written, read, &path);
            }
        } else if source.written == Presence::Optional {
            self.note(&path, Cause::MayBeAbsent);
            if let Some((Type::Option(written), read)) = types {
                return self.compare(written, read, &path);
            }
        } else if source.read == Presence::Optional && !matches!(types, Some((Type::Option(_), _)))
        {
            self.note(&path, Cause::DefaultOnlyInWriter);
        }
        self.compare(&source.ty, &target.ty, &path);
    }

    /// Which of the fields that the reader passes over is `target` under another name.
    fn former_name(
        &self,
        target: &'a Field,
        unread: &[&'a Field],
        written: &Struct,
        read: &Struct,
    ) -> Option<usize> {
        let has =
            |object: &Struct, field: &Field| object.fields.iter().any(|own| own.name == field.name);
        let by_alias = unread
            .iter()
            .position(|source| source.is_read_from(&target.name));
        by_alias.or_else(|| {
            unread.iter().position(|source| {
                !has(read, source) && !has(written, target) && self.alike(&source.ty, &target.ty)
            })
        })
    }

    fn renamed(&mut self, source: &'a Field, target: &'a Field, read: &Struct, path: &Path) {
        let path = path.field(self.name(&source.name, &target.name));
        let needed = target.read == Presence::Required;
        if read.deny_unknown_fields && !needed {
            self.note(&path, Cause::Denied);
        }
        let (written, read) = (source.name.clone(), target.name.clone());
        self.note(
            &path,
            Cause::Renamed {
                written,
                read,
                needed,
            },
        );
    }

    fn unwritten(&mut self, target: &'a Field, written: &'a Struct, path: &Path) {
        let path = path.field(&target.name);
        self.note(&path, Cause::Unwritten);
        // The writer's flattened map can hold any key, this one too.
        if let Some(rest) = &written.rest {
            self.compare(rest, &target.ty, &path);
        }
    }

    fn unread(&mut self, field: &'a Field, read: &'a Struct, path: &Path) {
        let path = path.field(&field.name);
        self.note(&path, Cause::Ignored);
        match &read.rest {
            Some(rest) => self.compare(&field.ty, rest, &path),
            None if read.deny_unknown_fields => self.note(&path, Cause::Denied),
            None => {}
        }
    }

    fn flattened(&mut self, written: &'a Struct, read: &'a Struct, path: &Path) {
        let collects_others = read.deny_unknown_fields || read.rest.is_some();
        if written.flattened.len() == read.flattened.len() {
            for (written, read) in written.flattened.iter().zip(&read.flattened) {
                self.compare(written, read, path);
            }
        } else if !read.flattened.is_empty() || collects_others {
            self.note(
                path,
                Cause::NotUnderstood("has gained or lost a flattened enum"),
            );
        }
        match (&written.rest, &read.rest) {
            (Some(written), Some(read)) => self.compare(written, read, &path.map_value()),
            (Some(_), None) if read.deny_unknown_fields => {
                self.note(&path.map_value(), Cause::Denied)
            }
            (Some(_), None) => self.note(&path.map_value(), Cause::Ignored),
            (None, Some(_)) => self.note(&path.map_value(), Cause::Unwritten),
            (None, None) => {}
        }
    }

    pub(super) fn reads_null(&self, read: &'a Type) -> bool {
        match read {
            Type::Option(_) | Type::Scalar(Scalar::Any | Scalar::Null) => true,
            Type::Enum(choice) => self
                .first_to_accept(&Type::Scalar(Scalar::Null), choice)
                .is_some(),
            _ => false,
        }
    }
}

/// Findings must not depend on the order of declaration.
fn by_name(fields: &[Field]) -> impl Iterator<Item = &Field> {
    let mut sorted: Vec<_> = fields.iter().collect();
    sorted.sort_by_key(|field| &field.name);
    sorted.into_iter()
}

/// The field that a key is read into. An exact spelling wins over a lenient one.
fn destination(read: &Struct, key: &str) -> Option<usize> {
    let first = |matches: &dyn Fn(&str) -> bool| {
        let reads =
            |field: &Field| field.read != Presence::Never && field.keys().any(|own| matches(own));
        read.fields.iter().position(reads)
    };
    let folded = fold(key);
    first(&|own| own == key).or_else(|| first(&|own| fold(own) == folded))
}
