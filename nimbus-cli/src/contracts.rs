//! Every body that a catalog describes, messages and replies alike, by URN.

use std::collections::BTreeMap;

use nimbus_core::__tooling::schema::{Mode, Shape, Type};
use nimbus_core::__tooling::with_bases;
use nimbus_core::catalog::{Catalog, MessageEntry, Schema};

pub(crate) const URN_PREFIX: &str = "urn:message:";

#[derive(Debug)]
pub(crate) struct Contract<'a> {
    pub urn: &'a str,
    pub name: &'a str,
    pub schema: &'a Schema,
    pub shape: Shape,
    /// The other shapes that merged catalogs have under this URN.
    pub other_shapes: Vec<Shape>,
    /// Its entry, or for a reply the entry of a command that it answers.
    pub entry: &'a MessageEntry,
    pub is_reply: bool,
}

#[derive(Debug)]
pub(crate) struct Contracts<'a>(BTreeMap<&'a str, Contract<'a>>);

impl<'a> Contracts<'a> {
    pub(crate) fn of(catalog: &'a Catalog) -> Self {
        let contract = |urn, name, schema, entry, is_reply| Contract {
            urn,
            name,
            schema,
            shape: Shape::of(schema),
            other_shapes: Vec::new(),
            entry,
            is_reply,
        };
        let messages = (catalog.messages.iter())
            .map(|entry| contract(&entry.urn, &entry.name, &entry.schema, entry, false));
        let replies = catalog.messages.iter().flat_map(|entry| {
            (entry.replies())
                .map(move |reply| contract(&reply.urn, &reply.name, &reply.schema, entry, true))
        });

        let mut all = BTreeMap::<&str, Contract>::new();
        for mut next in messages.chain(replies) {
            let Some(known) = all.get_mut(next.urn) else {
                all.insert(next.urn, next);
                continue;
            };
            if known.shapes().all(|shape| *shape != next.shape) {
                // A consumer's copy of a contract often has only the fields that it needs.
                if next.field_count() > known.field_count() {
                    std::mem::swap(&mut known.shape, &mut next.shape);
                    known.schema = next.schema;
                }
                known.other_shapes.push(next.shape);
            }
        }
        Self(all)
    }

    /// All but the faults, which other buses define for themselves.
    pub(crate) fn own(&self) -> impl Iterator<Item = &Contract<'a>> {
        let is_fault = |urn: &str| urn.starts_with("urn:message:MassTransit:Fault");
        self.0.values().filter(move |each| !is_fault(each.urn))
    }

    /// Matches in any letter case, as the bus does.
    pub(crate) fn find(&self, urn: &str) -> Option<&Contract<'a>> {
        self.0.get(urn).or_else(|| {
            let urn = urn.to_lowercase();
            self.0.values().find(|each| each.urn.to_lowercase() == urn)
        })
    }

    /// What an envelope lists in `messageType`: the contract's URN, then its bases at any depth.
    pub(crate) fn identities(&self, contract: &Contract<'a>) -> Vec<&'a str> {
        let direct = |urn| self.0.get(urn).map_or(&[][..], Contract::bases);
        with_bases(
            contract.urn,
            |urn| urn,
            |urn| direct(urn).iter().map(String::as_str),
        )
    }
}

impl<'a> Contract<'a> {
    /// The URNs of its direct bases.
    pub(crate) fn bases(&self) -> &'a [String] {
        if self.is_reply {
            &[]
        } else {
            &self.entry.bases
        }
    }

    pub(crate) fn topic(&self) -> Option<&'a str> {
        (!self.is_reply).then_some(&self.entry.topic)
    }

    pub(crate) fn shapes(&self) -> impl Iterator<Item = &Shape> {
        std::iter::once(&self.shape).chain(&self.other_shapes)
    }

    /// Its namespace and name. Where an older export lacks them and the URN is of another form, the
    /// topic may still have them.
    pub(crate) fn full_name(&self) -> (&'a str, &'a str) {
        let is_path = |text: &str, separator| {
            text.split(separator).all(|part: &str| {
                part.starts_with(|first: char| !first.is_numeric())
                    && part
                        .chars()
                        .all(|each| each.is_alphanumeric() || each == '_')
            })
        };
        let split = |text: &'a str| {
            let parts = text.split_once(':');
            parts.filter(|(namespace, name)| is_path(namespace, '.') && is_path(name, '+'))
        };
        let from_urn = self.urn.strip_prefix(URN_PREFIX).and_then(split);
        let from_topic = split(&self.entry.topic);
        let declared = self.entry.full_name.as_deref().filter(|_| !self.is_reply);
        (declared.and_then(split))
            .or(from_topic.filter(|(_, name)| *name == self.name))
            .or(from_urn)
            .unwrap_or_else(|| {
                let namespace = from_topic.map_or("Contracts", |(namespace, _)| namespace);
                (namespace, self.name)
            })
    }

    fn field_count(&self) -> usize {
        match self.shape.resolve(&self.shape.root, Mode::Read) {
            Some(Type::Struct(object)) => object.fields.len(),
            _ => 0,
        }
    }
}
