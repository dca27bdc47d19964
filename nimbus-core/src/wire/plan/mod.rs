//! A type's schema, compiled once into the little that the reader and the writer ask of it.

mod compile;
mod fit;
mod format;
mod score;
mod select;

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use schemars::generate::Contract;
use schemars::{JsonSchema, SchemaGenerator};

pub(super) use format::Format;
pub(super) use select::Guide;

use super::schema;
use super::spelling::{self, Found, Name};
use crate::contract::Generate;

/// A position in [`Plan::nodes`]. Types may be recursive, so nodes refer to each other by it.
pub(super) type NodeId = usize;

/// [`Node::Any`], in every plan.
pub(super) const ANY: NodeId = 0;
/// The type itself.
pub(super) const ROOT: NodeId = 1;

#[derive(Debug)]
pub(super) enum Node {
    Any,
    /// A field with a codec of its own, and what the field writes if that is known.
    Custom(NodeId),
    Same(NodeId),
    Nullable(NodeId),
    Null,
    Bool,
    Integer {
        min: i128,
        max: u128,
    },
    Float {
        single: bool,
    },
    Decimal,
    Text(Format),
    /// One of a few strings: unit variants, or a variant's tag.
    Names(Vec<Name>),
    /// A field-less enum of ours. An `open` one has an `other` variant.
    Enumeration {
        values: Vec<(Name, i128)>,
        open: bool,
    },
    List {
        leading: Vec<NodeId>,
        rest: NodeId,
    },
    Object(Object),
    /// An enum with data.
    Union {
        branches: Vec<NodeId>,
        other: Option<NodeId>,
    },
}

/// A struct, a map, or through `flatten` both.
#[derive(Clone, Debug, Default)]
pub(super) struct Object {
    pub(super) fields: Vec<Field>,
    /// The keys and the values of whatever is not a field.
    pub(super) keys: NodeId,
    pub(super) values: NodeId,
    /// Whether there must be nothing but fields.
    pub(super) closed: bool,
    /// Flattened enums and the like, whose fields depend on the value at hand.
    pub(super) parts: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub(super) name: Name,
    pub(super) node: NodeId,
    pub(super) required: bool,
    /// Whether its value names the variant.
    pub(super) is_tag: bool,
    /// Whether serde would pass over an error in it, and drop the whole flattened `Option`.
    pub(super) hides_errors: bool,
}

impl Object {
    /// What serde itself says of a struct, for where the schema says nothing.
    pub(super) fn named(names: &[&'static str]) -> Self {
        let field = |&own| Field {
            name: Name::plain(own),
            node: ANY,
            required: true,
            is_tag: false,
            hides_errors: false,
        };
        Self {
            fields: names.iter().map(field).collect(),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn find(&self, key: &str) -> Found {
        spelling::find(self.fields.iter().map(|field| field.name), key)
    }
}

#[derive(Debug)]
pub(super) struct Plan {
    nodes: Vec<Node>,
    /// Whether a NaN could be anywhere in it.
    pub(super) may_hold_floats: bool,
    /// Whether serde writes anything in it in a form that has to be changed.
    pub(super) needs_rewriting: bool,
}

type Cache = RwLock<BTreeMap<TypeId, &'static Plan>>;

impl Plan {
    pub(super) fn for_reading<T: JsonSchema + 'static>() -> &'static Self {
        static CACHE: Cache = RwLock::new(BTreeMap::new());
        let generate = SchemaGenerator::into_root_schema_for::<T>;
        Self::cached(&CACHE, TypeId::of::<T>(), generate, Contract::Deserialize)
    }

    pub(super) fn for_writing<T: JsonSchema + 'static>() -> &'static Self {
        static CACHE: Cache = RwLock::new(BTreeMap::new());
        let generate = SchemaGenerator::into_root_schema_for::<T>;
        Self::cached(&CACHE, TypeId::of::<T>(), generate, Contract::Serialize)
    }

    /// A program has a fixed number of types, so their plans are never freed.
    fn cached(cache: &Cache, id: TypeId, generate: Generate, contract: Contract) -> &'static Self {
        if let Some(plan) = cache
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&id)
        {
            return plan;
        }
        // This runs the user's `default` functions, so no lock is held meanwhile.
        let schema = schema::describe(generate, contract);
        let mut cache = cache.write().unwrap_or_else(PoisonError::into_inner);
        cache
            .entry(id)
            .or_insert_with(|| Box::leak(Box::new(compile::plan(&schema))))
    }

    #[inline]
    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}
