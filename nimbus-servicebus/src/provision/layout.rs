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
    let topology = routes.topology;
    let mut taken = BTreeSet::from([names::BUS, names::LOCK].map(str::to_owned));
    let mut flaw = |name: &str, is_entity: bool| {
        let folded = name.to_lowercase();
        let is_reserved = |part| ["subscriptions", "rules"].contains(&part);
        if is_entity
            && (folded.starts_with(names::REPLIES_PREFIX) || folded.split('/').any(is_reserved))
        {
            Some("it is reserved".to_owned())
        } else if !taken.insert(folded) {
            Some("something else has that name, and Service Bus ignores case".to_owned())
        } else {
            names::flaw(&namespace.path(name)).filter(|_| is_entity)
        }
    };
    let mut unusable = Vec::new();
    for topic in &topology.topics {
        let why = flaw(&names::topic(&topic.name), routes.is_command(&topic.name));
        unusable.extend(why.map(|why| findings::unusable_name("topic", &topic.name, &why)));
    }
    for endpoint in &topology.queues {
        let first = queues(endpoint)
            .into_iter()
            .find_map(|name| Some((flaw(&name, true)?, name)));
        unusable.extend(first.map(|(why, name)| findings::unusable_name("queue", &name, &why)));
    }
    unusable
}
