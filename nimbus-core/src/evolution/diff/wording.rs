//! Says what a reader meets in terms of old and new. One change must get the same words in both
//! directions: that is how its two effects find each other.

use super::{ChangeKind, Direction};
use crate::schema::reading::Cause;

pub(super) fn describe(cause: &Cause, direction: Direction) -> (ChangeKind, String) {
    let new_reads = direction == Direction::NewReadsOld;
    let from_to = |verb: &str, written: &str, read: &str, quote: &str| {
        let (old, new) = direction.orient((written, read));
        format!("{verb} from {quote}{old}{quote} to {quote}{new}{quote}")
    };
    let plain = |change, summary: &str| (change, summary.to_owned());
    match cause {
        Cause::Missing if new_reads => {
            plain(ChangeKind::RequiredFieldAdded, "was added, and is required")
        }
        Cause::Missing => plain(
            ChangeKind::RequiredFieldRemoved,
            "was removed, and was required",
        ),
        Cause::MayBeAbsent | Cause::NullBecomesDefault | Cause::DefaultOnlyInWriter => {
            match new_reads {
                true => plain(ChangeKind::FieldMadeRequired, "is no longer optional"),
                false => plain(ChangeKind::FieldMadeOptional, "is now optional"),
            }
        }
        Cause::Denied if new_reads => plain(
            ChangeKind::FieldDenied,
            "is not known to the new type, which denies unknown fields",
        ),
        Cause::Denied => plain(
            ChangeKind::FieldDenied,
            "is not known to the old type, which denies unknown fields",
        ),
        Cause::TwoKeys(first, second) => (
            ChangeKind::KeysClash,
            format!("is read from both `{first}` and `{second}`"),
        ),
        Cause::Renamed { written, read, .. } => (
            ChangeKind::FieldRenamed,
            from_to("was renamed", written, read, "`"),
        ),
        Cause::Respelled { written, read } => (
            ChangeKind::KeyRespelled,
            from_to("changed its spelling", written, read, "`"),
        ),
        Cause::Ignored | Cause::Unwritten => match (*cause == Cause::Unwritten) == new_reads {
            true => plain(ChangeKind::OptionalFieldAdded, "was added, and is optional"),
            false => plain(
                ChangeKind::OptionalFieldRemoved,
                "was removed, and was optional",
            ),
        },
        Cause::Type { written, read } => (
            ChangeKind::TypeChanged,
            from_to("changed", written, read, ""),
        ),
        Cause::UnknownVariant { name, .. } | Cause::CaughtVariant { name } => match new_reads {
            true => (
                ChangeKind::EnumValueRemoved,
                format!("lost the value `{name}`"),
            ),
            false => (
                ChangeKind::EnumValueAdded,
                format!("gained the value `{name}`"),
            ),
        },
        Cause::Renumbered {
            name,
            written,
            read,
            ..
        } => (
            ChangeKind::EnumValueRenumbered,
            from_to(&format!("renumbered `{name}`"), written, read, ""),
        ),
        Cause::VariantRenamed { written, read, .. }
        | Cause::VariantRelabelled { written, read } => (
            ChangeKind::EnumValueRenamed,
            from_to("renamed a value", written, read, "`"),
        ),
        Cause::Notation { written, read } => (
            ChangeKind::EnumNotationChanged,
            from_to("changed", written, read, ""),
        ),
        Cause::UnknownType { written, read, .. } if written == read => (
            ChangeKind::NotUnderstood,
            format!("changed inside a schema that is not understood: {read}"),
        ),
        Cause::UnknownType { written, read, .. } => (
            ChangeKind::NotUnderstood,
            from_to("changed", written, read, ""),
        ),
        Cause::NotUnderstood(why) => plain(ChangeKind::NotUnderstood, why),
    }
}

/// The old name and the new one.
pub(super) fn renamed(cause: &Cause, direction: Direction) -> Option<(String, String)> {
    match cause {
        Cause::Renamed { written, read, .. }
        | Cause::Respelled { written, read, .. }
        | Cause::VariantRenamed { written, read, .. }
        | Cause::VariantRelabelled { written, read } => {
            Some(direction.orient((written.clone(), read.clone())))
        }
        _ => None,
    }
}
