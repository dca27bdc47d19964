//! Compares two versions of a body, by having each version read the other.

use super::message::Comparison;
use super::wording::{describe, renamed};
use super::{ChangeKind, Consequence, Direction, Effect, Part};
use crate::evolution::contract::Body;
use crate::schema::path::Path;
use crate::schema::reading::{Cause, Gap, Harm, gaps};
use crate::schema::{Mode, Shape};

impl Comparison<'_> {
    pub(super) fn bodies(&mut self) {
        let (old, new) = self.contracts;
        self.body(Part::Message, &Path::default(), (&old.body, &new.body));
        for (root, reply) in new.placed_replies() {
            if let Some(earlier) = old.version_of(reply, new.replies().count() == 1) {
                self.body(Part::Reply, &root, (&earlier.body, &reply.body));
            }
        }
        for base in old.bases.iter().filter(|base| new.bases.contains(base)) {
            self.through_base(base);
        }
        self.tidy();
    }

    fn body(&mut self, part: Part, root: &Path, (old, new): (&Body, &Body)) {
        self.made_unreadable(part, root, (old, new));
        if old.same_as(new) {
            return;
        }
        for direction in Direction::BOTH {
            let (writer, reader) = direction.orient((&old.shape, &new.shape));
            for gap in fresh_gaps(direction, (writer, reader), (writer, reader)) {
                let (change, summary) = describe(&gap.cause, direction);
                let effect = self.on_readers(direction, part, harm(&gap.cause, direction), None);
                let known = self.findings.len();
                self.report(change, part, &root.join(&gap.path), summary, effect);
                if let Some(finding) = self.findings.get_mut(known) {
                    finding.renamed = renamed(&gap.cause, direction);
                }
            }
        }
        self.reused_names(part, root, old, new);
    }

    fn made_unreadable(&mut self, part: Part, root: &Path, (old, new): (&Body, &Body)) {
        for path in new.newly_unreadable(old) {
            let mut effect = self.effect(Direction::NewReadsOld, part, Consequence::Fails);
            let has_readers = !effect.readers.is_empty();
            let parties = self.systems.1.parties;
            effect.readers.retain(|reader| !parties.is_external(reader));
            // An older lock does not tell whether a type that only Rust writes was always so.
            let may_be_unchanged = self.contracts.0.rust_type.is_empty() && old.same_as(new);
            if !effect.readers.is_empty() || !(has_readers || may_be_unchanged) {
                let summary = "can no longer be read".to_owned();
                let (change, path) = (ChangeKind::MadeUnreadable, root.join(path));
                self.report(change, part, &path, summary, Some(effect));
            }
        }
    }

    fn reused_names(&mut self, part: Part, root: &Path, old: &Body, new: &Body) {
        let present = new.fields();
        for removed in &old.removed_fields {
            let Some(key) = present.get(&removed.path.folded()) else {
                continue;
            };
            let (then, now) = (&removed.shape, &new.value_of(key.field));
            let summary = match (then.root.to_string(), now.root.to_string()) {
                (then, now) if then == now => {
                    format!("reuses the name of a removed field, whose {then} was different")
                }
                (then, now) => {
                    format!("reuses the name of a removed field: it was {then}, and is now {now}")
                }
            };
            for direction in Direction::BOTH {
                let (writer, reader) = direction.orient((then, now));
                let harms = gaps(writer, reader, Mode::Read)
                    .into_iter()
                    .map(|gap| harm(&gap.cause, direction));
                if let Some(effect) = harms
                    .max()
                    .and_then(|harm| self.on_readers(direction, part, harm, None))
                {
                    self.report(
                        ChangeKind::FieldNameReused,
                        part,
                        &root.join(&key.path),
                        summary.clone(),
                        Some(effect),
                    );
                }
            }
        }
    }

    /// A base's consumers read this message with the base's type, which has versions of its own.
    fn through_base(&mut self, base: &str) {
        let (old, new) = self.contracts;
        let (Some(old_base), Some(new_base)) = (
            self.systems.0.contracts.get(base),
            self.systems.1.contracts.get(base),
        ) else {
            return;
        };
        if old.body.same_as(&new.body) || old_base.body.same_as(&new_base.body) {
            return;
        }
        for direction in Direction::BOTH {
            let children = direction.orient((&old.body.shape, &new.body.shape));
            let bases = direction.orient((&old_base.body.shape, &new_base.body.shape));
            for gap in fresh_gaps(direction, children, bases) {
                let path = gap.path.to_string();
                let (change, mut summary) = match gap.cause {
                    // That a base lacks some of its child's fields is no sign of a rename.
                    Cause::Renamed { needed: true, .. } => describe(&Cause::Missing, direction),
                    ref cause if cause.mismatch().is_none() => continue,
                    ref cause => describe(cause, direction),
                };
                let effect =
                    self.on_readers(direction, Part::Message, gap.cause.harm(), Some(base));
                if !self
                    .findings
                    .iter()
                    .any(|own| own.path == path && own.summary == summary)
                {
                    summary = format!("{summary}, as its base `{}` reads it", new_base.name);
                }
                self.report(change, Part::Message, &path, summary, effect);
            }
        }
    }

    /// The effect of a harm on those that read `part`, or on the consumers of `base`.
    fn on_readers(
        &self,
        direction: Direction,
        part: Part,
        harm: Harm,
        base: Option<&str>,
    ) -> Option<Effect> {
        let outcome = match harm {
            Harm::None => return None,
            Harm::IfStrict | Harm::Unknown => Consequence::Unknown,
            Harm::Silent => Consequence::Misreads,
            Harm::FailsOrSilent => Consequence::FailsOrMisreads,
            Harm::Fails => Consequence::Fails,
        };
        let mut effect = self.effect(direction, part, outcome);
        let (parties, contract) = (
            direction.orient(self.systems).1.parties,
            direction.orient(self.contracts).1,
        );
        match (base, part) {
            (Some(base), _) => effect.readers = parties.consumers(base),
            (None, Part::Message) => effect
                .readers
                .extend(parties.consumers(&contract.fault_urn())),
            (None, Part::Reply) => {}
        }
        if harm == Harm::IfStrict {
            effect.readers.retain(|reader| parties.is_external(reader));
            return (!effect.readers.is_empty()).then_some(effect);
        }
        Some(effect)
    }

    /// Settles what can only be said once both directions are known.
    fn tidy(&mut self) {
        let broken: Vec<_> = (self.findings.iter().filter(|finding| finding.breaking))
            .map(|finding| (finding.part, finding.path.clone()))
            .collect();
        // A required field that one direction misses looks optional to the other.
        self.findings.retain(|finding| {
            !matches!(
                finding.change,
                ChangeKind::OptionalFieldAdded | ChangeKind::OptionalFieldRemoved
            ) || !broken.contains(&(finding.part, finding.path.clone()))
        });
        for finding in &mut self.findings {
            if let (ChangeKind::TypeChanged, [only]) = (finding.change, &finding.effects[..]) {
                finding.change = match only.direction {
                    Direction::OldReadsNew => ChangeKind::TypeWidened,
                    Direction::NewReadsOld => ChangeKind::TypeNarrowed,
                };
            }
        }
    }
}

/// An old type's default says that bodies without the field may exist. A new type's does not.
fn harm(cause: &Cause, direction: Direction) -> Harm {
    match (cause, direction) {
        (Cause::DefaultOnlyInWriter, Direction::OldReadsNew) => Harm::None,
        _ => cause.harm(),
    }
}

/// What the second of `readers` meets in the first of `writers`, but for that which each of them
/// already meets within its own version.
fn fresh_gaps(
    direction: Direction,
    writers: (&Shape, &Shape),
    readers: (&Shape, &Shape),
) -> Vec<Gap> {
    let new_side = direction.orient((Mode::Written, Mode::Read)).1;
    let first = gaps(writers.0, readers.0, new_side);
    let second = gaps(writers.1, readers.1, new_side);
    let mut across = gaps(writers.0, readers.1, new_side);
    // What is not understood may hide a difference.
    across.retain(|gap| {
        gap.cause.harm() == Harm::Unknown || !(first.contains(gap) && second.contains(gap))
    });
    across
}
