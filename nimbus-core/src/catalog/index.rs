//! The catalog as a graph, built once, so that no rule has to search.

use std::collections::{BTreeMap, HashMap};

use super::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry, Site, merge::Entry};
use crate::contract::with_bases;

/// A position in [`Index::contracts`].
pub(super) type ContractId = usize;
/// A position in [`Index::consumers`].
pub(super) type ConsumerId = usize;

pub(super) struct Index<'a> {
    pub catalog: &'a Catalog,
    /// Whether other parts of the system are out of sight.
    pub partial: bool,
    pub contracts: Vec<Contract<'a>>,
    pub consumers: Vec<Consumer<'a>>,
    pub endpoints: HashMap<&'a str, Endpoint<'a>>,
    by_urn: HashMap<String, ContractId>,
}

/// All that has one URN, in any letter case.
pub(super) struct Contract<'a> {
    /// The first of its types.
    pub entry: &'a MessageEntry,
    /// The others: copies from other repositories, or clashes.
    pub others: Vec<&'a MessageEntry>,
    pub bases: Vec<ContractId>,
    pub children: Vec<ContractId>,
    /// Those that name this very contract.
    pub subscribers: Vec<ConsumerId>,
    pub draining: Vec<&'a ConsumerEntry>,
    /// Two of those that it reaches, directly or through a base: enough to tell none, one and
    /// many apart without a list per contract.
    pub reached: [Option<ConsumerId>; 2],
}

/// All that has one endpoint name.
#[derive(Default)]
pub(super) struct Endpoint<'a> {
    pub real: Vec<&'a EndpointEntry>,
    pub external: Vec<&'a EndpointEntry>,
    pub handlers: Vec<&'a ConsumerEntry>,
}

/// What counts as one consumer.
#[derive(Clone, Copy)]
pub(super) enum Consumer<'a> {
    Handler(&'a ConsumerEntry),
    /// The first declaration of an external endpoint whose real self is not in the catalog.
    External(&'a EndpointEntry),
}

impl<'a> Index<'a> {
    pub(super) fn new(catalog: &'a Catalog, partial: bool) -> Self {
        let mut index = Self {
            catalog,
            partial,
            contracts: Vec::with_capacity(catalog.messages.len()),
            consumers: Vec::with_capacity(catalog.consumers.len()),
            endpoints: HashMap::with_capacity(catalog.endpoints.len()),
            by_urn: HashMap::with_capacity(catalog.messages.len()),
        };
        index.add_contracts();
        index.add_consumers();
        index.spread_consumers();
        index
    }

    pub(super) fn find(&self, urn: &str) -> Option<ContractId> {
        self.by_urn.get(&urn.to_lowercase()).copied()
    }

    /// An endpoint's struct as its own module spells it, for code in a suggested fix.
    pub(super) fn type_of_endpoint(&self, name: &str) -> &'a str {
        let declared = self.endpoints.get(name).into_iter();
        let mut paths = declared
            .flat_map(|each| &each.real)
            .flat_map(|each| &each.rust_type);
        let short = paths.next().and_then(|path| path.rsplit("::").next());
        short.unwrap_or("TheEndpoint")
    }

    /// The contract, then each base at any depth, once. Safe on a cycle.
    pub(super) fn identities(&self, id: ContractId) -> Vec<ContractId> {
        with_bases(id, |id| id, |id| self.contracts[id].bases.iter().copied())
    }

    /// Each consumer that a contract reaches, with the nearest identity through which it does.
    pub(super) fn routes(&self, id: ContractId) -> BTreeMap<ConsumerId, ContractId> {
        let mut routes = BTreeMap::new();
        for identity in self.identities(id) {
            for &consumer in &self.contracts[identity].subscribers {
                routes.entry(consumer).or_insert(identity);
            }
        }
        routes
    }

    fn add_contracts(&mut self) {
        for entry in in_order(&self.catalog.messages) {
            let next = self.contracts.len();
            let id = *self.by_urn.entry(entry.urn.to_lowercase()).or_insert(next);
            match self.contracts.get_mut(id) {
                Some(contract) => contract.others.push(entry),
                None => self.contracts.push(Contract {
                    entry,
                    others: Vec::new(),
                    bases: Vec::new(),
                    children: Vec::new(),
                    subscribers: Vec::new(),
                    draining: Vec::new(),
                    reached: [None; 2],
                }),
            }
        }
        for id in 0..self.contracts.len() {
            let urns = self.contracts[id].entries().flat_map(|entry| &entry.bases);
            let mut bases: Vec<_> = urns.filter_map(|urn| self.find(urn)).collect();
            bases.sort_unstable();
            bases.dedup();
            for &base in &bases {
                self.contracts[base].children.push(id);
            }
            self.contracts[id].bases = bases;
        }
    }

    fn add_consumers(&mut self) {
        let declarations = in_order(&self.catalog.endpoints);
        for &entry in &declarations {
            let endpoint = self.endpoints.entry(&entry.name).or_default();
            if entry.external {
                endpoint.external.push(entry);
            } else {
                endpoint.real.push(entry);
            }
        }
        for handler in &self.catalog.consumers {
            if let Some(name) = &handler.endpoint {
                let endpoint = self.endpoints.entry(name).or_default();
                endpoint.handlers.push(handler);
            }
            if handler.draining {
                for urn in &handler.consumes {
                    if let Some(id) = self.find(urn) {
                        self.contracts[id].draining.push(handler);
                    }
                }
            } else {
                self.consumers.push(Consumer::Handler(handler));
                self.subscribe_last(&handler.consumes);
            }
        }
        for group in declarations.chunk_by(|a, b| a.name == b.name) {
            if !self.endpoints[group[0].name.as_str()].is_present() {
                self.consumers.push(Consumer::External(group[0]));
                for declaration in group {
                    self.subscribe_last(&declaration.consumes);
                }
            }
        }
    }

    fn subscribe_last(&mut self, urns: &[String]) {
        for urn in urns {
            if let Some(id) = self.find(urn) {
                let consumer = self.consumers.len() - 1;
                self.contracts[id].subscribers.push(consumer);
            }
        }
    }

    /// Hands each subscriber down to the contracts below. A contract takes two at most, so each
    /// edge is walked twice at most, however deep or circular the bases are.
    fn spread_consumers(&mut self) {
        let mut pending = Vec::new();
        for (id, contract) in self.contracts.iter().enumerate() {
            pending.extend(contract.subscribers.iter().map(|&consumer| (id, consumer)));
        }
        while let Some((id, consumer)) = pending.pop() {
            let contract = &mut self.contracts[id];
            match &mut contract.reached {
                [Some(first), _] if *first == consumer => continue,
                [free @ None, _] | [_, free @ None] => *free = Some(consumer),
                _ => continue,
            }
            pending.extend(contract.children.iter().map(|&child| (child, consumer)));
        }
    }
}

fn in_order<T: Entry>(entries: &[T]) -> Vec<&T> {
    let mut sorted: Vec<_> = entries.iter().collect();
    sorted.sort_by(|a, b| a.order().cmp(&b.order()));
    sorted
}

impl<'a> Contract<'a> {
    pub(super) fn entries(&self) -> impl Iterator<Item = &'a MessageEntry> + Clone {
        std::iter::once(self.entry).chain(self.others.iter().copied())
    }

    /// Its first type that is a command.
    pub(super) fn command(&self) -> Option<&'a MessageEntry> {
        self.entries()
            .find(|entry| entry.kind == super::Kind::Command)
    }
}

impl Endpoint<'_> {
    /// Whether the service itself is in the catalog, and not only declarations of it.
    pub(super) fn is_present(&self) -> bool {
        !self.real.is_empty() || !self.handlers.is_empty()
    }
}

impl Consumer<'_> {
    pub(super) fn site(self) -> Site {
        match self {
            Self::Handler(handler) => handler.site(),
            Self::External(endpoint) => endpoint.site(),
        }
    }
}

/// Whether this is the URN of a `Fault<T>`.
pub(super) fn is_fault(urn: &str) -> bool {
    urn.starts_with("urn:message:MassTransit:Fault[[")
}

impl MessageEntry {
    pub(super) fn is_fault(&self) -> bool {
        is_fault(&self.urn)
    }

    /// The type as its own module spells it, for code in a suggested fix.
    pub(super) fn short_type(&self) -> &str {
        self.rust_type.rsplit("::").next().unwrap_or_default()
    }

    pub(crate) fn site(&self) -> Site {
        let label = format!("{} `{}` ({})", self.kind, self.rust_type, self.urn);
        Site::new(label, &self.location)
    }
}

impl ConsumerEntry {
    pub(super) fn site(&self) -> Site {
        let label = match &self.endpoint {
            Some(endpoint) => format!("handler `{}` in endpoint `{endpoint}`", self.function),
            None => format!("handler `{}`", self.function),
        };
        Site::new(label, &self.location)
    }
}

impl EndpointEntry {
    pub(super) fn site(&self) -> Site {
        let name = &self.name;
        let label = match (&self.rust_type, self.external) {
            (_, true) => format!("external endpoint `{name}`"),
            (Some(rust_type), false) => format!("endpoint `{name}` (`{rust_type}`)"),
            (None, false) => format!(
                "endpoint `{name}`, named after package `{}`",
                self.location.package
            ),
        };
        Site::new(label, &self.location)
    }
}

impl Site {
    /// Continues the label.
    pub(super) fn and(mut self, more: impl AsRef<str>) -> Self {
        self.label.push_str(more.as_ref());
        self
    }
}
