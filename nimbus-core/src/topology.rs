//! The topics, queues and subscriptions that a catalog needs, on any broker.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{Catalog, Kind, MessageEntry};

/// One topic per contract, one queue per endpoint, one subscription per consuming endpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topology {
    /// The topics, by name.
    pub topics: Vec<Topic>,
    /// The queues, by name.
    pub queues: Vec<Queue>,
}

/// Where one contract is published.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topic {
    /// Its name.
    pub name: String,
    /// A command must reach a queue; an event need not.
    pub kind: Kind,
    /// The topics of its bases at any depth, whose subscribers get its messages too.
    pub bases: Vec<String>,
}

/// Where one endpoint's messages wait.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// Its name, which is the endpoint's.
    pub name: String,
    /// Whether the service is written elsewhere, and declares its own queue.
    pub external: bool,
    /// Whether it consumes a contract with a session key, so that one replica at a time may read it.
    pub keyed: bool,
    /// The topics that it subscribes to.
    pub subscriptions: BTreeSet<String>,
    /// The command topics that reach it, directly or through a base: nobody else may consume them.
    pub claims: BTreeSet<String>,
    /// The topics that it has only a `draining` handler for.
    pub draining: BTreeSet<String>,
}

impl Topology {
    /// The topology of a catalog. It does not validate the catalog.
    pub fn plan(catalog: &Catalog) -> Self {
        let messages: BTreeMap<String, &MessageEntry> = catalog
            .messages
            .iter()
            .map(|message| (message.urn.to_lowercase(), message))
            .collect();
        let mut topics = BTreeMap::new();
        let mut keyed = BTreeSet::new();
        let mut commands_reaching: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for message in messages.values() {
            let identities = identities(message, &messages);
            if identities.iter().any(|each| each.session_key.is_some()) {
                keyed.insert(message.topic.as_str());
            }
            if message.kind == Kind::Command {
                for identity in &identities {
                    commands_reaching
                        .entry(&identity.topic)
                        .or_default()
                        .push(&message.topic);
                }
            }
            let topic = Topic {
                name: message.topic.clone(),
                kind: message.kind,
                bases: identities[1..]
                    .iter()
                    .map(|base| base.topic.clone())
                    .collect(),
            };
            topics.insert(&message.topic, topic);
        }

        let declared = catalog
            .endpoints
            .iter()
            .map(|each| (&each.name, &each.consumes, true, false));
        let handled = catalog.consumers.iter().filter_map(|each| {
            Some((
                each.endpoint.as_ref()?,
                &each.consumes,
                false,
                each.draining,
            ))
        });
        let mut queues: BTreeMap<&str, Queue> = BTreeMap::new();
        for (endpoint, urns, external, draining) in declared.chain(handled) {
            for message in urns
                .iter()
                .filter_map(|urn| messages.get(&urn.to_lowercase()))
            {
                let queue = queues.entry(endpoint).or_insert_with(|| Queue {
                    name: endpoint.clone(),
                    external: true,
                    ..Queue::default()
                });
                queue.external &= external;
                queue.keyed |= keyed.contains(message.topic.as_str());
                if draining {
                    queue.draining.insert(message.topic.clone());
                    continue;
                }
                queue.subscriptions.insert(message.topic.clone());
                let commands = commands_reaching.get(message.topic.as_str());
                queue.claims.extend(
                    commands
                        .into_iter()
                        .flatten()
                        .map(|&topic| topic.to_owned()),
                );
            }
        }
        for queue in queues.values_mut() {
            queue.draining = &queue.draining - &queue.subscriptions;
        }
        Self {
            topics: topics.into_values().collect(),
            queues: queues.into_values().collect(),
        }
    }
}

/// The message, then each known base once. Safe on a cycle.
fn identities<'a>(
    message: &'a MessageEntry,
    messages: &BTreeMap<String, &'a MessageEntry>,
) -> Vec<&'a MessageEntry> {
    let mut found = vec![message];
    let mut next = 0;
    while let Some(&current) = found.get(next) {
        for base in current
            .bases
            .iter()
            .filter_map(|urn| messages.get(&urn.to_lowercase()))
        {
            if found.iter().all(|seen| seen.urn != base.urn) {
                found.push(base);
            }
        }
        next += 1;
    }
    found
}
