//! The consumer rules against a naive count, on random catalogs.

use std::collections::{BTreeMap, BTreeSet};

use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, Kind, Location, MessageEntry};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};

const NAMES: [&str; 7] = ["A", "B", "C", "D", "E", "OrderPaid", "SendInvoice"];
const ENDPOINTS: usize = 5;

fn urns(at_most: usize) -> impl Strategy<Value = Vec<String>> {
    let urn = (0..NAMES.len(), any::<bool>()).prop_map(|(which, shout)| {
        let urn = format!("urn:message:Shop:{}", NAMES[which]);
        if shout { urn.to_uppercase() } else { urn }
    });
    vec(urn, 0..=at_most)
}

/// Bases may form cycles, and endpoints may be declared, real or both.
fn catalogs() -> impl Strategy<Value = Catalog> {
    let messages = vec((any::<bool>(), urns(1), urns(1), 0..3), NAMES.len());
    let handlers = vec((0..ENDPOINTS, urns(2), prop::bool::weighted(0.2)), 0..6);
    let endpoints = vec((0..ENDPOINTS, urns(2), prop::bool::weighted(0.8)), 0..4);
    (messages, handlers, endpoints).prop_map(|(messages, handlers, endpoints)| {
        let mut catalog = Catalog::new();
        let at = |line: usize| Location::new(format!("p{line}"), "lib.rs", line as u32 + 1);
        for (name, (is_command, base, second, chance)) in NAMES.iter().zip(messages) {
            let mut message = MessageEntry::event("Shop", name);
            message.kind = if is_command {
                Kind::Command
            } else {
                Kind::Event
            };
            message.bases = if chance == 0 {
                [base, second].concat()
            } else {
                base
            };
            catalog.messages.push(message);
        }
        for (line, (endpoint, consumes, draining)) in handlers.into_iter().enumerate() {
            let mut handler =
                ConsumerEntry::new(format!("f{line}"), format!("e{endpoint}")).at(at(line));
            (handler.consumes, handler.draining) = (consumes, draining);
            catalog.consumers.push(handler);
        }
        for (line, (endpoint, consumes, external)) in endpoints.into_iter().enumerate() {
            let mut entry = EndpointEntry::new(format!("e{endpoint}")).at(at(line));
            if external {
                (entry.consumes, entry.external) = (consumes, true);
            }
            catalog.endpoints.push(entry);
        }
        catalog
    })
}

fn count_consumers(catalog: &Catalog, command: &MessageEntry) -> usize {
    let mut identities = BTreeSet::from([command.urn.to_lowercase()]);
    for _ in &catalog.messages {
        for message in &catalog.messages {
            if identities.contains(&message.urn.to_lowercase()) {
                identities.extend(message.bases.iter().map(|urn| urn.to_lowercase()));
            }
        }
    }
    let takes = |urns: &[String]| {
        urns.iter()
            .any(|urn| identities.contains(&urn.to_lowercase()))
    };
    let is_real = |name: &String| {
        catalog
            .endpoints
            .iter()
            .any(|each| !each.external && each.name == *name)
            || catalog
                .consumers
                .iter()
                .any(|each| each.endpoint.as_ref() == Some(name))
    };
    let handlers = catalog
        .consumers
        .iter()
        .filter(|each| !each.draining && takes(&each.consumes));
    let externals = catalog
        .endpoints
        .iter()
        .filter(|each| !is_real(&each.name) && takes(&each.consumes));
    handlers.count()
        + externals
            .map(|each| &each.name)
            .collect::<BTreeSet<_>>()
            .len()
}

fn seeded() -> TestRunner {
    let config = Config {
        cases: 1000,
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[test]
fn the_consumer_rules_agree_with_a_naive_count() {
    let seen = std::cell::RefCell::new(BTreeSet::new());
    let agree = |catalog: Catalog| {
        let commands = catalog
            .messages
            .iter()
            .filter(|each| each.kind == Kind::Command);
        let mut expected: BTreeMap<_, _> = commands
            .map(|each| (each.urn.as_str(), count_consumers(&catalog, each)))
            .collect();
        seen.borrow_mut().extend(expected.values().copied());
        expected.retain(|_, count| *count != 1);

        let report = catalog.validate();
        let reported = report
            .violations()
            .iter()
            .filter_map(|each| match each.rule {
                "no-consumer" => Some((each.subject.as_str(), 0)),
                // A site for the command, and one for each consumer.
                "multiple-consumers" => Some((each.subject.as_str(), each.sites.len() - 1)),
                _ => None,
            });
        prop_assert_eq!(reported.collect::<BTreeMap<_, _>>(), expected);
        Ok(())
    };
    seeded().run(&catalogs(), agree).unwrap();
    assert!(seen.borrow().is_superset(&BTreeSet::from([0, 1, 2, 3])));
}

#[test]
fn the_report_does_not_depend_on_registration_order() {
    let pairs = catalogs().prop_flat_map(|catalog| {
        let messages = Just(catalog.messages.clone()).prop_shuffle();
        let endpoints = Just(catalog.endpoints.clone()).prop_shuffle();
        let consumers = Just(catalog.consumers.clone()).prop_shuffle();
        (Just(catalog), (messages, endpoints, consumers))
    });
    let result = seeded().run(&pairs, |(catalog, lists)| {
        let mut shuffled = Catalog::new();
        (shuffled.messages, shuffled.endpoints, shuffled.consumers) = lists;
        prop_assert_eq!(shuffled.validate(), catalog.validate());
        prop_assert_eq!(shuffled.to_json(), catalog.to_json());
        Ok(())
    });
    result.unwrap();
}
