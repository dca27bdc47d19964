//! From the registrations to a catalog.

use std::collections::BTreeMap;

use super::Service;
use crate::catalog::{
    Catalog, ConsumerEntry, EndpointEntry, HostEntry, MessageEntry, ProgramEntry, ReplyEntry,
};
use crate::contract::Contract;
use crate::wire::schema::schemas_from;

impl Catalog {
    /// The messages, endpoints and handlers of every crate that is linked into this program, sorted.
    ///
    /// Rust links a dependency only if the code names it somewhere, as `use billing as _;` does.
    ///
    /// ```standalone_crate
    /// use nimbus_core::{catalog::Catalog, event};
    ///
    /// #[event(namespace = "Shop.Ordering")]
    /// pub struct OrderPlaced;
    ///
    /// let catalog = Catalog::collect();
    /// assert_eq!(catalog.messages[0].urn, "urn:message:Shop.Ordering:OrderPlaced");
    /// ```
    pub fn collect() -> Self {
        let mut catalog = Self {
            messages: super::contracts().into_iter().map(message).collect(),
            endpoints: inventory::iter::<Service>().map(endpoint).collect(),
            ..Self::default()
        };
        let mut implicit = BTreeMap::new();
        for (endpoint, handler) in super::handlers() {
            let package = handler.site.package;
            let declares_one =
                |each: &EndpointEntry| !each.external && each.location.package == package;
            if let Some(name) = &endpoint
                && handler.endpoint.is_none()
                && !catalog.endpoints.iter().any(declares_one)
            {
                implicit.entry(package).or_insert_with(|| EndpointEntry {
                    name: name.clone(),
                    location: handler.location(),
                    ..EndpointEntry::default()
                });
            }
            catalog.consumers.push(ConsumerEntry {
                function: handler.function.to_owned(),
                endpoint,
                consumes: urns(handler.consumes),
                produces: urns(handler.produces),
                draining: handler.draining,
                location: handler.location(),
            });
        }
        catalog.endpoints.extend(implicit.into_values());
        if let lines @ [first, ..] = &super::programs()[..] {
            let mut program = ProgramEntry::new(first.name).at(first.site.location());
            for &(endpoint, shared) in lines.iter().flat_map(|line| line.hosts) {
                let host = HostEntry::linking(endpoint, &catalog);
                program.hosts.push(HostEntry { shared, ..host });
            }
            catalog.programs.push(program);
        }
        catalog.sort();
        catalog
    }
}

fn message(contract: &Contract) -> MessageEntry {
    let mut replies = contract.bodies.replies.iter().map(|reply| ReplyEntry {
        name: reply.name.to_owned(),
        urn: reply.urn.to_owned(),
        schema: schemas_from(reply.schema),
    });
    let is_usual = contract.urn.strip_prefix("urn:message:") == Some(contract.full_name);
    MessageEntry {
        kind: contract.kind,
        name: contract.name.to_owned(),
        urn: contract.urn.to_owned(),
        full_name: (!is_usual).then(|| contract.full_name.to_owned()),
        topic: contract.topic.to_owned(),
        bases: contract
            .direct_bases()
            .iter()
            .map(|base| base.urn.to_owned())
            .collect(),
        schema: schemas_from(contract.bodies.schema),
        session_key: contract.session_key.map(str::to_owned),
        reply: replies.next(),
        other_replies: replies.collect(),
        description: description(contract.docs),
        allow: contract.allow.iter().map(|&id| id.to_owned()).collect(),
        rust_type: contract.rust_type.to_owned(),
        location: contract.site.location(),
    }
}

fn endpoint(service: &Service) -> EndpointEntry {
    EndpointEntry {
        name: service.name.to_owned(),
        external: service.external,
        consumes: urns(service.consumes),
        produces: urns(service.produces),
        description: description(service.docs),
        rust_type: Some(service.rust_type.to_owned()),
        location: service.site.location(),
    }
}

fn urns(contracts: &[fn() -> &'static Contract]) -> Vec<String> {
    contracts
        .iter()
        .map(|contract| contract().urn.to_owned())
        .collect()
}

/// A doc comment's text, without the indentation that its lines share.
fn description(docs: &[&str]) -> String {
    let mut lines = Vec::new();
    for doc in docs {
        let block: Vec<_> = doc
            .trim_start_matches('\u{feff}')
            .split('\n')
            .map(str::trim_end)
            .collect();
        // The margin of a `/** ... */` comment.
        let mut inner = block[1..].iter().filter(|line| !line.is_empty());
        let has_stars = block[0].is_empty()
            && inner.all(|line| line.starts_with(" ") && line.trim_start().starts_with('*'));
        lines.extend(
            block
                .into_iter()
                .map(|line| match line.trim_start().strip_prefix('*') {
                    Some(text) if has_stars => text,
                    _ => line,
                }),
        );
    }
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let shared = lines
        .iter()
        .filter(|line| !line.is_empty())
        .map(indent)
        .min()
        .unwrap_or(0);
    let lines: Vec<_> = lines
        .iter()
        .map(|line| line.get(shared..).unwrap_or_default())
        .collect();
    lines.join("\n").trim().to_owned()
}
