//! The closure of `implements`.

use std::collections::HashSet;
use std::hash::Hash;

/// `contract`, then each base at any depth, once, the nearest first. That is the order of
/// `messageType`, and that in which a session key is looked for. Safe on a cycle.
pub fn with_bases<T: Copy, Id: Eq + Hash, Bases: IntoIterator<Item = T>>(
    contract: T,
    identity: impl Fn(T) -> Id,
    direct_bases: impl Fn(T) -> Bases,
) -> Vec<T> {
    let mut found = vec![contract];
    let mut seen = HashSet::from([identity(contract)]);
    let mut next = 0;
    while let Some(&current) = found.get(next) {
        let bases = direct_bases(current).into_iter();
        found.extend(bases.filter(|&base| seen.insert(identity(base))));
        next += 1;
    }
    found
}
