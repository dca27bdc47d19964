//! The differences that a reader can meet.

use crate::schema::path::Path;

/// One difference, at one place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gap {
    pub(crate) path: Path,
    pub(crate) cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    /// The reader needs a field that is never written.
    Missing,
    /// The reader needs a value that may be null or left out.
    MayBeAbsent,
    /// The reader takes null for its field's default.
    NullBecomesDefault,
    /// The reader needs a field that the writer's own reader does without.
    DefaultOnlyInWriter,
    /// The reader refuses a field that it does not know.
    Denied,
    /// Two written keys lead to one field of the reader.
    TwoKeys(String, String),
    /// The reader passes over a field, and lacks one that is much like it.
    Renamed {
        written: String,
        read: String,
        needed: bool,
    },
    /// The keys differ only in letter case or underscores.
    Respelled { written: String, read: String },
    /// The reader passes over a field.
    Ignored,
    /// The reader's optional field is never written.
    Unwritten,
    /// The reader's type does not hold every value of the writer's.
    Type { written: String, read: String },
    /// The reader has no such variant. It may take it for another.
    UnknownVariant { name: String, misread: bool },
    /// The reader has no such variant, and a `#[serde(other)]` for that case.
    CaughtVariant { name: String },
    /// The reader has the variant under another number.
    Renumbered {
        name: String,
        written: String,
        read: String,
        misread: bool,
    },
    /// The reader has the variant under another name, and names are written.
    VariantRenamed {
        written: String,
        read: String,
        misread: bool,
    },
    /// The reader has the variant under another name, and still finds it.
    VariantRelabelled { written: String, read: String },
    /// One side writes an enum's numbers and the other its names. Each reads both.
    Notation { written: String, read: String },
    /// Two different types, of which at least one is not understood.
    /// It `fits` if the reader, though custom, writes the same as the writer does.
    UnknownType {
        written: String,
        read: String,
        fits: bool,
    },
    /// Why the comparison has no answer.
    NotUnderstood(&'static str),
}

/// What a difference does to a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Harm {
    None,
    /// None to a reader that is as generous as ours.
    IfStrict,
    /// It may be any of the others.
    Unknown,
    /// The message is read, but a value is lost or wrong.
    Silent,
    /// Some values fail, or are changed to fit.
    FailsOrSilent,
    /// The message cannot be read.
    Fails,
}

impl Cause {
    pub(crate) fn harm(&self) -> Harm {
        match self {
            Self::Ignored | Self::Unwritten | Self::VariantRelabelled { .. } => Harm::None,
            Self::Respelled { .. } | Self::CaughtVariant { .. } | Self::Notation { .. } => {
                Harm::IfStrict
            }
            Self::UnknownType { .. } | Self::NotUnderstood(_) => Harm::Unknown,
            Self::NullBecomesDefault
            | Self::Renamed { needed: false, .. }
            | Self::UnknownVariant { misread: true, .. }
            | Self::Renumbered { misread: true, .. }
            | Self::VariantRenamed { misread: true, .. } => Harm::Silent,
            Self::Type { .. } => Harm::FailsOrSilent,
            Self::Missing
            | Self::MayBeAbsent
            | Self::DefaultOnlyInWriter
            | Self::Denied
            | Self::TwoKeys(..)
            | Self::Renamed { .. }
            | Self::UnknownVariant { .. }
            | Self::Renumbered { .. }
            | Self::VariantRenamed { .. } => Harm::Fails,
        }
    }

    /// The reason, where this stands between two types that are not versions of each other:
    /// there a field that only one of them has is not a rename.
    pub(crate) fn mismatch(&self) -> Option<String> {
        Some(match self {
            Self::Missing | Self::Renamed { needed: true, .. } => {
                "is required, but never written".to_owned()
            }
            Self::MayBeAbsent => "is required, but may be written as null or left out".to_owned(),
            Self::Denied => "is written, but refused by `deny_unknown_fields`".to_owned(),
            Self::TwoKeys(first, second) => {
                format!("is written twice, as `{first}` and `{second}`")
            }
            Self::Type { written, read } => format!("is written as {written}, but read as {read}"),
            Self::UnknownVariant { name, .. } | Self::VariantRenamed { written: name, .. } => {
                format!("may be `{name}`, which the reader does not have")
            }
            Self::Renumbered {
                name,
                written,
                read,
                ..
            } => {
                format!("has `{name}` written as {written}, but read from {read}")
            }
            Self::UnknownType {
                written,
                read,
                fits: false,
            } => {
                format!("cannot be checked: it is written as {written}, and read as {read}")
            }
            Self::NotUnderstood(why) => format!("cannot be checked: it {why}"),
            Self::NullBecomesDefault
            | Self::UnknownType { .. }
            | Self::DefaultOnlyInWriter
            | Self::Renamed { .. }
            | Self::Respelled { .. }
            | Self::Ignored
            | Self::Unwritten
            | Self::CaughtVariant { .. }
            | Self::VariantRelabelled { .. }
            | Self::Notation { .. } => return None,
        })
    }
}
