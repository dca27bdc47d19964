use super::{Index, Rule, Severity, Violation, quoted};
use crate::catalog::index::{Contract, ContractId};

pub(super) static RULE: Rule = Rule {
    id: "base-cycle",
    severity: Severity::Error,
    summary: "A contract implements itself, directly or through others.",
    explanation: "\
Every contract in the cycle would reach the consumers of all the others, and C# and Java cannot
declare such interfaces.

Take one contract of the cycle out of an `implements(...)`.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for cycle in cycles(&index.contracts) {
        let entries = || cycle.iter().map(|&id| index.contracts[id].entry);
        let first = index.contracts[cycle[0]].entry;
        if first.is_fault() {
            continue;
        }
        let names = quoted(entries().map(|each| each.name.as_str()));
        let message = match cycle.len() {
            1 => format!("{names} implements itself"),
            _ => format!("{names} implement each other"),
        };
        found.push(
            RULE.violation(&first.urn, message)
                .sites(entries().map(|each| each.site()))
                .why("a cycle has no base: each would reach the consumers of all the others")
                .fix("take one of them out of an `implements(...)`"),
        );
    }
}

/// The strongly connected components that hold a cycle, each sorted, by Kosaraju's algorithm.
/// It does not recurse, because a chain of bases can be as long as the catalog.
fn cycles(contracts: &[Contract<'_>]) -> Vec<Vec<ContractId>> {
    let mut visited = vec![false; contracts.len()];
    let mut finished = Vec::with_capacity(contracts.len());
    let mut path = Vec::new();
    for start in 0..contracts.len() {
        if !std::mem::replace(&mut visited[start], true) {
            path.push((start, contracts[start].bases.iter()));
        }
        while let Some((id, bases)) = path.last_mut() {
            if let Some(&base) = bases.find(|&&base| !visited[base]) {
                visited[base] = true;
                path.push((base, contracts[base].bases.iter()));
            } else {
                finished.push(*id);
                path.pop();
            }
        }
    }

    let mut placed = vec![false; contracts.len()];
    let mut cycles = Vec::new();
    for start in finished.into_iter().rev() {
        if std::mem::replace(&mut placed[start], true) {
            continue;
        }
        let mut component = vec![start];
        let mut next = 0;
        while let Some(&id) = component.get(next) {
            let children = contracts[id].children.iter();
            component.extend(children.filter(|&&each| !std::mem::replace(&mut placed[each], true)));
            next += 1;
        }
        if component.len() > 1 || contracts[start].bases.contains(&start) {
            component.sort_unstable();
            cycles.push(component);
        }
    }
    cycles
}
