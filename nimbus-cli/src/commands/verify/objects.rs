//! Checks structs and maps.

use nimbus_core::__tooling::schema::{Field, Mode, Note, Presence, Scalar, Struct, Type};

use super::body::{Checker, Finding, answering};
use super::json::{Member, under};

impl Checker<'_> {
    /// A whole object, as a `ty`.
    pub(super) fn object(&mut self, ty: &Type, mut members: Vec<Member>, path: &str) {
        self.take(ty, &mut members, path);
        self.ignored(&members, path);
    }

    pub(super) fn ignored(&mut self, members: &[Member], path: &str) {
        for (key, _) in members {
            let reason = "the contract has no such field, so it is ignored";
            self.warning(&under(path, key), reason);
        }
    }

    /// Checks the members that belong to `ty`, which may share their object with others, and
    /// removes them.
    pub(super) fn take(&mut self, ty: &Type, members: &mut Vec<Member>, path: &str) {
        let shape = self.shape;
        self.nested(path, |checker| match shape.resolve(ty, Mode::Read) {
            Some(Type::Struct(object)) => checker.take_struct(object, members, path),
            Some(Type::Enum(choice)) => checker.take_variant(choice, members, path),
            Some(Type::Map { key, value }) => {
                for member in members.drain(..) {
                    checker.entry((key, value), &member, path);
                }
            }
            Some(Type::Limited { of, .. }) => checker.take(of, members, path),
            // serde gives `None` for a flattened option with anything wrong in it.
            Some(Type::Option(inner)) => {
                let mut left = members.clone();
                let findings = checker.trial(|checker| checker.take(inner, &mut left, path));
                if !findings.iter().any(Finding::is_error) {
                    checker.findings.extend(findings);
                    *members = left;
                }
            }
            Some(Type::Scalar(Scalar::Any)) => members.clear(),
            Some(Type::Scalar(Scalar::Null)) => {}
            Some(Type::Unknown(_)) | None => {
                members.clear();
                checker.warning(path, format!("not checked: {ty}"));
            }
            Some(other) => checker.error(path, format!("expected {other}, found an object")),
        });
    }

    fn take_struct(&mut self, object: &Struct, members: &mut Vec<Member>, path: &str) {
        let fields = (object.fields.iter()).filter(|field| field.read != Presence::Never);
        let mut seen: Vec<(&String, String)> = Vec::new();
        members.retain(|(key, value)| {
            let at = under(path, key);
            match answering(fields.clone(), Field::keys, key)[..] {
                // What only a sender has is expected, and not read.
                [] => {
                    return object.deny_unknown_fields
                        || object.fields.iter().all(|field| field.name != *key);
                }
                [field] => {
                    match seen.iter().find(|(name, _)| **name == field.name) {
                        Some((_, first)) if first == key => {
                            self.error(&at, "this key appears twice")
                        }
                        Some((_, first)) => self.error(
                            &at,
                            format!(
                                "`{first}` and `{key}` are two spellings of one key; send only one"
                            ),
                        ),
                        None if *value == "null" && field.read == Presence::Optional => {}
                        None => self
                            .buffered_if(field.notes.contains(&Note::Buffered), |checker| {
                                checker.value(&field.ty, value, &at)
                            }),
                    }
                    seen.push((&field.name, key.clone()));
                }
                [one, other, ..] => {
                    let (one, other) = (&one.name, &other.name);
                    let reason =
                        format!("this could be `{one}` or `{other}`; spell it as one of them");
                    self.error(&at, reason);
                }
            }
            false
        });
        for field in fields.filter(|field| field.read == Presence::Required) {
            if seen.iter().all(|(name, _)| **name != field.name) {
                self.error(&under(path, &field.name), "this required field is missing");
            }
        }

        for part in &object.flattened {
            self.buffered_if(true, |checker| checker.take(part, members, path));
        }
        if let Some(rest) = &object.rest {
            for (key, value) in members.drain(..) {
                self.buffered_if(true, |checker| {
                    checker.value(rest, value, &under(path, &key))
                });
            }
        } else if object.deny_unknown_fields {
            for (key, _) in members.drain(..) {
                let reason = "the contract has no such field, and refuses unknown ones";
                self.error(&under(path, &key), reason);
            }
        }
    }
}
