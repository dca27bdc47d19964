//! Compares two versions of a system's contracts.

mod body;
mod change;
mod finding;
mod message;
mod order;
mod pairing;
mod text;
mod wording;

use std::collections::HashMap;

pub use change::ChangeKind;
pub use finding::{Consequence, Diff, Direction, Effect, Finding, First, Part, Unchecked};
pub(super) use pairing::{Pairing, pair};

use super::contract::{Contract, contracts};
use super::parties::Parties;
use super::view::View;
use crate::catalog::Catalog;
use crate::schema::places::places;
use crate::schema::{Scalar, Type};
use message::Comparison;

/// Every change from `old` to `new`.
pub fn diff(old: &Catalog, new: &Catalog) -> Diff {
    let (old_contracts, new_contracts) = (contracts(old), contracts(new));
    let pairing = pair(&old_contracts, &[], &new_contracts, View::Whole);
    let (old_parties, new_parties) = (Parties::of(old), Parties::of(new));
    compare(
        &pairing,
        &Version::new(&old_contracts, &old_parties),
        &Version::new(&new_contracts, &new_parties),
    )
}

/// One version of a system.
pub(super) struct Version<'a> {
    contracts: HashMap<&'a str, &'a Contract>,
    parties: &'a Parties,
}

impl<'a> Version<'a> {
    pub(super) fn new(contracts: &'a [Contract], parties: &'a Parties) -> Self {
        let by_urn = contracts
            .iter()
            .rev()
            .map(|contract| (contract.urn.as_str(), contract));
        Self {
            contracts: by_urn.collect(),
            parties,
        }
    }
}

pub(super) fn compare(pairing: &Pairing<'_>, old: &Version<'_>, new: &Version<'_>) -> Diff {
    let between = |before, after| Comparison::new((old, new), (before, after));
    let mut findings = Vec::new();
    for &(before, after) in &pairing.kept {
        findings.extend(between(before, after).changed());
    }
    for &(before, after) in &pairing.revived {
        findings.extend(between(before, after).revived());
    }
    for &contract in &pairing.added {
        findings.extend(between(contract, contract).added());
    }
    for &contract in &pairing.removed {
        findings.extend(between(contract, contract).removed());
    }
    findings.sort_by(|a, b| rank(a).cmp(&rank(b)));
    findings.dedup();
    let deployment = order::plan(&mut findings);

    let mut unchecked: Vec<_> = new
        .contracts
        .values()
        .flat_map(|contract| unchecked(contract))
        .collect();
    unchecked.sort();
    unchecked.dedup();
    Diff {
        findings,
        deployment,
        unchecked,
    }
}

fn rank(finding: &Finding) -> impl Ord {
    (
        !finding.breaking,
        &finding.urn,
        finding.part,
        &finding.path,
        finding.change,
        &finding.summary,
    )
}

fn unchecked(contract: &Contract) -> Vec<Unchecked> {
    let replies = (contract.placed_replies()).map(|(root, reply)| (Part::Reply, root, &reply.body));
    let own = (Part::Message, Default::default(), &contract.body);
    let mut all = Vec::new();
    for (part, root, body) in [own].into_iter().chain(replies) {
        for (path, ty) in places(&body.shape) {
            let found = match ty {
                Type::Unknown(_) => ty.to_string(),
                Type::Scalar(Scalar::Integer | Scalar::Unsigned) => {
                    "an integer of unknown width".to_owned()
                }
                _ => continue,
            };
            let (urn, message) = (contract.urn.clone(), contract.name.clone());
            all.push(Unchecked {
                urn,
                message,
                part,
                path: root.join(&path),
                found,
            });
        }
    }
    all
}
