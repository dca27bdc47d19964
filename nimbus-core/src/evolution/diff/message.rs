//! Compares two versions of one message: all but the bodies' fields.

use super::{ChangeKind, Consequence, Direction, Effect, Finding, Part, Version};
use crate::evolution::contract::Contract;
use crate::evolution::parties::Endpoints;
use crate::schema::fold;

/// Each pair is the old version, then the new.
pub(super) struct Comparison<'a> {
    pub(super) systems: (&'a Version<'a>, &'a Version<'a>),
    pub(super) contracts: (&'a Contract, &'a Contract),
    pub(super) findings: Vec<Finding>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(
        systems: (&'a Version<'a>, &'a Version<'a>),
        contracts: (&'a Contract, &'a Contract),
    ) -> Self {
        Self {
            systems,
            contracts,
            findings: Vec::new(),
        }
    }

    pub(super) fn added(mut self) -> Vec<Finding> {
        self.report(
            ChangeKind::MessageAdded,
            Part::Message,
            "",
            "was added".to_owned(),
            None,
        );
        self.findings
    }

    pub(super) fn removed(mut self) -> Vec<Finding> {
        let mut effect = self.effect(Direction::NewReadsOld, Part::Message, Consequence::Misses);
        effect.readers = self.systems.0.parties.consumers(&self.contracts.0.urn);
        self.report(
            ChangeKind::MessageRemoved,
            Part::Message,
            "",
            "was removed".to_owned(),
            Some(effect),
        );
        self.findings
    }

    /// Messages of the removed type may still be in a queue or a store.
    pub(super) fn revived(self) -> Vec<Finding> {
        let mut findings = self.changed();
        findings.retain(|finding| finding.breaking);
        for finding in &mut findings {
            finding
                .summary
                .push_str(", compared with the removed message that had this URN");
        }
        findings
    }

    pub(super) fn changed(mut self) -> Vec<Finding> {
        self.identity();
        self.bases();
        self.reply();
        self.session_key();
        self.bodies();
        self.findings
    }

    fn identity(&mut self) {
        let (old, new) = self.contracts;
        if old.urn != new.urn {
            let summary = format!("changed its URN from {} to {}", old.urn, new.urn);
            self.both_ways(
                ChangeKind::UrnChanged,
                Part::Message,
                &summary,
                Consequence::Misses,
            );
        } else if old.topic != new.topic {
            let summary = format!("changed its topic from {} to {}", old.topic, new.topic);
            self.both_ways(
                ChangeKind::TopicChanged,
                Part::Message,
                &summary,
                Consequence::Misses,
            );
        }
        if old.kind != new.kind {
            let summary = format!("changed its kind from {} to {}", old.kind, new.kind);
            self.both_ways(
                ChangeKind::KindChanged,
                Part::Message,
                &summary,
                Consequence::DisagreesOnKind,
            );
        }
    }

    fn bases(&mut self) {
        let (old, new) = self.contracts;
        let to_consumers_of = |comparison: &Self, base: &str, outcome| Effect {
            readers: (comparison.systems.0.parties.consumers(base).into_iter())
                .chain(comparison.systems.1.parties.consumers(base))
                .collect(),
            ..comparison.effect(Direction::OldReadsNew, Part::Message, outcome)
        };
        for base in old.bases.iter().filter(|base| !new.bases.contains(base)) {
            let effect = to_consumers_of(self, base, Consequence::Misses);
            self.report(
                ChangeKind::BaseRemoved,
                Part::Message,
                "",
                format!("no longer implements {base}"),
                Some(effect),
            );
        }
        for base in new.bases.iter().filter(|base| !old.bases.contains(base)) {
            let effect = to_consumers_of(self, base, Consequence::StartsReceiving);
            self.report(
                ChangeKind::BaseAdded,
                Part::Message,
                "",
                format!("now implements {base}"),
                Some(effect),
            );
        }
    }

    fn reply(&mut self) {
        let (old, new) = self.contracts;
        let only_in = |one: &Contract, other: &Contract| {
            let lacked = (one.replies()).filter(|own| other.replies().all(|it| it.urn != own.urn));
            Vec::from_iter(lacked.map(|reply| &*reply.urn)).join(" | ")
        };
        let (lost, gained) = (only_in(old, new), only_in(new, old));
        // A sender must know every type that it can be answered with, and must get an answer.
        let (summary, directions): (_, &[_]) = match (&*lost, &*gained) {
            ("", "") => return,
            _ if old.reply.is_none() => (format!("was added: {gained}"), &[Direction::NewReadsOld]),
            _ if new.reply.is_none() => (format!("was removed: {lost}"), &[Direction::OldReadsNew]),
            ("", _) => (
                format!("may now also be {gained}"),
                &[Direction::OldReadsNew],
            ),
            (_, "") => (
                format!("can no longer be {lost}"),
                &[Direction::NewReadsOld],
            ),
            _ => (format!("changed from {lost} to {gained}"), &Direction::BOTH),
        };
        for &direction in directions {
            let effect = self.effect(direction, Part::Reply, Consequence::Misses);
            self.report(
                ChangeKind::ReplyChanged,
                Part::Reply,
                "",
                summary.clone(),
                Some(effect),
            );
        }
    }

    fn session_key(&mut self) {
        let (old, new) = self.contracts;
        // A field that is read under both names by both versions is still one key.
        let is_alias = |contract: &Contract, own: &str, other: &str| {
            let keys = contract.body.fields();
            keys.get(&fold(own))
                .is_some_and(|key| key.field.is_read_from(other))
        };
        let summary = match (&old.session_key, &new.session_key) {
            (None, None) => return,
            (Some(from), Some(to)) if fold(from) == fold(to) => return,
            (Some(from), Some(to)) if is_alias(old, from, to) && is_alias(new, to, from) => return,
            (Some(from), Some(to)) => format!("changed its session key from `{from}` to `{to}`"),
            (None, Some(to)) => format!("gained the session key `{to}`"),
            (Some(from), None) => format!("lost the session key `{from}`"),
        };
        self.both_ways(
            ChangeKind::SessionKeyChanged,
            Part::Message,
            &summary,
            Consequence::LosesOrder,
        );
    }

    fn both_ways(&mut self, change: ChangeKind, part: Part, summary: &str, outcome: Consequence) {
        for direction in Direction::BOTH {
            let mut effect = self.effect(direction, part, outcome);
            if outcome == Consequence::LosesOrder {
                let (system, contract) = (
                    direction.orient(self.systems).1,
                    direction.orient(self.contracts).1,
                );
                effect.readers.extend(
                    contract
                        .bases
                        .iter()
                        .flat_map(|base| system.parties.consumers(base)),
                );
            }
            self.report(change, part, "", summary.to_owned(), Some(effect));
        }
    }

    /// An effect on all that read `part` in one direction.
    pub(super) fn effect(&self, direction: Direction, part: Part, outcome: Consequence) -> Effect {
        let (writing, reading) = direction.orient(self.systems);
        let senders =
            |system: &Version<'_>| self.under_either_urn(|urn| system.parties.senders(urn));
        let consumers =
            |system: &Version<'_>| self.under_either_urn(|urn| system.parties.consumers(urn));
        let (writers, readers) = match part {
            Part::Message => (senders(writing), consumers(reading)),
            Part::Reply => (consumers(writing), senders(reading)),
        };
        Effect {
            direction,
            outcome,
            readers,
            writers,
        }
    }

    /// A lock holds no endpoints, so today's stand in for the old ones, under today's URN.
    fn under_either_urn(&self, find: impl Fn(&str) -> Endpoints) -> Endpoints {
        &find(&self.contracts.0.urn) | &find(&self.contracts.1.urn)
    }

    /// Adds a finding, or an effect to the same finding from the other direction or another reader.
    pub(super) fn report(
        &mut self,
        change: ChangeKind,
        part: Part,
        path: &str,
        summary: String,
        effect: Option<Effect>,
    ) {
        let same = |known: &Finding| {
            (known.change, known.part, &*known.path, &known.summary)
                == (change, part, path, &summary)
        };
        let index = self.findings.iter().position(same).unwrap_or_else(|| {
            let contract = self.contracts.1;
            self.findings.push(Finding {
                change,
                breaking: false,
                message: contract.name.clone(),
                urn: contract.urn.clone(),
                part,
                path: path.to_owned(),
                summary,
                effects: Vec::new(),
                deploy_first: None,
                renamed: None,
            });
            self.findings.len() - 1
        });
        let (finding, Some(effect)) = (&mut self.findings[index], effect) else {
            return;
        };
        finding.breaking = true;
        match finding
            .effects
            .iter_mut()
            .find(|known| known.direction == effect.direction)
        {
            Some(known) => {
                known.outcome = known.outcome.max(effect.outcome);
                known.readers.extend(effect.readers);
            }
            None => finding.effects.push(effect),
        }
        finding.effects.sort_by_key(|effect| effect.direction);
    }
}
