//! `nb fixtures`.

use std::collections::BTreeSet;

use nimbus_core::Envelope;
use nimbus_core::catalog::{Catalog, MessageEntry, Schema};
use serde_json::json;

use crate::{Folder, contracts};

#[test]
fn rust_reads_every_fixture_as_each_contract_that_it_lists() {
    let folder = Folder::with_contracts();
    let run = folder.on_catalog("fixtures -o out").ends(0, "written");
    assert_eq!(run.stderr, "");

    let (mut covered, mut ids) = (BTreeSet::new(), BTreeSet::new());
    for (name, text) in folder.files("out") {
        let envelope = Envelope::from_slice(text.as_bytes()).unwrap();
        for urn in envelope.message_types() {
            contracts::read(&envelope, urn).unwrap_or_else(|error| panic!("{name}: {error}"));
        }
        covered.insert(envelope.message_types().next().unwrap().to_owned());
        assert!(ids.insert(envelope.message_id().unwrap().to_owned()));
    }
    let messages = Catalog::collect().messages;
    let replies = messages.iter().flat_map(|entry| entry.replies());
    let urns = (messages.iter().map(|entry| &entry.urn)).chain(replies.map(|reply| &reply.urn));
    assert_eq!(covered, urns.cloned().collect());
}

#[test]
fn fixtures_have_the_edge_values_and_every_variant() {
    let folder = Folder::with_contracts();
    folder.on_catalog("fixtures -o out").ends(0, "written");
    let files = folder.files("out");
    let read = |prefix: &str, urn: &str| -> String {
        let texts = files.iter().filter(|(name, _)| name.starts_with(prefix));
        let envelopes = texts.map(|(_, text)| Envelope::from_slice(text.as_bytes()).unwrap());
        envelopes
            .map(|envelope| contracts::read(&envelope, urn).unwrap())
            .collect()
    };

    let scalars = read("Lab.Types.Scalars", "urn:message:Lab.Types:Scalars");
    for value in [
        "ulong: 18446744073709551615,",
        "long: -9223372036854775808,",
        "count: 1,",
        "amount: 7922816251426433759354395033.5,",
        "amount: -0.0000000000000000000000000010,",
        "at: 9999-12-31T23:59:59.999999900Z,",
        "Zoë 日本語 🦀",
    ] {
        assert!(scalars.contains(value), "{value} in {scalars}");
    }
    let choices = read("Lab.Types.Choices", "urn:message:Lab.Types:Choices");
    let variants = "Low High RoyalMail UnitedParcel Cash Card Transfer Split Voucher Circle Priced \
        Point Wait Go Stop Small Large Number Text Nothing";
    for variant in variants.split(' ') {
        assert!(
            choices.contains(&format!(": {variant}")),
            "{variant} in {choices}"
        );
    }
    assert!(!files["Lab.Types.Optional.sparse.json"].contains("tries"));
    let shipped = Envelope::from_slice(files["Lab.Shipping.OrderShipped.json"].as_bytes()).unwrap();
    let names = [
        "Shipping:OrderShipped",
        "Orders:OrderChanged",
        "Orders:Audited",
    ];
    assert!(
        shipped
            .message_types()
            .eq(names.map(|name| format!("urn:message:Lab.{name}")))
    );
}

#[test]
fn the_same_catalog_gives_the_same_bytes_in_any_order() {
    let mut catalog = Catalog::collect();
    let first = Folder::with_catalog(&catalog);
    catalog.messages.reverse();
    let second = Folder::with_catalog(&catalog);
    for command in ["fixtures", "codegen csharp", "codegen java"] {
        for folder in [&first, &second] {
            folder
                .on_catalog(&format!("{command} -o out"))
                .ends(0, "0 removed");
        }
    }
    assert_eq!(first.files("out"), second.files("out"));
}

#[test]
fn a_contract_without_a_known_value_is_named_and_the_others_are_written() {
    let with_field = |name, field| {
        let schema =
            json!({ "type": "object", "properties": { "inner": field }, "required": ["inner"] });
        MessageEntry::event("Shop", name).with_schema(Schema::new(schema.clone(), schema))
    };
    let catalog = Catalog::new()
        .with_message(with_field("Coded", json!({ "x-custom": "hex" })))
        .with_message(with_field("Endless", json!({ "$ref": "#" })))
        .with_message(with_field("Plain", json!({ "type": "null" })));
    let folder = Folder::with_catalog(&catalog);
    let run = folder.on_catalog("fixtures -o out").ends(0, "1 written");
    let expected =
        "Shop:Coded has no fixture: in `inner`, nb knows no value for the custom codec `hex`";
    assert!(run.stderr.contains(expected), "{run:?}");
    assert!(
        run.stderr.contains("Shop:Endless has no fixture"),
        "{run:?}"
    );
}
