//! Who sends and who consumes each message, for lists and diagrams.

use serde::Serialize;

use super::{
    Catalog, ConsumerEntry, EndpointEntry, Kind, Location,
    index::{Consumer, Index},
};

/// One contract, and everything that sends or receives it.
#[doc(hidden)]
#[derive(Debug, Serialize)]
pub struct Flow<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub urn: &'a str,
    pub topic: &'a str,
    pub bases: Vec<&'a str>,
    pub reply: Option<String>,
    pub location: &'a Location,
    pub senders: Vec<Party<'a>>,
    pub consumers: Vec<Party<'a>>,
}

/// A handler, or an endpoint as a whole.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Party<'a> {
    pub endpoint: Option<&'a str>,
    pub function: Option<&'a str>,
    /// The name of the base contract through which it consumes the message.
    pub through: Option<&'a str>,
    pub external: bool,
    pub draining: bool,
    pub location: &'a Location,
}

impl Catalog {
    /// A flow for each URN, in order. Consumers are counted as the rules count them.
    #[doc(hidden)]
    pub fn flows(&self) -> Vec<Flow<'_>> {
        let index = Index::new(self, false);
        let mut flows: Vec<_> = (0..index.contracts.len())
            .map(|id| flow(&index, id))
            .collect();
        let handlers = self
            .consumers
            .iter()
            .map(|each| (Party::handler(each), &each.produces));
        let endpoints = (self.endpoints.iter())
            .filter(|each| !each.external || !index.endpoints[each.name.as_str()].is_present())
            .map(|each| (Party::endpoint(each), &each.produces));
        for (party, urns) in handlers.chain(endpoints) {
            for id in urns.iter().filter_map(|urn| index.find(urn)) {
                flows[id].senders.push(party.clone());
            }
        }
        for flow in &mut flows {
            flow.senders.sort();
            flow.consumers.sort();
        }
        flows
    }
}

fn flow<'a>(index: &Index<'a>, id: usize) -> Flow<'a> {
    let contract = &index.contracts[id];
    let subscribed = index
        .routes(id)
        .into_iter()
        .map(|(consumer, through)| Party {
            through: (through != id).then_some(&index.contracts[through].entry.name),
            ..match index.consumers[consumer] {
                Consumer::Handler(handler) => Party::handler(handler),
                Consumer::External(endpoint) => Party::endpoint(endpoint),
            }
        });
    let draining = contract.draining.iter().map(|each| Party::handler(each));
    let bases = contract
        .bases
        .iter()
        .map(|&base| index.contracts[base].entry.urn.as_str());
    let entry = contract.command().unwrap_or(contract.entry);
    Flow {
        kind: entry.kind,
        name: &entry.name,
        urn: &contract.entry.urn,
        topic: &entry.topic,
        bases: bases.collect(),
        reply: (entry.replies().map(|reply| reply.name.clone()))
            .reduce(|names, name| format!("{names} | {name}")),
        location: &entry.location,
        senders: Vec::new(),
        consumers: subscribed.chain(draining).collect(),
    }
}

impl<'a> Party<'a> {
    fn handler(handler: &'a ConsumerEntry) -> Self {
        Self {
            endpoint: handler.endpoint.as_deref(),
            function: Some(&handler.function),
            through: None,
            external: false,
            draining: handler.draining,
            location: &handler.location,
        }
    }

    fn endpoint(endpoint: &'a EndpointEntry) -> Self {
        Self {
            endpoint: Some(&endpoint.name),
            function: None,
            through: None,
            external: endpoint.external,
            draining: false,
            location: &endpoint.location,
        }
    }
}
