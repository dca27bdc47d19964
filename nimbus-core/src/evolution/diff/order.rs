//! Finds an order of deployment in which no old version meets a new one that it cannot work with.

use std::collections::{BTreeMap, BTreeSet};

use super::{ChangeKind, Direction, Finding, First, Part};
use crate::evolution::parties::Endpoints;

/// Sets each finding's first side, and gives an order for the whole release if there is one.
/// The findings are sorted, with the breaking ones first.
pub(super) fn plan(findings: &mut [Finding]) -> Option<Vec<Endpoints>> {
    let breaking = findings
        .iter()
        .take_while(|finding| finding.breaking)
        .count();
    let findings = &mut findings[..breaking];
    for message in findings.chunk_by_mut(|a, b| a.urn == b.urn) {
        let sides: BTreeSet<_> = message.iter().map(Finding::first_alone).collect();
        let first = sides
            .first()
            .copied()
            .flatten()
            .filter(|_| sides.len() == 1);
        for finding in message {
            finding.deploy_first = first;
        }
    }

    let mut waits_for: BTreeMap<&String, BTreeSet<&String>> = BTreeMap::new();
    for finding in &*findings {
        let (earlier, later) = finding.sides(finding.deploy_first?)?;
        for endpoint in earlier {
            waits_for.entry(endpoint).or_default();
        }
        for endpoint in later {
            waits_for.entry(endpoint).or_default().extend(earlier);
        }
    }
    let mut groups = Vec::new();
    while !waits_for.is_empty() {
        let is_ready =
            |earlier: &BTreeSet<&String>| earlier.iter().all(|each| !waits_for.contains_key(each));
        let ready = waits_for.iter().filter(|(_, earlier)| is_ready(earlier));
        let ready: Endpoints = ready.map(|(endpoint, _)| (*endpoint).clone()).collect();
        if ready.is_empty() {
            return None;
        }
        waits_for.retain(|endpoint, _| !ready.contains(*endpoint));
        groups.push(ready);
    }
    Some(groups)
}

impl Finding {
    /// The side to deploy first, were this the message's only change.
    pub(super) fn first_alone(&self) -> Option<First> {
        let [effect] = &self.effects[..] else {
            return None;
        };
        // An endpoint on both sides meets its own other version while it is being replaced.
        let meets_itself = !effect.readers.is_disjoint(&effect.writers);
        let routes_differently =
            matches!(self.change, ChangeKind::BaseAdded | ChangeKind::BaseRemoved);
        let never_works = matches!(
            self.change,
            ChangeKind::NotUnderstood | ChangeKind::MadeUnreadable
        );
        if meets_itself || routes_differently || never_works {
            return None;
        }
        Some(match (effect.direction, self.part) {
            (Direction::OldReadsNew, Part::Message) | (Direction::NewReadsOld, Part::Reply) => {
                First::Consumers
            }
            (Direction::NewReadsOld, Part::Message) | (Direction::OldReadsNew, Part::Reply) => {
                First::Senders
            }
        })
    }

    /// The endpoints on the side that goes first, then those on the other.
    pub(super) fn sides(&self, first: First) -> Option<(&Endpoints, &Endpoints)> {
        let effect = self.effects.first()?;
        Some(match (first, self.part) {
            (First::Consumers, Part::Message) | (First::Senders, Part::Reply) => {
                (&effect.readers, &effect.writers)
            }
            _ => (&effect.writers, &effect.readers),
        })
    }
}
