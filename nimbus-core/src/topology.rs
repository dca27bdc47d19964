//! The topics, queues and subscriptions that a catalog needs, on any broker.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{Catalog, Kind, MessageEntry};
use crate::contract::with_bases;

/// One topic per contract, one queue per endpoint, one subscription per consuming endpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topology {
    /// The topics, by name.
    pub topics: Vec<Topic>,
    /// The queues, by name.
    pub queues: Vec<Queue>,
    /// The topics whose messages have a session key, and so an order.
    pub keyed_topics: BTreeSet<String>,
    /// The topics whose messages reach an external endpoint, directly or through a base.
    pub external_topics: BTreeSet<String>,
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
        let external = queues.values().filter(|queue| queue.external);
        let external: BTreeSet<_> = external.flat_map(|queue| &queue.subscriptions).collect();
        let leaves = |topic: &&Topic| {
            external.contains(&topic.name) || topic.bases.iter().any(|base| external.contains(base))
        };
        let leaving = topics.values().filter(leaves);
        Self {
            keyed_topics: keyed.into_iter().map(str::to_owned).collect(),
            external_topics: leaving.map(|topic| topic.name.clone()).collect(),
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
    let known = |urn: &String| messages.get(&urn.to_lowercase()).copied();
    with_bases(
        message,
        |each| &each.urn,
        |each| each.bases.iter().filter_map(known),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{ConsumerEntry, EndpointEntry};

    fn handler(endpoint: &str, message: &MessageEntry) -> ConsumerEntry {
        ConsumerEntry::new("handle", endpoint).consuming(message)
    }

    fn plan(messages: &[&MessageEntry], consumers: Vec<ConsumerEntry>) -> Topology {
        let messages = messages.iter().copied().cloned().collect();
        Topology::plan(&Catalog {
            messages,
            consumers,
            ..Catalog::new()
        })
    }

    fn names<const N: usize>(names: [&str; N]) -> BTreeSet<String> {
        names.map(|name| format!("Shop:{name}")).into()
    }

    #[test]
    fn a_topic_lists_each_base_once_even_in_a_diamond_or_a_cycle() {
        let mut top = MessageEntry::event("Shop", "Top");
        let [left, right] =
            ["Left", "Right"].map(|name| MessageEntry::event("Shop", name).implementing(&top));
        let bottom = MessageEntry::event("Shop", "Bottom")
            .implementing(&left)
            .implementing(&right);
        top.bases.push(bottom.urn.to_uppercase());
        let topology = plan(&[&top, &left, &right, &bottom], Vec::new());
        assert_eq!(
            topology.topics[0].bases,
            ["Shop:Left", "Shop:Right", "Shop:Top"]
        );
        assert_eq!(topology, plan(&[&bottom, &right, &left, &top], Vec::new()));
    }

    #[test]
    fn a_subscriber_of_a_base_claims_the_commands_under_it_and_no_event() {
        let audited = MessageEntry::event("Shop", "Audited");
        let charge = MessageEntry::command("Shop", "Charge").implementing(&audited);
        let paid = MessageEntry::event("Shop", "Paid").implementing(&audited);
        let queue = &plan(
            &[&audited, &charge, &paid],
            vec![handler("audit", &audited)],
        )
        .queues[0];
        assert_eq!(
            (&queue.subscriptions, &queue.claims),
            (&names(["Audited"]), &names(["Charge"]))
        );
    }

    #[test]
    fn a_key_is_inherited_from_a_base_but_not_from_a_child() {
        let plain = MessageEntry::event("Shop", "Plain");
        let mut keyed = MessageEntry::event("Shop", "Keyed").implementing(&plain);
        keyed.session_key = Some("orderId".to_owned());
        let child = MessageEntry::event("Shop", "Child").implementing(&keyed);
        let topology = plan(
            &[&plain, &keyed, &child],
            vec![handler("a", &child), handler("b", &plain)],
        );
        assert_eq!(
            [topology.queues[0].keyed, topology.queues[1].keyed],
            [true, false]
        );
    }

    #[test]
    fn a_draining_handler_keeps_its_keyed_queue_but_neither_subscribes_nor_claims() {
        let mut charge = MessageEntry::command("Shop", "Charge");
        charge.session_key = Some("orderId".to_owned());
        let draining = ConsumerEntry {
            draining: true,
            ..handler("billing", &charge)
        };
        let expected = Queue {
            name: "billing".to_owned(),
            keyed: true,
            draining: names(["Charge"]),
            ..Queue::default()
        };
        assert_eq!(plan(&[&charge], vec![draining]).queues, [expected]);
    }

    #[test]
    fn an_endpoint_is_external_until_its_handlers_are_there_and_a_sender_has_no_queue() {
        let charge = MessageEntry::command("Shop", "Charge");
        let declared = Catalog::new()
            .with_endpoint(EndpointEntry::external("billing").consuming(&charge))
            .with_endpoint(EndpointEntry::new("storefront").producing(&charge))
            .with_message(charge.clone());
        let external = |catalog: &Catalog| {
            Vec::from_iter(
                Topology::plan(catalog)
                    .queues
                    .iter()
                    .map(|queue| queue.external),
            )
        };
        assert_eq!(external(&declared), [true]);
        assert_eq!(Topology::plan(&declared).external_topics, names(["Charge"]));
        assert_eq!(
            external(&declared.with_consumer(handler("billing", &charge))),
            [false]
        );
    }
}
