use std::collections::{BTreeMap, BTreeSet};

use super::{Index, Rule, Severity, Violation};
use crate::catalog::{
    EndpointEntry, Site,
    index::{ContractId, Endpoint},
};

pub(super) static RULE: Rule = Rule {
    id: "external-mismatch",
    severity: Severity::Error,
    summary: "An external declaration disagrees with the real endpoint.",
    explanation:
        "\
Where only the declaration is in sight, the gates trust it. One that is wrong lets a command with no
consumer, or with two, pass there.

Make `consumes(...)` in `#[endpoint(external, ...)]` list what the endpoint's handlers consume,
leaving out `draining` ones. `produces(...)` is optional, and is compared where both sides give it.",
    check: Some(check),
};

/// For each contract, the first place that names it.
type Uses = BTreeMap<ContractId, Site>;

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for (name, endpoint) in &index.endpoints {
        if endpoint.external.is_empty() || !endpoint.is_present() {
            continue;
        }
        let (consumed, produced) = real_uses(index, endpoint);
        for declaration in &endpoint.external {
            let compare =
                |verb, declared, real| differences(index, declaration, verb, declared, real);
            let mut sites = compare("consumes", &declaration.consumes, &consumed);
            if !declaration.produces.is_empty() && !produced.is_empty() {
                sites.extend(compare("produces", &declaration.produces, &produced));
            }
            if sites.is_empty() {
                continue;
            }
            let message =
                format!("the external declaration of `{name}` disagrees with the real endpoint");
            found.push(
                RULE.violation(name, message)
                    .sites([declaration.site()])
                    .sites(endpoint.real.iter().map(|each| each.site()))
                    .sites(sites)
                    .why("the gates trust the declaration wherever the real endpoint is out of sight")
                    .fix("make the lists in `#[endpoint(external, ...)]` match the handlers, or the handlers match them"),
            );
        }
    }
}

fn real_uses(index: &Index<'_>, endpoint: &Endpoint<'_>) -> (Uses, Uses) {
    let note = |uses: &mut Uses, urns: &[String], site: Site| {
        for id in urns.iter().filter_map(|urn| index.find(urn)) {
            let first = uses.entry(id).or_insert_with(|| site.clone());
            if site < *first {
                *first = site.clone();
            }
        }
    };
    let (mut consumed, mut produced) = (Uses::new(), Uses::new());
    for handler in &endpoint.handlers {
        if !handler.draining {
            note(&mut consumed, &handler.consumes, handler.site());
        }
        note(&mut produced, &handler.produces, handler.site());
    }
    for entry in &endpoint.real {
        note(&mut produced, &entry.produces, entry.site());
    }
    (consumed, produced)
}

fn differences(
    index: &Index<'_>,
    declaration: &EndpointEntry,
    verb: &str,
    declared: &[String],
    real: &Uses,
) -> Vec<Site> {
    let name = |id: &ContractId| &index.contracts[*id].entry.name;
    let declared: BTreeSet<_> = declared.iter().filter_map(|urn| index.find(urn)).collect();
    let surplus = declared
        .iter()
        .filter(|id| !real.contains_key(id))
        .map(|id| {
            let label = format!(
                "it is declared that it {verb} `{}`, but no handler does",
                name(id)
            );
            Site::new(label, &declaration.location)
        });
    let missing = real
        .iter()
        .filter(|(id, _)| !declared.contains(id))
        .map(|(id, site)| {
            let more = format!(" {verb} `{}`, which the declaration leaves out", name(id));
            site.clone().and(more)
        });
    surplus.chain(missing).collect()
}
