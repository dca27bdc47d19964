//! What the real rules say: who else gets a command, and what the catalog no longer has.

use std::collections::{BTreeMap, BTreeSet};

use nimbus_core::__tooling::provision::{Job, findings};

use super::layout;
use super::live::{self, Subscription};
use super::step::Step;
use super::survey::Survey;
use crate::failure::Result;
use crate::management::Filter;
use crate::{Finding, names};

/// A rule, as it will stand once the steps are carried out.
struct Route<'a> {
    /// The name of its subscription.
    subscription: String,
    /// The endpoint, or else the subscription.
    consumer: &'a str,
    filter: &'a Filter,
}

impl Survey<'_> {
    /// What the catalog's own endpoints have and no longer need.
    pub(super) async fn stale(&mut self, job: &Job<'_>) -> Result<()> {
        let mut commands = BTreeSet::from_iter(self.routes.commands().map(|it| it.name.clone()));
        let mut removals = Vec::new();
        for name in &job.endpoints {
            for (_, filter) in self.subscription(name).map_or(&[][..], |it| &it.rules) {
                if let Filter::Topic(topic) | Filter::Lineage { command: topic, .. } = filter
                    && self.routes.owner(topic).is_none()
                {
                    commands.insert(topic.clone());
                }
            }
        }
        self.read_claims(commands).await?;

        for &name in job
            .endpoints
            .iter()
            .filter(|name| names::flaw(name).is_none())
        {
            let endpoint = self.routes.own().find(|queue| queue.name == name);
            let wanted = endpoint
                .map(|it| layout::rules(self.routes, it))
                .unwrap_or_default();
            let draining = endpoint.iter().flat_map(|it| &it.draining);
            let draining =
                Vec::from_iter(draining.flat_map(|topic| self.routes.commands_reaching(topic)));
            let unmoved = Vec::from_iter(draining.into_iter().filter(|it| self.owns(name, it)));
            for command in unmoved.iter().filter(|it| self.routes.owner(it).is_none()) {
                self.findings.push(findings::not_moved(command, name));
            }
            removals.extend(self.removals(name, |filter| match filter {
                Filter::Nothing | Filter::Other => false,
                Filter::Everything => true,
                Filter::Topic(topic) if endpoint.is_some_and(|it| it.draining.contains(topic)) => {
                    false
                }
                _ => !wanted.contains(filter) && !unmoved.iter().any(|it| self.takes(filter, it)),
            }));
            for (command, claim) in self.claims.iter().filter(|(_, claim)| claim.is_of(name)) {
                if !endpoint.is_some_and(|it| it.claims.contains(command))
                    && !unmoved.contains(&command)
                {
                    removals.push(Step::Release {
                        command: command.clone(),
                        claim: claim.clone(),
                    });
                }
            }
            if endpoint.is_none()
                && let waiting @ 1.. = live::backlog(self.management, name).await?.unwrap_or(0)
            {
                self.findings.push(findings::no_handler(name, waiting));
            }
        }
        // What is on its way to another endpoint is for a move to take, not for pruning.
        removals.retain(|step| match step {
            Step::Release { command, .. } => !self.elsewhere.contains(command),
            Step::Unsubscribe { filter, .. } => {
                !self.elsewhere.iter().any(|it| self.takes(filter, it))
            }
            _ => true,
        });
        if job.prune {
            self.steps.extend(removals);
        } else {
            self.findings
                .extend(removals.iter().map(|step| findings::stale(&step.change())));
        }
        Ok(())
    }

    /// Reports the commands that would reach two consumers, of which one is the topology's, and
    /// with `of_anybody` also those that are in the topology but consumed elsewhere.
    pub(super) fn second_consumers(&mut self, of_anybody: bool) {
        let routes = self.routes_afterwards();
        let mut commands = BTreeMap::new();
        for route in &routes {
            if let Filter::Lineage { command, bases } = route.filter {
                commands.insert(command, Vec::from_iter(bases.iter().cloned()));
            }
        }
        commands.extend(
            self.routes
                .commands()
                .map(|it| (&it.name, it.bases.clone())),
        );

        let is_ours = |route: &&Route<'_>| {
            let mut endpoints = self.routes.topology.queues.iter();
            endpoints
                .any(|it| names::subscription(&it.name).eq_ignore_ascii_case(&route.subscription))
        };
        let mut found = Vec::new();
        for (command, bases) in commands {
            let mut takers =
                Vec::from_iter(routes.iter().filter(|it| it.filter.takes(command, &bases)));
            let is_concern =
                takers.iter().any(is_ours) || (of_anybody && self.routes.is_command(command));
            // The owner first: the topology's, or else the one that knows the command by name.
            let owner = self.routes.owner(command).map(|it| it.name.as_str());
            takers.sort_by_key(|it| {
                let is_named = matches!(it.filter, Filter::Topic(name) | Filter::Lineage { command: name, .. } if name == command);
                (!owner.is_some_and(|owner| owner.eq_ignore_ascii_case(it.consumer)), !is_named)
            });
            if let [owner, others @ ..] = &takers[..]
                && is_concern
            {
                let others = others
                    .iter()
                    .filter(|it| it.subscription != owner.subscription);
                found.extend(others.map(|other| second_consumer(command, owner.consumer, other)));
            }
        }
        found.extend(self.subscriptions.iter().filter_map(unjudged));
        self.findings.extend(found);
    }

    fn routes_afterwards(&self) -> Vec<Route<'_>> {
        let mut routes = Vec::new();
        for subscription in &self.subscriptions {
            let name = &subscription.entity.name;
            let is_removed = |name: &String| {
                let removes = |step: &Step| matches!(step, Step::Unsubscribe { endpoint, rule, .. } if rule == name && subscription.is_of(endpoint));
                self.steps.iter().any(removes)
            };
            let kept = subscription
                .rules
                .iter()
                .filter(|(rule, _)| !is_removed(rule));
            routes.extend(kept.map(|(_, filter)| Route {
                subscription: name.to_lowercase(),
                consumer: subscription.queue.as_ref().unwrap_or(name),
                filter,
            }));
        }
        for step in &self.steps {
            if let Step::Subscribe { endpoint, filter } = step {
                let subscription = names::subscription(endpoint).to_lowercase();
                routes.push(Route {
                    subscription,
                    consumer: endpoint,
                    filter,
                });
            }
        }
        routes
    }
}

fn second_consumer(command: &str, owner: &str, other: &Route<'_>) -> Finding {
    match other.filter {
        Filter::Topic(base) if base != command => {
            findings::through_base(command, base, owner, other.consumer)
        }
        _ => {
            let message = format!(
                "the command `{command}` belongs to the endpoint `{owner}`, but the subscription `{}` \
                 of `{}` takes it too, so it would be carried out twice. Delete that subscription or \
                 its rule, with `--prune` if it is an endpoint of this catalog",
                other.subscription,
                names::BUS
            );
            Finding::conflict("foreign-consumer", message)
        }
    }
}

fn unjudged(subscription: &Subscription) -> Option<Finding> {
    let (rule, _) = subscription
        .rules
        .iter()
        .find(|(_, filter)| *filter == Filter::Other)?;
    let message = format!(
        "the rule `{rule}` of the subscription `{}` is not Nimbus's, so check that it takes no command",
        subscription.entity.name
    );
    Some(Finding::unchecked("foreign-rule", message))
}
