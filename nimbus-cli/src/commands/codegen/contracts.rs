//! From a catalog's contracts to the model.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, ensure};
use nimbus_core::catalog::Kind as MessageKind;

use super::lower::{Lowering, paragraphs, root_key};
use super::model::{Declaration, Identity, Kind, Model, Record};
use crate::contracts::{Contract, Contracts};

pub(super) fn model(contracts: &Contracts) -> Result<Model> {
    let own: Vec<_> = contracts.own().collect();
    ensure!(!own.is_empty(), "the catalog has no messages");
    let ids: BTreeMap<_, _> = own.iter().map(|contract| contract.urn).zip(0..).collect();
    let implemented: HashSet<_> = own
        .iter()
        .flat_map(|contract| contract.bases())
        .map(String::as_str)
        .collect();

    let mut model = Model::default();
    for contract in &own {
        let urn = contract.urn;
        for base in contract.bases() {
            let leads_back = |base| contracts.identities(base).contains(&urn);
            match contracts.find(base).filter(|_| ids.contains_key(base.as_str())) {
                Some(base) => ensure!(!leads_back(base), "{urn} is a base of itself"),
                None => model.warnings.push(format!(
                    "{urn} implements {base}, which the catalog does not have, so there is no interface for it"
                )),
            }
        }
        if !contract.other_shapes.is_empty() {
            model.warnings.push(format!(
                "the catalogs have several shapes for {urn}; the one with the most fields is used"
            ));
        }
        let (namespace, name) = contract.full_name();
        model.declarations.push(Declaration {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            doc: doc(contract),
            identity: Some(Identity {
                urns: contracts
                    .identities(contract)
                    .into_iter()
                    .map(str::to_owned)
                    .collect(),
                topic: contract.topic().map(str::to_owned),
            }),
            bases: contract
                .bases()
                .iter()
                .filter_map(|base| ids.get(base.as_str()))
                .copied()
                .collect(),
            kind: Kind::Record(Record::default()),
        });
    }

    // Every contract has its record before any is filled in, since one may contain another.
    let mut known = HashMap::new();
    let mut records = Vec::new();
    for (id, contract) in own.iter().enumerate() {
        let mut record = id;
        if implemented.contains(contract.urn) {
            record = model.declarations.len();
            let (namespace, name) = contract.full_name();
            model.declarations[id].kind = Kind::Interface { body: record };
            model.declarations.push(Declaration {
                namespace: namespace.to_owned(),
                name: format!("{name}Body"),
                doc: format!("What a message is read as, where only {name} is asked for."),
                identity: None,
                bases: vec![id],
                kind: Kind::Record(Record::default()),
            });
        }
        if let Some(key) = root_key(contract) {
            known.entry(key).or_insert(record);
        }
        records.push(record);
    }
    for (contract, id) in own.iter().zip(records) {
        let record = Lowering::new(contract, &mut model, &mut known).root(id);
        model.declarations[id].kind = Kind::Record(record);
    }
    Ok(model)
}

fn doc(contract: &Contract) -> String {
    let entry = contract.entry;
    if contract.is_reply {
        let description = contract.schema.read["description"].as_str();
        return paragraphs(description.unwrap_or_default(), "A reply to a command.");
    }
    let replies = Vec::from_iter(entry.replies().map(|reply| &*reply.name)).join(" or ");
    let role = match (entry.kind, &*replies) {
        (MessageKind::Event, _) => "An event.".to_owned(),
        (MessageKind::Command, "") => "A command: it has exactly one consumer.".to_owned(),
        (MessageKind::Command, _) => {
            format!("A command: it has exactly one consumer, which answers with {replies}.")
        }
    };
    paragraphs(&entry.description, &role)
}
