//! What the real bindings say: who else gets a command, and what the catalog no longer has.

use std::collections::{BTreeMap, BTreeSet};

use nimbus_core::__tooling::provision::findings::not_moved;
use nimbus_core::topology::Queue;

use super::Finding;
use super::layout::Layout;
use super::management::Live;
use super::step::Step;
use crate::admin::Binding;
use crate::names;

/// What `endpoints`, the catalog's own, have on the broker and no longer need.
pub(super) fn stale(
    layout: Layout<'_>,
    live: &Live,
    endpoints: &BTreeSet<&str>,
) -> (Vec<Step>, Vec<Finding>) {
    let wanted: BTreeSet<Binding> = layout.bindings().collect();
    let queue = |name: &str| layout.own().find(|queue| queue.name == name);
    let (mut removals, mut findings) = (Vec::new(), Vec::new());
    let mut kept_claims = BTreeSet::new();
    for queue in layout.own() {
        kept_claims.extend(
            queue
                .claims
                .iter()
                .map(|command| (names::claim(command), &queue.name)),
        );
        for command in queue
            .draining
            .iter()
            .flat_map(|topic| awaiting_move(layout, live, queue, topic))
        {
            kept_claims.insert((names::claim(command), &queue.name));
            if layout.owner(command).is_none() {
                findings.push(not_moved(command, &queue.name));
            }
        }
    }

    for binding in live.bindings.difference(&wanted) {
        let Binding {
            source,
            destination,
            ..
        } = binding;
        if endpoints.contains(destination.as_str())
            && source != destination
            && !names::is_ours(source)
        {
            let is_needed = queue(destination).is_some_and(|queue| {
                queue.draining.contains(source)
                    && awaiting_move(layout, live, queue, source).next().is_some()
            });
            removals.extend((!is_needed).then(|| Step::Unbind(binding.clone())));
        } else if !binding.to_queue
            && [source, destination]
                .iter()
                .all(|name| layout.topic(name).is_some() && !name.starts_with(names::ANY_FAULT))
        {
            let message = format!(
                "`{source}` is bound to `{destination}`, which it does not implement in this catalog. \
                 Another service may rely on that, so remove the binding by hand"
            );
            findings.push(Finding::warning("stale-base", message));
        }
    }

    for (name, value) in &live.markers {
        let is_stale = if name.starts_with(names::CLAIM_PREFIX) {
            endpoints.contains(value.as_str()) && !kept_claims.contains(&(name.clone(), value))
        } else if name.starts_with(names::NEXT_PREFIX) {
            // The move was prepared, and then the catalog gave the command to another endpoint.
            let others = layout.own().filter(|queue| queue.name != *value);
            others
                .flat_map(|queue| &queue.claims)
                .any(|command| names::next(command) == *name)
                && endpoints.contains(value.as_str())
        } else {
            let marks = |binding: &Binding| {
                binding.source == *value && names::base(&binding.destination) == *name
            };
            name.starts_with(names::BASE_PREFIX)
                && layout.is_command(value)
                && !live.bindings.iter().chain(&wanted).any(marks)
        };
        removals.extend(is_stale.then(|| Step::Unmark(name.clone(), value.clone())));
    }
    (removals, findings)
}

/// The commands that still reach an endpoint through a topic that it is draining.
fn awaiting_move<'a>(
    layout: Layout<'a>,
    live: &Live,
    queue: &Queue,
    topic: &str,
) -> impl Iterator<Item = &'a String> {
    layout
        .commands_reaching(topic)
        .filter(|command| live.owner(command) == Some(&queue.name))
}

/// The queues that the catalog's messages reach.
pub(super) fn subscribers<'a>(layout: Layout<'a>, live: &'a Live) -> BTreeSet<&'a str> {
    let routes = routes(live.bindings.iter().chain(&live.with_arguments));
    let topics = layout.topics().into_iter();
    topics.flat_map(|topic| reached(&routes, topic)).collect()
}

fn routes<'a>(bindings: impl Iterator<Item = &'a Binding>) -> BTreeMap<&'a str, Vec<&'a Binding>> {
    let mut routes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for binding in bindings {
        routes
            .entry(binding.source.as_str())
            .or_default()
            .push(binding);
    }
    routes
}

/// The commands that would reach a second queue once `steps` are carried out.
pub(super) fn second_consumers(
    layout: Layout<'_>,
    live: &Live,
    steps: &[Step],
) -> Vec<(String, Finding)> {
    let removed: BTreeSet<&Binding> = steps
        .iter()
        .filter_map(|step| {
            if let Step::Unbind(binding) = step {
                Some(binding)
            } else {
                None
            }
        })
        .collect();
    let wanted: Vec<Binding> = layout.bindings().collect();
    let remaining = live
        .bindings
        .iter()
        .filter(|binding| !removed.contains(binding));
    let routes = routes(remaining.chain(&live.with_arguments).chain(&wanted));

    let mut findings = Vec::new();
    for command in layout.commands().map(|topic| &topic.name) {
        let queues = reached(&routes, command);
        let claimant = live.owner(command);
        let is_released = steps
            .iter()
            .any(|step| matches!(step, Step::Unmark(name, _) if *name == names::claim(command)));
        let owner = layout.owner(command).map(|queue| &queue.name).or(claimant);
        // A claim that differs from the catalog is a conflict of its own.
        let known = [owner, claimant.filter(|_| !is_released)];
        let others: Vec<&str> = queues
            .iter()
            .copied()
            .filter(|queue| known.iter().flatten().all(|name| name != queue))
            .collect();
        let list = others.join("`, `");
        let message = match (owner, others.len()) {
            (_, 0) | (None, 1) => continue,
            (None, _) => format!(
                "the command `{command}` goes to several queues, `{list}`, so it is carried out more \
                 than once. Unbind all but one"
            ),
            (Some(owner), _) => format!(
                "the command `{command}` belongs to the endpoint `{owner}`, but is also bound to the \
                 queue `{list}`, so it would be carried out twice. Stop that consumer, and run \
                 `nb topology move {command} --from {} --to {owner}`. If it is the external endpoint \
                 itself, give that the name of its queue",
                others[0]
            ),
        };
        findings.push((
            command.clone(),
            Finding::conflict("foreign-consumer", message),
        ));
    }
    findings
}

fn reached<'a>(routes: &BTreeMap<&str, Vec<&'a Binding>>, exchange: &'a str) -> BTreeSet<&'a str> {
    let (mut queues, mut seen, mut next) =
        (BTreeSet::new(), BTreeSet::from([exchange]), vec![exchange]);
    while let Some(exchange) = next.pop() {
        for binding in routes.get(exchange).into_iter().flatten() {
            if binding.to_queue {
                queues.insert(binding.destination.as_str());
            } else if seen.insert(&binding.destination) {
                next.push(&binding.destination);
            }
        }
    }
    queues
}
