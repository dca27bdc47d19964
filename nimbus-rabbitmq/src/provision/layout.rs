//! A topology in RabbitMQ's terms, which are MassTransit's.
//!
//! A topic is a fanout exchange, bound to those of its bases. An endpoint is a queue behind a
//! fanout exchange of the same name, and so are its `_error` and `_skipped`.

use std::collections::BTreeSet;
use std::ops::Deref;

use nimbus_core::__tooling::provision::{Routes, findings};
use nimbus_core::topology::Topology;

use super::Finding;
use super::queues::QueueSpec;
use crate::admin::Binding;
use crate::names;

#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub(super) routes: Routes<'a>,
    pub(super) quorum: bool,
}

impl<'a> Deref for Layout<'a> {
    type Target = Routes<'a>;

    fn deref(&self) -> &Routes<'a> {
        &self.routes
    }
}

impl<'a> Layout<'a> {
    pub(super) fn new(topology: &'a Topology, quorum: bool) -> Self {
        let routes = Routes { topology };
        Self { routes, quorum }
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
            Some(findings::unusable_name(kind, &name, &why))
        });
        unusable.collect()
    }
}
