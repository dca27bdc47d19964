//! A topology in RabbitMQ's terms, which are MassTransit's.
//!
//! A topic is a fanout exchange, bound to those of its bases. An endpoint is a queue behind a
//! fanout exchange of the same name, and so are its `_error` and `_skipped`.

use std::collections::BTreeSet;

use nimbus_core::catalog::Kind;
use nimbus_core::topology::{Queue, Topic, Topology};

use super::Finding;
use super::queues::QueueSpec;
use crate::admin::Binding;
use crate::names;

#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub(super) topology: &'a Topology,
    pub(super) quorum: bool,
}

impl<'a> Layout<'a> {
    /// The endpoints whose queues are ours to declare.
    pub(super) fn own(self) -> impl Iterator<Item = &'a Queue> {
        self.topology.queues.iter().filter(|queue| !queue.external)
    }

    pub(super) fn topic(self, name: &str) -> Option<&'a Topic> {
        self.topology.topics.iter().find(|topic| topic.name == name)
    }

    pub(super) fn bases(self, name: &str) -> &'a [String] {
        self.topic(name).map_or(&[], |topic| &topic.bases)
    }

    pub(super) fn commands(self) -> impl Iterator<Item = &'a Topic> {
        self.topology
            .topics
            .iter()
            .filter(|topic| topic.kind == Kind::Command)
    }

    pub(super) fn is_command(self, name: &str) -> bool {
        self.topic(name)
            .is_some_and(|topic| topic.kind == Kind::Command)
    }

    /// The commands that a subscriber of this topic gets.
    pub(super) fn commands_reaching(self, name: &str) -> impl Iterator<Item = &'a String> {
        let reaches =
            move |topic: &&Topic| topic.name == name || topic.bases.iter().any(|base| base == name);
        self.commands().filter(reaches).map(|topic| &topic.name)
    }

    /// Whether a subscriber of this topic gets one of `topics`.
    pub(super) fn brings(self, topic: &str, topics: &BTreeSet<String>) -> bool {
        topics.contains(topic)
            || self
                .commands_reaching(topic)
                .any(|command| topics.contains(command))
    }

    pub(super) fn owner(self, command: &str) -> Option<&'a Queue> {
        self.topology
            .queues
            .iter()
            .find(|queue| queue.claims.contains(command))
    }

    /// The exchanges of the topics.
    pub(super) fn topics(self) -> BTreeSet<&'a String> {
        let known = self
            .topology
            .topics
            .iter()
            .flat_map(|topic| topic.bases.iter().chain([&topic.name]));
        known
            .chain(self.own().flat_map(|queue| &queue.subscriptions))
            .collect()
    }

    /// Each has an exchange of its name.
    pub(super) fn queues(self) -> impl Iterator<Item = QueueSpec> {
        self.own()
            .flat_map(move |queue| QueueSpec::of_endpoint(queue, self.quorum))
    }

    pub(super) fn subscriptions(self) -> impl Iterator<Item = Binding> {
        self.own().flat_map(|queue| {
            queue
                .subscriptions
                .iter()
                .map(|topic| Binding::to_exchange(topic, &queue.name))
        })
    }

    pub(super) fn base_bindings(self) -> impl Iterator<Item = Binding> {
        let topics = self.topology.topics.iter();
        topics.flat_map(|topic| {
            topic
                .bases
                .iter()
                .map(|base| Binding::to_exchange(&topic.name, base))
        })
    }

    pub(super) fn bindings(self) -> impl Iterator<Item = Binding> {
        let inlets = self.queues().map(|queue| queue.inlet());
        inlets
            .chain(self.subscriptions())
            .chain(self.base_bindings())
    }

    /// The names that RabbitMQ cannot have, or that two things would share.
    pub(super) fn unusable_names(self) -> Vec<Finding> {
        let topics = self
            .topics()
            .into_iter()
            .map(|name| ("topic", name.clone()));
        let queues = self.queues().map(|queue| ("queue", queue.name));
        let mut taken = BTreeSet::new();
        let unusable = topics.chain(queues).filter_map(|(kind, name)| {
            let why = if name.len() > 255 {
                format!("it has {} bytes, and RabbitMQ allows 255", name.len())
            } else if !names::fits(&name) {
                "it is empty or has a control character".to_owned()
            } else if name.starts_with("amq.") || names::is_ours(&name) {
                "names that start like this are reserved".to_owned()
            } else if !taken.insert(name.clone()) {
                "a topic or another queue needs the exchange of that name".to_owned()
            } else {
                return None;
            };
            let fix = match kind {
                "topic" => "Give the contract another with `topic = \"...\"`",
                _ => "Give the endpoint another with `name = \"...\"`",
            };
            let message = format!("the {kind} `{name}` cannot have that name: {why}. {fix}");
            Some(Finding::conflict("unusable-name", message))
        });
        unusable.collect()
    }
}
