//! The types to generate, in the terms that C# and Java share.

use nimbus_core::__tooling::{schema::Scalar, with_bases};

/// A position in [`Model::declarations`].
pub(super) type Id = usize;

#[derive(Debug, Default)]
pub(super) struct Model {
    /// Messages and replies come first, so they have the first pick of names.
    pub declarations: Vec<Declaration>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Declaration {
    pub namespace: String,
    /// The name that it would like. It may be taken, or be no identifier.
    pub name: String,
    pub doc: String,
    pub identity: Option<Identity>,
    /// The interfaces that it implements directly.
    pub bases: Vec<Id>,
    pub kind: Kind,
}

#[derive(Debug)]
pub(super) struct Identity {
    /// Its own URN, then those of its bases.
    pub urns: Vec<String>,
    /// A reply has none.
    pub topic: Option<String>,
}

#[derive(Debug)]
pub(super) enum Kind {
    Record(Record),
    /// A base contract, with the members of `body`, the record that it is read as.
    Interface {
        body: Id,
    },
    /// No variant has data.
    Enumeration {
        by_name: bool,
        variants: Vec<Variant>,
    },
    /// Without a tag, a variant's name is the only key.
    Union {
        tag: Option<String>,
        variants: Vec<Variant>,
    },
}

#[derive(Debug, Default)]
pub(super) struct Record {
    pub form: Form,
    pub members: Vec<Member>,
    /// Whether an unknown key is refused.
    pub is_closed: bool,
}

/// How a record looks in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Form {
    #[default]
    Object,
    Array,
    /// As its only member does.
    Transparent,
}

#[derive(Debug)]
pub(super) struct Member {
    pub key: String,
    pub aliases: Vec<String>,
    pub ty: Ty,
    /// Whether null is written by leaving the key out.
    pub omits_null: bool,
    /// The JSON that a missing key stands for, where null is a value of its own.
    pub absent: Option<String>,
    /// Whether this is a map of all the keys that no other member has.
    pub is_rest: bool,
    pub doc: String,
}

#[derive(Debug)]
pub(super) struct Variant {
    pub name: String,
    pub number: Option<i128>,
    pub aliases: Vec<String>,
    pub is_other: bool,
    pub is_untagged: bool,
    pub data: Option<Record>,
    pub doc: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ty {
    /// [`Scalar::Any`] also stands for all that has no better type.
    Scalar(Scalar),
    Declared(Id),
    Nullable(Box<Ty>),
    List(Box<Ty>),
    Map(Box<Ty>, Box<Ty>),
}

impl Model {
    pub(super) fn record(&self, id: Id) -> Option<&Record> {
        match &self.declarations[id].kind {
            Kind::Record(record) => Some(record),
            Kind::Interface { body } => self.record(*body),
            _ => None,
        }
    }

    pub(super) fn members(&self, id: Id) -> &[Member] {
        self.record(id).map_or(&[], |record| &record.members)
    }

    /// Its interfaces at any depth.
    pub(super) fn ancestors(&self, id: Id) -> Vec<Id> {
        let direct = |child: Id| self.declarations[child].bases.iter().copied();
        with_bases(id, |id| id, direct).split_off(1)
    }
}

impl Member {
    pub(super) fn new(key: impl Into<String>, ty: Ty) -> Self {
        Self {
            key: key.into(),
            aliases: Vec::new(),
            ty,
            omits_null: false,
            absent: None,
            is_rest: false,
            doc: String::new(),
        }
    }
}

impl Ty {
    pub(super) fn json() -> Self {
        Self::Scalar(Scalar::Any).nullable()
    }

    pub(super) fn nullable(self) -> Self {
        if self.is_nullable() {
            self
        } else {
            Self::Nullable(Box::new(self))
        }
    }

    pub(super) fn is_nullable(&self) -> bool {
        matches!(self, Self::Nullable(_))
    }
}
