//! A topology in Service Bus's terms.
//!
//! An endpoint is a queue, and one subscription to the shared topic that forwards to it, with a
//! rule for each contract. A command has a topic of its own only to hold its claim.

use std::collections::BTreeSet;

use nimbus_core::__tooling::provision::{Routes, findings};
use nimbus_core::topology::Queue;

use crate::Finding;
use crate::management::Filter;
use crate::names;
use crate::namespace::Namespace;

/// An endpoint's own queue first. A service that is written elsewhere sets its failures aside itself.
pub(super) fn queues(endpoint: &Queue) -> Vec<String> {
    let name = &endpoint.name;
    match endpoint.external {
        true => vec![name.clone()],
        false => vec![name.clone(), names::error(name), names::skipped(name)],
    }
}

pub(super) fn rules(routes: Routes<'_>, endpoint: &Queue) -> Vec<Filter> {
    let derived = endpoint
        .claims
        .iter()
        .filter(|command| !routes.bases(command).is_empty());
    let lineages = derived.map(|command| Filter::Lineage {
        command: command.clone(),
        bases: routes.bases(command).iter().cloned().collect(),
    });
    let topics = endpoint.subscriptions.iter().cloned().map(Filter::Topic);
    lineages.chain(topics).collect()
}

/// The names that Service Bus cannot have, or that two things would share.
pub(super) fn unusable_names(namespace: &Namespace, routes: Routes<'_>) -> Vec<Finding> {
    const TAKEN: &str = "something else has that name, and Service Bus ignores case";
    let topology = routes.topology;
    let mut unusable = Vec::new();

    // They are in the names of properties, which ignore case too.
    let mut contracts = BTreeSet::new();
    for name in topology.topics.iter().map(|topic| &topic.name) {
        let why = match contracts.insert(name.to_lowercase()) {
            true => names::flaw(&namespace.path(&names::claim_topic(name))),
            false => Some(TAKEN.to_owned()),
        };
        unusable.extend(why.map(|why| findings::unusable_name("topic", name, &why)));
    }

    let own = [names::BUS, names::LOCK, names::CLAIMS].map(str::to_owned);
    let all = topology.queues.iter().flat_map(queues).chain(own);
    let all = Vec::from_iter(all.map(|name| name.to_lowercase()));
    let flaw = |name: &str| {
        let folded = name.to_lowercase();
        let is_reserved = |part| ["subscriptions", "rules"].contains(&part);
        let is_above = |other: &&String| folded.starts_with(&format!("{other}/"));
        if folded.starts_with(names::REPLIES_PREFIX) || folded.split('/').any(is_reserved) {
            Some("it is reserved".to_owned())
        } else if all.iter().filter(|other| **other == folded).count() > 1 {
            Some(TAKEN.to_owned())
        } else if let Some(other) = all.iter().find(is_above) {
            Some(format!("Service Bus can have nothing below `{other}`"))
        } else {
            names::flaw(&namespace.path(name))
        }
    };
    for endpoint in &topology.queues {
        let first = queues(endpoint)
            .into_iter()
            .find_map(|name| Some((flaw(&name)?, name)));
        unusable.extend(first.map(|(why, name)| findings::unusable_name("queue", &name, &why)));
    }
    unusable
}
