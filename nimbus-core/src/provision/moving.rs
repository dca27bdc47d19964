//! What moves when a command goes from one endpoint to another.

use std::collections::BTreeSet;
use std::fmt;

use super::plan::Finding;
use super::routes::Routes;
use crate::catalog::{Catalog, Kind};
use crate::store::unfinished::has_unfinished;
use crate::store::{Query, Store, StoreError};
use crate::topology::Topology;

/// How far a move goes, and what it waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It is only announced.
    Prepare,
    /// A keyed command's newer messages wait for the old endpoint's.
    Ordered,
    /// Nothing waits.
    Unordered,
}

/// A move that fits its catalog.
#[derive(Debug)]
pub struct Move<'a> {
    /// The catalog in which the command has moved.
    pub catalog: &'a Catalog,
    /// The command's topic.
    pub command: String,
    /// The endpoint that has it on the broker.
    pub from: &'a str,
    /// The endpoint that has it in the catalog.
    pub to: &'a str,
    /// How it moves.
    pub mode: Mode,
    /// See [`Provision::store`](super::Provision::store).
    pub store: Option<OldStore<'a>>,
}

/// The store of the endpoint that a command leaves.
#[derive(Clone, Copy)]
pub struct OldStore<'a>(pub(super) &'a dyn Store);

impl fmt::Debug for OldStore<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OldStore").finish_non_exhaustive()
    }
}

/// A command, with those that cannot move apart from it because an endpoint subscribes to a base
/// that they share.
#[derive(Debug)]
pub struct Family {
    /// Their topics.
    pub commands: BTreeSet<String>,
    /// Those that the old endpoint has claimed.
    pub held: BTreeSet<String>,
    /// The topology, as far as it concerns them.
    pub topology: Topology,
}

impl<'a> Move<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        routes: Routes<'_>,
        [command, from, to]: [&'a str; 3],
        mode: Mode,
        store: Option<OldStore<'a>>,
    ) -> Result<Self, String> {
        let commands = catalog
            .messages
            .iter()
            .filter(|message| message.kind == Kind::Command);
        let named = commands.filter(|each| {
            [&each.name, &each.topic, &each.urn]
                .iter()
                .any(|name| *name == command)
        });
        let topics: BTreeSet<&str> = named.map(|message| message.topic.as_str()).collect();
        let command = match Vec::from_iter(topics)[..] {
            [topic] => topic.to_owned(),
            [] => {
                return Err(format!(
                    "the catalog has no command `{command}`. `nb list` shows those it has"
                ));
            }
            ref several => {
                return Err(format!(
                    "`{command}` fits several commands. Write one of: {}",
                    several.join(", ")
                ));
            }
        };
        match routes.owner(&command).map(|queue| &queue.name) {
            _ if from == to => Err(format!(
                "`{command}` cannot move from `{from}` to the same endpoint"
            )),
            Some(owner) if owner == to => Ok(Self {
                catalog,
                command,
                from,
                to,
                mode,
                store,
            }),
            _ => Err(format!(
                "in this catalog the endpoint `{to}` does not consume `{command}`. Give it the \
                 handler, mark the one in `{from}` as `draining`, and move the command then"
            )),
        }
    }

    /// The commands whose claims [`family`](Self::family) has to be told about.
    pub fn relatives(&self, routes: Routes<'_>) -> BTreeSet<String> {
        self.bound_together(routes, |topic| routes.is_command(topic))
    }

    /// What moves, given those of the relatives that the old endpoint has claimed.
    pub fn family(&self, routes: Routes<'_>, mut held: BTreeSet<String>) -> Family {
        let commands = self.bound_together(routes, |topic| held.contains(topic));
        held.retain(|command| commands.contains(command));
        Family {
            topology: part(routes, &commands),
            commands,
            held,
        }
    }

    fn bound_together(
        &self,
        routes: Routes<'_>,
        is_held: impl Fn(&str) -> bool,
    ) -> BTreeSet<String> {
        let (mut family, mut next) = (BTreeSet::new(), vec![&self.command]);
        while let Some(command) = next.pop() {
            if !family.insert(command.clone()) {
                continue;
            }
            for topic in routes.bases(command).iter().chain([command]) {
                let is_consumed = routes.topology.queues.iter().any(|queue| {
                    queue.subscriptions.contains(topic) || queue.draining.contains(topic)
                });
                if is_consumed || is_held(topic) {
                    next.extend(routes.commands_reaching(topic));
                }
            }
        }
        family
    }

    /// Whether the old endpoint's store, if it is known, has unfinished messages of these topics.
    pub async fn waits_in_store(&self, topics: &[String]) -> Result<bool, StoreError> {
        let Some(OldStore(store)) = self.store else {
            return Ok(false);
        };
        for message in (self.catalog.messages.iter()).filter(|it| topics.contains(&it.topic)) {
            let query = Query {
                endpoint: Some(self.from.to_owned()),
                message_type: Some(message.urn.clone()),
                ..Query::default()
            };
            if has_unfinished(store, &query).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A third endpoint has the command.
    pub fn not_from(&self, owner: &str) -> Finding {
        let Self { command, from, .. } = self;
        let message =
            format!("the command `{command}` belongs to the endpoint `{owner}`, not to `{from}`");
        Finding::conflict("claimed-command", message)
    }

    /// Nothing on the broker fits the endpoint to move from.
    pub fn unknown_source(&self) -> Finding {
        let Self { command, from, .. } = self;
        let message =
            format!("the broker has no queue `{from}`, and no endpoint has claimed `{command}`");
        Finding::conflict("unknown-endpoint", message)
    }

    /// The warning, if messages still wait in the old endpoint's queue.
    pub fn not_drained(&self, waiting: u64) -> Option<Finding> {
        let message = format!(
            "the queue `{}` still holds messages ({waiting}). Keep its `draining` handler running until it is empty",
            self.from
        );
        (waiting > 0).then(|| Finding::warning("not-drained", message))
    }
}

/// The topology, as far as it concerns these commands.
fn part(routes: Routes<'_>, commands: &BTreeSet<String>) -> Topology {
    let identities: BTreeSet<&String> = commands
        .iter()
        .flat_map(|command| routes.bases(command).iter().chain([command]))
        .collect();
    let mut part = routes.topology.clone();
    part.topics.retain(|topic| identities.contains(&topic.name));
    for queue in &mut part.queues {
        queue.claims.retain(|command| commands.contains(command));
        queue
            .subscriptions
            .retain(|topic| identities.contains(topic));
    }
    part.queues.retain(|queue| !queue.claims.is_empty());
    part
}
