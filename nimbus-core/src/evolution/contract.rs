//! One version of one message: all that another service can depend on.
//!
//! These types are serialized into `nimbus.lock`: changing their serde form changes that format.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Kind, MessageEntry, Schema};
use crate::contract::with_bases;
use crate::schema::defects::{Flaw, defects};
use crate::schema::path::Path;
use crate::schema::places::places;
use crate::schema::{Field, Presence, Shape, Type};

/// A fault has the shape of the message inside it, and is in a catalog only while it is consumed.
const FAULT_PREFIX: &str = "urn:message:MassTransit:Fault[[";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Contract {
    pub(super) urn: String,
    pub(super) name: String,
    /// Tells a message that was removed from one that a test binary does not link.
    pub(super) package: String,
    pub(super) kind: Kind,
    pub(super) topic: String,
    /// At any depth, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) bases: Vec<String>,
    /// Its own, or the one that it inherits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) session_key: Option<String>,
    #[serde(flatten)]
    pub(super) body: Body,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reply: Option<Reply>,
    /// The rest of an enum of replies. All are sorted by URN.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_replies: Vec<Reply>,
    /// Empty in a lock, which moving a module must not change.
    #[serde(skip)]
    pub(super) rust_type: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Reply {
    pub(super) urn: String,
    #[serde(flatten)]
    pub(super) body: Body,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Body {
    #[serde(flatten)]
    pub(super) shape: Shape,
    /// The fields that earlier versions had.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) removed_fields: Vec<RemovedField>,
    /// The places that fail to be read for a cause which the shape does not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) unreadable: Vec<Path>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RemovedField {
    pub(super) path: Path,
    #[serde(flatten)]
    pub(super) shape: Shape,
}

/// The catalog's contracts, by URN. Equal copies from several repositories are there once.
pub(super) fn contracts(catalog: &Catalog) -> Vec<Contract> {
    let mut by_urn: HashMap<&str, &MessageEntry> = HashMap::new();
    for entry in &catalog.messages {
        by_urn.entry(&entry.urn).or_insert(entry);
    }
    let entries = catalog
        .messages
        .iter()
        .filter(|entry| !entry.urn.starts_with(FAULT_PREFIX));
    let mut contracts: Vec<_> = entries.map(|entry| Contract::new(entry, &by_urn)).collect();
    contracts.sort_by(|a, b| (&a.urn, &a.package).cmp(&(&b.urn, &b.package)));
    contracts.dedup_by(|a, b| a.same_as(b));
    contracts
}

impl Contract {
    fn new(entry: &MessageEntry, by_urn: &HashMap<&str, &MessageEntry>) -> Self {
        let find = |urn: &String| match *urn == entry.urn {
            true => Some(entry),
            false => by_urn.get(urn.as_str()).copied(),
        };
        let direct = |urn| find(urn).into_iter().flat_map(|each| &each.bases);
        let identities = with_bases(&entry.urn, |urn| urn, direct);
        let mut bases: Vec<String> = identities[1..].iter().copied().cloned().collect();
        bases.sort();
        let mut replies = Vec::from_iter(entry.replies());
        replies.sort_by_key(|reply| &reply.urn);
        let mut replies = replies.into_iter().map(|reply| Reply {
            urn: reply.urn.clone(),
            body: Body::new(&reply.schema),
        });
        Self {
            urn: entry.urn.clone(),
            name: entry.name.clone(),
            package: entry.location.package.clone(),
            kind: entry.kind,
            topic: entry.topic.clone(),
            bases,
            session_key: identities
                .iter()
                .find_map(|urn| find(urn)?.session_key.clone()),
            body: Body::new(&entry.schema),
            reply: replies.next(),
            other_replies: replies.collect(),
            rust_type: entry.rust_type.clone(),
        }
    }

    /// Whether nothing but descriptions, order and Rust's names tell them apart.
    pub(super) fn same_as(&self, other: &Self) -> bool {
        let same_reply = self.replies().count() == other.replies().count()
            && (self.replies().zip(other.replies()))
                .all(|(own, other)| own.urn == other.urn && own.body.same_as(&other.body));
        (&self.urn, self.kind, &self.topic) == (&other.urn, other.kind, &other.topic)
            && (&self.bases, &self.session_key) == (&other.bases, &other.session_key)
            && same_reply
            && self.body.same_as(&other.body)
    }

    /// Remembers the fields that `earlier` had or remembered, and that this version lacks.
    pub(super) fn succeed(&mut self, earlier: &Self) {
        self.body.succeed(&earlier.body);
        let is_alone = self.other_replies.is_empty();
        for reply in self.reply.iter_mut().chain(&mut self.other_replies) {
            if let Some(earlier) = earlier.version_of(reply, is_alone) {
                reply.body.succeed(&earlier.body);
            }
        }
    }

    pub(super) fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.reply.iter().chain(&self.other_replies)
    }

    /// Each reply, after the path that tells it from the others.
    pub(super) fn placed_replies(&self) -> impl Iterator<Item = (Path, &Reply)> {
        self.replies().map(|reply| match self.other_replies[..] {
            [] => (Path::default(), reply),
            _ => {
                let name = reply.urn.rsplit(':').next().unwrap_or_default();
                (Path::default().variant(name), reply)
            }
        })
    }

    /// This contract's version of another version's reply. A lone one may have changed its URN.
    pub(super) fn version_of(&self, reply: &Reply, is_alone: bool) -> Option<&Reply> {
        let both_alone = is_alone && self.other_replies.is_empty();
        self.replies()
            .find(|own| both_alone || own.urn == reply.urn)
    }

    /// The URN of the fault that carries this message.
    pub(super) fn fault_urn(&self) -> String {
        format!(
            "{FAULT_PREFIX}{}]]",
            self.urn.trim_start_matches("urn:message:")
        )
    }
}

impl Body {
    fn new(schema: &Schema) -> Self {
        let mut shape = Shape::of(schema);
        shape.sort();
        Self {
            unreadable: unreadable_in(&shape),
            shape,
            removed_fields: Vec::new(),
        }
    }

    pub(super) fn same_as(&self, other: &Self) -> bool {
        self.shape.fingerprint(&self.shape.root) == other.shape.fingerprint(&other.shape.root)
    }

    /// The places that this version cannot read, and `earlier` could or did not have.
    pub(super) fn newly_unreadable(&self, earlier: &Self) -> Vec<&Path> {
        // An older lock lists none, but its enums show theirs.
        let shown = (!self.unreadable.is_empty()).then(|| unreadable_in(&earlier.shape));
        let before = earlier.unreadable.iter().chain(shown.iter().flatten());
        let before: HashSet<_> = before.map(Path::folded).collect();
        let places = self.unreadable.iter();
        places
            .filter(|path| !before.contains(&path.folded()))
            .collect()
    }

    /// Every field, under the folded path of each key that leads to it.
    pub(super) fn fields(&self) -> BTreeMap<String, Key<'_>> {
        let mut keys = BTreeMap::new();
        for (parent, ty) in places(&self.shape) {
            let Type::Struct(object) = ty else { continue };
            for field in &object.fields {
                for path in field.keys().map(|key| parent.field(key)) {
                    keys.insert(
                        path.folded(),
                        Key {
                            path,
                            parent: parent.folded(),
                            field,
                        },
                    );
                }
            }
        }
        keys
    }

    fn succeed(&mut self, earlier: &Self) {
        let present = self.fields();
        let parents: HashSet<_> = places(&self.shape)
            .iter()
            .map(|(path, _)| path.folded())
            .collect();
        let mut removed: BTreeMap<_, _> = (earlier.removed_fields.iter())
            .map(|field| (field.path.folded(), field.clone()))
            .collect();
        for (
            folded,
            Key {
                path,
                parent,
                field,
            },
        ) in earlier.fields()
        {
            // A field inside a removed one is remembered as part of that one's type.
            if field.written != Presence::Never && parents.contains(&parent) {
                removed.insert(
                    folded,
                    RemovedField {
                        path,
                        shape: earlier.value_of(field),
                    },
                );
            }
        }
        removed.retain(|folded, _| !present.contains_key(folded));
        self.removed_fields = removed.into_values().collect();
    }

    /// The shape of a field's value, where it has one.
    pub(super) fn value_of(&self, field: &Field) -> Shape {
        match &field.ty {
            Type::Option(value) => self.shape.part(value),
            value => self.shape.part(value),
        }
    }
}

fn unreadable_in(shape: &Shape) -> Vec<Path> {
    let mut found = defects(shape);
    found.retain(|it| it.flaw.fails_for_every_sender() || it.flaw == Flaw::Repeated);
    found.into_iter().map(|defect| defect.path).collect()
}

/// A key that leads to a field.
pub(super) struct Key<'a> {
    pub(super) path: Path,
    parent: String,
    pub(super) field: &'a Field,
}
