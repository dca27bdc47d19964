//! Who gets what, in a topology.

use std::collections::BTreeSet;

use crate::catalog::Kind;
use crate::topology::{Queue, Topic, Topology};

/// The questions that provisioning asks of a topology.
#[derive(Clone, Copy, Debug)]
pub struct Routes<'a> {
    /// The topology.
    pub topology: &'a Topology,
}

impl<'a> Routes<'a> {
    /// The endpoints whose queues are ours to declare.
    pub fn own(self) -> impl Iterator<Item = &'a Queue> {
        self.topology.queues.iter().filter(|queue| !queue.external)
    }

    /// The topic of that name.
    pub fn topic(self, name: &str) -> Option<&'a Topic> {
        self.topology.topics.iter().find(|topic| topic.name == name)
    }

    /// The topics of a contract's bases.
    pub fn bases(self, name: &str) -> &'a [String] {
        self.topic(name).map_or(&[], |topic| &topic.bases)
    }

    /// The topics of the commands.
    pub fn commands(self) -> impl Iterator<Item = &'a Topic> {
        self.topology
            .topics
            .iter()
            .filter(|topic| topic.kind == Kind::Command)
    }

    /// Whether this topic is known to be a command's.
    pub fn is_command(self, name: &str) -> bool {
        self.topic(name)
            .is_some_and(|topic| topic.kind == Kind::Command)
    }

    /// The commands that a subscriber of this topic gets.
    pub fn commands_reaching(self, name: &str) -> impl Iterator<Item = &'a String> {
        let reaches =
            move |topic: &&Topic| topic.name == name || topic.bases.iter().any(|base| base == name);
        self.commands().filter(reaches).map(|topic| &topic.name)
    }

    /// Whether a subscriber of this topic gets one of `topics`.
    pub fn brings(self, topic: &str, topics: &BTreeSet<String>) -> bool {
        topics.contains(topic)
            || self
                .commands_reaching(topic)
                .any(|command| topics.contains(command))
    }

    /// The endpoint that consumes a command.
    pub fn owner(self, command: &str) -> Option<&'a Queue> {
        self.topology
            .queues
            .iter()
            .find(|queue| queue.claims.contains(command))
    }
}
