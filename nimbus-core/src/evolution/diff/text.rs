//! How findings read.

use std::fmt;

use super::{Consequence, Diff, Direction, Effect, Finding, First, Part, Unchecked};
use crate::evolution::parties::Endpoints;
use crate::text::printable;

impl Finding {
    /// How to make the change harmless, in one line.
    pub fn fix(&self) -> String {
        let advice = self.change.advice();
        match &self.renamed {
            Some((old, new)) => advice
                .replace("\"OLD\"", &format!("{old:?}"))
                .replace("\"NEW\"", &format!("{new:?}")),
            None => advice.to_owned(),
        }
    }

    /// What changed, in one line.
    pub fn headline(&self) -> String {
        format!(
            "{} {}",
            place(&self.message, self.part, &self.path),
            self.summary
        )
    }

    /// Who is harmed and how: a line for each direction.
    pub fn harm(&self) -> Vec<String> {
        self.effects
            .iter()
            .map(|effect| effect.sentence(self.part))
            .collect()
    }

    /// The safe order of deployment, or why there is none.
    pub fn order(&self) -> String {
        let Some((first, (earlier, later))) = self
            .deploy_first
            .and_then(|first| Some((first, self.sides(first)?)))
        else {
            return match self.first_alone() {
                Some(_) => "no order is safe together with the other changes to this message",
                None if self
                    .effects
                    .iter()
                    .any(|effect| effect.outcome == Consequence::Unknown) =>
                {
                    "no order is known to be safe"
                }
                None => "no order of deployment is safe",
            }
            .to_owned();
        };
        let (earlier, later) = match first {
            First::Consumers => (named("the consumers", earlier), named("the senders", later)),
            First::Senders => (named("the senders", earlier), named("the consumers", later)),
        };
        match self.breaks(Direction::NewReadsOld) && self.part == Part::Message {
            true => format!(
                "deploy {earlier}, wait until no old message is queued, failed or deferred, then deploy {later}"
            ),
            false => format!("deploy {earlier}, then {later}"),
        }
    }
}

impl Effect {
    fn sentence(&self, part: Part) -> String {
        let (who, what) = match (self.direction, part) {
            (Direction::OldReadsNew, Part::Message) => ("old consumers", "new messages"),
            (Direction::NewReadsOld, Part::Message) => ("new consumers", "queued and old messages"),
            (Direction::OldReadsNew, Part::Reply) => ("old senders", "the new consumer's replies"),
            (Direction::NewReadsOld, Part::Reply) => ("new senders", "the old consumer's replies"),
        };
        let (who, what) = (
            named(who, &self.readers),
            named(what, &self.writers).replacen('(', "(from ", 1),
        );
        match self.outcome {
            Consequence::Unknown => format!("{who} may be unable to read {what}"),
            Consequence::Misreads => format!("{who} silently lose or misread a value in {what}"),
            Consequence::FailsOrMisreads => format!("{who} fail on or alter some values in {what}"),
            Consequence::Fails => format!("{who} cannot read {what}"),
            Consequence::Misses => format!("{who} do not get {what}"),
            Consequence::StartsReceiving => format!("{who} start to get {what}"),
            Consequence::DisagreesOnKind => {
                format!("{who} disagree with {what} on how many consumers there may be")
            }
            Consequence::LosesOrder => format!("{who} may handle {what} out of order"),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.breaking { "breaking" } else { "safe" };
        write!(
            f,
            "{verdict}[{}]: {}",
            self.change.id(),
            printable(&self.headline())
        )?;
        if self.breaking {
            write!(f, "\n  --> {}", printable(&self.urn))?;
            for harm in self.harm() {
                write!(f, "\n  why: {}", printable(&harm))?;
            }
            write!(f, "\n  order: {}", printable(&self.order()))?;
            write!(f, "\n  fix: {}", printable(&self.fix()))?;
        }
        Ok(())
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!(
            "{} has {}",
            place(&self.message, self.part, &self.path),
            self.found
        );
        write!(f, "unchecked: {}", printable(&line))
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{finding}{}", if finding.breaking { "\n" } else { "" })?;
        }
        for place in &self.unchecked {
            writeln!(f, "{place}")?;
        }
        let breaking = self.breaking().count();
        let safe = self.findings.len() - breaking;
        if safe + self.unchecked.len() > 0 {
            writeln!(f)?;
        }
        let changes =
            |count, kind| format!("{count} {kind} change{}", if count == 1 { "" } else { "s" });
        match (breaking, safe) {
            (0, 0) => return f.write_str("no changes"),
            (_, 0) => f.write_str(&changes(breaking, "breaking"))?,
            _ => write!(
                f,
                "{} and {}",
                changes(breaking, "breaking"),
                changes(safe, "safe")
            )?,
        }
        match self.deployment.as_deref() {
            None => f.write_str("; no order of deployment is safe for this release"),
            Some([] | [_]) => Ok(()),
            Some(groups) => {
                let groups: Vec<_> = groups.iter().map(listed).collect();
                write!(f, "; deploy {}", printable(&groups.join(", then ")))
            }
        }
    }
}

fn place(message: &str, part: Part, path: &str) -> String {
    let whole = match part {
        Part::Message => format!("`{message}`"),
        Part::Reply => format!("the reply to `{message}`"),
    };
    if path.is_empty() {
        whole
    } else {
        format!("`{path}` of {whole}")
    }
}

fn named(role: &str, endpoints: &Endpoints) -> String {
    if endpoints.is_empty() {
        role.to_owned()
    } else {
        format!("{role} ({})", listed(endpoints))
    }
}

fn listed(endpoints: &Endpoints) -> String {
    let names: Vec<_> = endpoints.iter().map(String::as_str).collect();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
