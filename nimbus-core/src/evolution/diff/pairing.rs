//! Decides which old contract each new one is a version of.

use std::collections::{HashMap, HashSet};
use std::ptr;

use crate::evolution::contract::Contract;
use crate::evolution::view::View;

#[derive(Default)]
pub(crate) struct Pairing<'a> {
    /// Old and new. Their URNs may differ.
    pub(crate) kept: Vec<(&'a Contract, &'a Contract)>,
    /// A contract that was removed earlier, and a new one with its URN.
    pub(crate) revived: Vec<(&'a Contract, &'a Contract)>,
    pub(crate) added: Vec<&'a Contract>,
    pub(crate) removed: Vec<&'a Contract>,
    /// Old contracts that the new catalog could not have shown.
    pub(crate) unseen: Vec<&'a Contract>,
}

pub(crate) fn pair<'a>(
    old: &'a [Contract],
    retired: &'a [Contract],
    new: &'a [Contract],
    view: View<'_>,
) -> Pairing<'a> {
    let mut pairing = Pairing::default();
    let mut by_urn: HashMap<&str, Vec<&Contract>> = HashMap::new();
    for contract in old {
        by_urn.entry(&contract.urn).or_default().push(contract);
    }
    for after in new {
        // Several repositories can each have their own type for one URN.
        let copies = by_urn.get(after.urn.as_str()).into_iter().flatten();
        match copies.min_by_key(|before| (!before.same_as(after), before.package != after.package))
        {
            Some(before) => pairing.kept.push((before, after)),
            None => pairing.added.push(after),
        }
    }

    let paired: HashSet<_> = pairing
        .kept
        .iter()
        .map(|(before, _)| ptr::from_ref(*before))
        .collect();
    let present: HashSet<_> = new.iter().map(|contract| &contract.urn).collect();
    for before in old
        .iter()
        .filter(|before| !paired.contains(&ptr::from_ref(*before)))
    {
        let is_covered = view.covers(&before.package);
        if present.contains(&before.urn) {
            pairing.unseen.extend((!is_covered).then_some(before));
        } else if let Some(index) = pairing
            .added
            .iter()
            .position(|after| is_renamed(before, after))
        {
            pairing.kept.push((before, pairing.added.remove(index)));
        } else if is_covered {
            pairing.removed.push(before);
        } else {
            pairing.unseen.push(before);
        }
    }

    // A type that was renamed shares only its place and its body with what it was.
    pairing.removed.retain(|&before| {
        let same_body = |after: &&Contract| {
            (&before.package, before.kind) == (&after.package, after.kind)
                && before.body.same_as(&after.body)
        };
        let index = pairing.added.iter().position(same_body);
        pairing
            .kept
            .extend(index.map(|index| (before, pairing.added.remove(index))));
        index.is_none()
    });
    for after in new {
        // Peers compare URNs without regard to case.
        let before = retired
            .iter()
            .find(|before| before.urn.eq_ignore_ascii_case(&after.urn));
        pairing.revived.extend(before.map(|before| (before, after)));
    }
    pairing
}

fn is_renamed(before: &Contract, after: &Contract) -> bool {
    before.urn.eq_ignore_ascii_case(&after.urn)
        || before.topic == after.topic
        || (!before.rust_type.is_empty() && before.rust_type == after.rust_type)
        || (before.name == after.name
            && (before.package == after.package || before.body.same_as(&after.body)))
}
